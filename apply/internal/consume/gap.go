package consume

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// SkipToRestart moves the group on to the last Restart barrier, after which
// capture sends every table again. It reports whether it did so, or one is
// asked for and yet to come.
func SkipToRestart(ctx context.Context, settings config.Kafka, target *postgres.Target) (repairing bool, err error) {
	client, err := kafka.Connect(ctx, settings)
	if err != nil {
		return false, err
	}
	defer client.Close()
	name, requests := control.Topic(target.Job), control.RequestTopic(target.Job)
	topics, err := kafka.Topics(ctx, client, name, requests)
	if err != nil || len(topics) < 2 {
		return false, err
	}
	var asked, answered int64
	if err := kafka.Scan(ctx, settings, requests, func(record *kgo.Record) {
		var request control.Request
		if control.Unmarshal(record.Value, control.Version, &request) == nil && request.All {
			asked = record.Offset + 1
		}
	}); err != nil {
		return false, err
	}
	restart := int64(-1)
	if err := kafka.Scan(ctx, settings, name, func(record *kgo.Record) {
		if string(record.Key) != string(control.Restart) {
			return
		}
		if b, err := control.Parse(record.Value); err == nil {
			restart, answered = record.Offset, b.Answers
		}
	}); err != nil {
		return false, err
	}

	conn, err := target.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	if done, err := conn.ControlOffset(ctx, topics[name].ID); err != nil || restart < done {
		if asked > answered {
			slog.Info("waiting for capture to begin the resync of all tables")
		}
		return asked > answered, err
	}
	slog.Warn("skipping ahead to where capture sends every table again")
	return true, conn.SkipTo(ctx, topics[name].ID, restart)
}
