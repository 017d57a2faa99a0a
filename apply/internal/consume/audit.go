package consume

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// audit looks for what would keep this member waiting for ever: a frozen one, a deleted topic or a record without its barrier.
func (m *Member) audit(ctx context.Context) (err error) {
	for err == nil && service.Sleep(ctx, auditEvery*bookInterval) {
		err = m.withCatalog(ctx, func(ctx context.Context) error {
			return cmp.Or(m.catalog.EndFrozen(ctx), m.checkTopics(ctx), m.checkOrphans(ctx))
		})
	}
	return err
}

// checkTopics notices a topic that was deleted, maybe with records that were never read.
func (m *Member) checkTopics(ctx context.Context) error {
	expected := map[string]string{}
	m.mu.Lock()
	for name, t := range m.tables {
		if t.Active() {
			expected[name] = t.TopicID
		}
	}
	m.mu.Unlock()
	found, err := kafka.Topics(ctx, m.admin, slices.Collect(maps.Keys(expected))...)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, id := range expected {
		// One broker may not know a new topic yet, so absence must be seen three times in a row.
		t := m.tables[name]
		topic, exists := found[name]
		if t.missed++; topic.ID == id {
			t.missed = 0
		} else if t.TopicID == id && !t.Ended && (exists || t.missed > 2) {
			return fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, name)
		}
	}
	return nil
}

// checkOrphans notices a record that waits for a barrier which does not exist. It lies before the next barrier, or else
// the control topic has nothing unread and no open transaction: a record and its barrier commit together.
func (m *Member) checkOrphans(ctx context.Context) error {
	var orphan *kgo.Record
	m.mu.Lock()
	from := m.place.Control
	for _, p := range m.partitions {
		if len(p.queue) == 0 || control.EpochOf(p.queue[0]) <= p.table.Epoch {
			continue
		}
		if first := p.queue[0]; len(p.table.pending) == 0 {
			orphan = first
		} else if p.table.Active() && first.Offset < p.table.nextOffset(p.Number) {
			m.mu.Unlock()
			return orphaned(first)
		}
	}
	m.mu.Unlock()
	if orphan == nil {
		return nil
	}
	topic, unread := control.Topic(m.Target.Job), false
	ends, err := kafka.List(ctx, m.admin, kafka.Ends, topic)
	if err != nil {
		return err
	}
	stable, err := kafka.Scan(ctx, m.Kafka, topic, from, func(*kgo.Record) { unread = true })
	if err != nil || unread || stable < ends[topic][0] {
		return err
	}
	return orphaned(orphan)
}

func orphaned(r *kgo.Record) error {
	return fmt.Errorf("%w: %s, partition %d, offset %d is of an epoch that no barrier begins", control.ErrGap, r.Topic, r.Partition, r.Offset)
}
