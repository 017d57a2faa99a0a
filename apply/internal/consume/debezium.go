package consume

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/foreign"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/debezium"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// With a Debezium connector as the input, a member makes up the barriers from the records' schemas.

// Debezium is set on a member that reads a connector's topics.
type Debezium struct {
	// Registry is nil without one.
	Registry *registry.Client
}

// discoverInterval is the time between two looks for new topics and partitions.
const discoverInterval = time.Second

func (m *Member) beginWithDebezium(ctx context.Context) error {
	if err := m.load(ctx, "debezium"); err != nil {
		return err
	}
	if err := m.discover(ctx); err != nil {
		return err
	}
	if len(m.tables) == 0 {
		slog.Info("waiting for Debezium's topics", "topics", m.Target.Job+".<db>.<table>")
	}
	return m.share(ctx)
}

func (m *Member) keepDiscovering(ctx context.Context) (err error) {
	for err == nil && service.Sleep(ctx, discoverInterval) {
		err = m.discover(ctx)
	}
	return err
}

// discover gives each new topic a table, by its first record, and each new partition a mark.
func (m *Member) discover(ctx context.Context) error {
	listed, err := kadm.NewClient(m.admin).ListTopics(ctx)
	if err != nil {
		return kafka.Classify(err)
	}
	for name, topic := range listed {
		source, ours := strings.CutPrefix(name, m.Target.Job+".")
		db, tableName, named := strings.Cut(source, ".")
		m.mu.Lock()
		t := m.tables[name]
		known := t != nil && t.counted == len(topic.Partitions)
		m.mu.Unlock()
		if known || !ours || !named || topic.Err != nil || !m.Target.Takes(schema.Name{DB: db, Table: tableName}) {
			continue
		}
		if err := m.takeUp(ctx, kafka.Topic{Name: name, ID: topic.ID.String(), Partitions: int32(len(topic.Partitions))}, t == nil); err != nil {
			return err
		}
	}
	return nil
}

func (m *Member) takeUp(ctx context.Context, topic kafka.Topic, isNew bool) (err error) {
	b := &control.Barrier{Action: control.Alter, Layout: &control.Layout{Topic: topic.Name, TopicID: topic.ID, Encoding: foreign.Encoding},
		Epochs: []control.Epoch{{Topic: topic.Name, Offsets: make([]int64, topic.Partitions)}}}
	if isNew {
		if b.Shape, b.Epochs[0].Offsets, err = m.firstShape(ctx, topic.Name); err != nil || b.Shape == nil {
			return err
		}
	}
	var table *target.Table
	if err := m.withCatalog(ctx, func(ctx context.Context) (err error) {
		table, err = evolve(ctx, m.catalog, b)
		return err
	}); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.adopt(table).counted = int(topic.Partitions); m.client != nil {
		m.client.AddConsumeTopics(topic.Name)
	}
	return nil
}

func (m *Member) adopt(latest *target.Table) *table {
	t := cmp.Or(m.tables[latest.Topic], &table{Table: latest, topic: latest.Topic})
	if m.tables[latest.Topic] = t; latest.Epoch > t.Epoch {
		t.Table = latest
	}
	return t
}

// firstShape returns the shape of a topic's first row, or nil if it has none yet, and where its partitions start.
func (m *Member) firstShape(ctx context.Context, topic string) (shape *schema.Table, from []int64, err error) {
	starts, err := kafka.List(ctx, m.admin, kafka.Starts, topic)
	if err != nil {
		return nil, nil, err
	}
	ends, err := kafka.List(ctx, m.admin, kafka.StableEnds, topic)
	var spans []kafka.Span
	for number, end := range ends[topic][:min(len(ends[topic]), len(starts[topic]))] {
		spans = append(spans, kafka.Span{Topic: topic, Partition: int32(number), From: starts[topic][number], To: end})
	}
	var unread error
	decoder := debezium.NewDecoder(m.Debezium.Registry)
	err = cmp.Or(err, kafka.Read(ctx, m.Kafka, spans, func(record *kgo.Record) bool {
		var event *debezium.Event
		if event, unread = decode(ctx, decoder, record); event != nil && event.Op != envelope.Truncate {
			shape = event.Shape
		}
		return shape == nil && unread == nil
	}))
	return shape, starts[topic], cmp.Or(err, unread)
}
