package catchup

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Link is a connection to the brokers and one to the target. It is for one goroutine, except for Watch.
type Link struct {
	kafka  config.Kafka
	target *target.Target
	client *kgo.Client
	conn   *target.Conn
}

// Open connects. The link lasts no longer than ctx.
func Open(ctx context.Context, settings config.Kafka, t *target.Target) (*Link, error) {
	client, err := kafka.Connect(ctx, settings, kafka.Plain...)
	if err != nil {
		return nil, err
	}
	conn, err := t.Connect(ctx)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &Link{kafka: settings, target: t, client: client, conn: conn}, nil
}

// Redial replaces the connection to the target. Kafka's client reconnects by itself.
func (l *Link) Redial(ctx context.Context) error {
	conn, err := l.target.Connect(ctx)
	if err != nil {
		return err
	}
	l.conn.Close()
	l.conn = conn
	return nil
}

// Close disconnects.
func (l *Link) Close() {
	l.conn.Close()
	l.client.Close()
}

// Tables returns what the target stores about the group's tables, by topic.
func (l *Link) Tables(ctx context.Context) (map[string]*target.Table, error) {
	all, err := l.conn.ReadTables(ctx)
	tables := map[string]*target.Table{}
	for _, t := range all {
		tables[t.Topic] = t
	}
	return tables, unlessMissing(err)
}

// unlessMissing takes a target that apply has not touched yet for one without tables and marks.
func unlessMissing(err error) error {
	if errors.Is(err, target.ErrMissing) {
		return nil
	}
	return err
}

func (l *Link) reports(ctx context.Context) (*status.Pipeline, error) {
	return status.Read(ctx, l.kafka, l.target.Job)
}
