package consume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// SkipToRestart moves the group on to the last Restart barrier, after which capture
// sends every table again. It reports false if none lies ahead.
func SkipToRestart(ctx context.Context, settings config.Kafka, target *postgres.Target) (bool, error) {
	client, err := kafka.Connect(ctx, settings, kgo.KeepControlRecords())
	if err != nil {
		return false, err
	}
	defer client.Close()
	conn, err := target.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()

	name := control.Topic(target.Job)
	topics, err := kafka.Topics(ctx, client, name)
	if err != nil || len(topics) == 0 {
		return false, err
	}
	from, err := conn.ControlOffset(ctx, topics[name].ID)
	if err != nil {
		return false, err
	}
	restart, err := lastRestart(ctx, client, name, from)
	if err != nil || restart < 0 {
		return false, err
	}
	slog.Warn("skipping ahead to where capture sends every table again")
	return true, conn.SkipTo(ctx, topics[name].ID, restart)
}

func lastRestart(ctx context.Context, client *kgo.Client, topic string, from int64) (int64, error) {
	ends, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return 0, fmt.Errorf("find the end of %s: %w", topic, kafka.Classify(err))
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(from)}})
	restart := int64(-1)
	for from < ends[topic][0].Offset {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return 0, fmt.Errorf("read %s: %w", topic, kafka.Classify(err))
		}
		for record := range fetches.RecordsAll() {
			if from = record.Offset + 1; string(record.Key) == string(control.Restart) {
				restart = record.Offset
			}
		}
	}
	return restart, nil
}
