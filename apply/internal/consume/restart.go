package consume

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// SkipToRestart is for after a failed Run. It moves the group on to the last Restart barrier, after which
// capture sends every table again. It reports whether it did so, or one is
// asked for and yet to come.
func (m *Member) SkipToRestart(ctx context.Context) (repairing bool, err error) {
	if m.catalog == nil {
		return false, nil
	}
	restart, asked, err := LastRestart(ctx, m.Kafka, m.Target)
	if err != nil || asked || restart.First == nil {
		return asked, err
	}
	m.mu.Lock()
	restart.Stuck = len(m.unrun) > 0 && m.unrun[0].offset < restart.Offset
	m.mu.Unlock()
	conn, err := m.Target.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	if repairing, err = conn.SkipTo(ctx, restart, m.catalog); repairing {
		slog.Warn("skipping ahead to where capture sends every table again")
	}
	return repairing, err
}

// LastRestart returns the last Restart barrier, whose First is nil if there is none, and whether another is asked for and yet to come.
func LastRestart(ctx context.Context, settings config.Kafka, t *target.Target) (restart target.Restart, pending bool, err error) {
	client, err := kafka.Connect(ctx, settings)
	if err != nil {
		return restart, false, err
	}
	defer client.Close()
	name, requests := control.Topic(t.Job), control.RequestTopic(t.Job)
	topics, err := kafka.Topics(ctx, client, name, requests)
	if err != nil || len(topics) < 2 {
		return restart, false, err
	}
	var asked, answered int64
	if _, err := kafka.Scan(ctx, settings, requests, 0, func(record *kgo.Record) {
		var request control.Request
		if control.Unmarshal(record.Value, control.Version, &request) == nil && request.All {
			asked = record.Offset + 1
		}
	}); err != nil {
		return restart, false, err
	}
	restart.ControlTopicID = topics[name].ID
	_, err = kafka.Scan(ctx, settings, name, 0, func(record *kgo.Record) {
		switch b, err := control.Parse(record.Value); {
		case err != nil:
		case b.Action == control.Restart:
			restart.Offset, restart.First, answered = record.Offset, map[string]int64{}, b.Answers
		case restart.First != nil && t.Takes(b.Epochs[0].Table) && restart.First[b.Epochs[0].Topic] == 0:
			restart.First[b.Epochs[0].Topic] = b.Epochs[0].Number
		}
	})
	if pending = err == nil && asked > answered; pending {
		slog.Info("waiting for capture to begin the resync of all tables")
	}
	return restart, pending, err
}
