package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Scan visits the committed records that a topic of one partition has now.
func Scan(ctx context.Context, settings config.Kafka, topic string, visit func(*kgo.Record)) error {
	client, err := Connect(ctx, settings, kgo.KeepControlRecords()) // the last offset may be a marker's
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	starts, startErr := admin.ListStartOffsets(ctx, topic)
	ends, err := admin.ListCommittedOffsets(ctx, topic)
	if err = errors.Join(startErr, err, starts.Error(), ends.Error()); err != nil {
		return fmt.Errorf("find the end of %s: %w", topic, Classify(err))
	}
	next := starts[topic][0].Offset
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(next)}})
	for next < ends[topic][0].Offset {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", topic, Classify(err))
		}
		for record := range fetches.RecordsAll() {
			if next = record.Offset + 1; !record.Attrs.IsControl() {
				visit(record)
			}
		}
	}
	return nil
}
