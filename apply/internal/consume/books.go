package consume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	// bookInterval is how often marks follow the markers of quiet partitions, and the control offset is stored.
	bookInterval = time.Second
	// auditEvery is the number of those intervals between two looks at the target.
	auditEvery = 5
	// catalogTimeout is how a connection that has silently died is noticed.
	catalogTimeout = 30 * time.Second
)

// keepBooks does what no record sets off.
func (m *Member) keepBooks(ctx context.Context) error {
	saved := int64(0)
	for round := 1; service.Sleep(ctx, bookInterval); round++ {
		done := m.takeStock()
		ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
		var err error
		m.catalogMu.Lock()
		auditing := round%auditEvery == 0
		if done > saved || auditing {
			topics, epochs := m.epochs()
			saved, err = done, m.catalog.SaveControlOffset(ctx, done, topics, epochs)
		}
		if err == nil && auditing {
			err = m.audit(ctx)
		}
		m.catalogMu.Unlock()
		if cancel(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// takeStock updates the counters, and returns the offset in the control topic below which every barrier has run.
func (m *Member) takeStock() (done int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lag, done := int64(0), m.controlNext
	for _, p := range m.partitions {
		p.overdue = p.position > p.mark
		m.schedule(p)
		lag += max(p.end-p.position, 0)
	}
	for _, t := range m.tables {
		if len(t.pending) > 0 {
			done = min(done, t.pending[0].offset)
		}
	}
	m.Counters.Lag.Store(lag)
	m.Counters.Partitions.Store(int64(len(m.partitions)))
	return done
}

func (m *Member) epochs() (topics []string, epochs []int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic, t := range m.tables {
		if t.Table != nil {
			topics, epochs = append(topics, topic), append(epochs, t.Epoch)
		}
	}
	return topics, epochs
}

// audit notices a target that was restored while the source is quiet, and frees this member from a frozen one.
func (m *Member) audit(ctx context.Context) error {
	var topics []string
	written := map[postgres.Partition]int64{}
	m.mu.Lock()
	for id, p := range m.partitions {
		topics, written[id] = append(topics, id.Topic), p.mark
	}
	m.mu.Unlock()
	marks, err := m.catalog.Marks(ctx, topics)
	if err != nil {
		return err
	}
	for id, mark := range written {
		if marks[id] < mark {
			return postgres.ErrMoved
		}
	}
	if err := m.checkTopics(ctx); err != nil {
		return err
	}
	return m.catalog.EndFrozen(ctx)
}

// checkTopics notices a topic that was deleted, maybe with records that were never read.
func (m *Member) checkTopics(ctx context.Context) error {
	expected := map[string]string{}
	m.mu.Lock()
	for name, t := range m.tables {
		if t.subscribed() {
			expected[name] = t.TopicID
		}
	}
	m.mu.Unlock()
	found, err := kafka.Topics(ctx, m.admin, slices.Collect(maps.Keys(expected))...)
	for name, id := range expected {
		if topic, exists := found[name]; err == nil && topic.ID != id {
			m.mu.Lock()
			// One broker may not know a new topic yet, so absence must be seen three times.
			t := m.tables[name]
			t.missed++
			lost := t.TopicID == id && !t.Ended && (exists || t.missed > 2)
			m.mu.Unlock()
			if lost {
				return fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, name)
			}
		}
	}
	return err
}
