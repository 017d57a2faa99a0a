package consume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// barrierBytes bounds the barriers that are read ahead, by their size in Kafka. The first of them never waits for a later one.
const barrierBytes = 4 << 20

type table struct {
	// Table is the last state seen in the target. It is nil before the first barrier has run.
	*postgres.Table
	topic      string
	pending    []*barrier
	partitions []*partition // those that this member has
	// missed counts how often the topic was looked for and not found.
	missed int
}

func (t *table) subscribed() bool { return t.Flowing() && !t.Ended }

type barrier struct {
	*control.Barrier
	offset int64
	size   int
	tables []*table
	// active is set while the barrier waits for a writer, or one has it.
	active bool
	pause  time.Duration
}

// endsBefore reports whether the table gives up its target before a barrier. t may be nil.
func (t *table) endsBefore(b *barrier) bool {
	ends := func(other *barrier) bool { return other.Action == control.End && other.offset < b.offset }
	return t != nil && (t.Table != nil && t.Ended || slices.ContainsFunc(t.pending, ends))
}

// nextOffset returns where the table's next barrier lies in a partition, or 0 if none is known.
func (t *table) nextOffset(partition int32) int64 {
	if len(t.pending) == 0 {
		return 0
	}
	b := t.pending[0]
	if offsets := b.Epochs[slices.Index(b.tables, t)].Offsets; int(partition) < len(offsets) {
		return offsets[partition]
	}
	return 0
}

// resume waits for capture to have created the job, and loads what the target knows of it.
func (m *Member) resume(ctx context.Context) error {
	name := control.Topic(m.Target.Job)
	for waited := false; ; waited = true {
		found, err := kafka.Topics(ctx, m.admin, name)
		if err != nil {
			return err
		}
		if topic, exists := found[name]; exists {
			ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
			defer cancel()
			var stored []*postgres.Table
			m.controlNext, stored, err = m.catalog.Resume(ctx, topic.ID)
			for _, t := range stored {
				m.tables[t.Topic] = &table{Table: t, topic: t.Topic}
			}
			m.admin.AddConsumePartitions(map[string]map[int32]kgo.Offset{name: {0: kgo.NewOffset().At(m.controlNext)}})
			return err
		}
		if !waited {
			slog.Info("waiting for a capture of the same name to start", "job", m.Target.Job)
		}
		if !service.Sleep(ctx, 200*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// readControl queues each barrier on its tables.
func (m *Member) readControl(ctx context.Context) error {
	for {
		fetches := m.admin.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", control.Topic(m.Target.Job), kafka.Classify(err))
		}
		for record := range fetches.RecordsAll() {
			parsed, err := control.Parse(record.Value)
			if err != nil {
				return fmt.Errorf("offset %d of %s cannot be read: %w", record.Offset, record.Topic, err)
			}
			m.enqueue(&barrier{Barrier: parsed, offset: record.Offset, size: len(record.Value)})
		}
	}
}

func (m *Member) enqueue(b *barrier) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.barriers >= barrierBytes && !m.stopping {
		m.changed.Wait()
	}
	if m.stopping {
		return
	}
	if m.controlNext = b.offset + 1; b.Action == control.Restart {
		return // it matters only after a gap
	}
	for _, at := range b.Epochs {
		if m.tables[at.Topic] == nil {
			m.tables[at.Topic] = &table{topic: at.Topic}
		}
		b.tables = append(b.tables, m.tables[at.Topic])
	}
	m.barriers += b.size
	for _, t := range b.tables {
		t.pending = append(t.pending, b)
	}
	for _, t := range b.tables {
		m.consider(t)
	}
}

// consider moves a table on: it drops the barriers that have run, and offers
// the next one to the writers once this member's partitions have reached it.
func (m *Member) consider(t *table) {
	for len(t.pending) > 0 && t.Table != nil {
		b := t.pending[0]
		if b.Epochs[slices.Index(b.tables, t)].Number > t.Epoch {
			break
		}
		if t.pending[0], t.pending = nil, t.pending[1:]; t == b.tables[0] {
			m.barriers -= b.size
			m.changed.Broadcast()
		}
		defer m.considerAll(b) // its other tables may have been waiting for this one
	}
	for _, p := range t.partitions {
		m.schedule(p)
	}
	if len(t.pending) == 0 || t.pending[0].active {
		return
	}
	b := t.pending[0]
	for i, other := range b.tables {
		// If one table is past the barrier, another member ran it, and the attempt only brings the rest up to date.
		if other.Table != nil && other.Epoch >= b.Epochs[i].Number {
			continue
		}
		behind := func(p *partition) bool { return p.mark < other.nextOffset(p.Number) }
		if other.pending[0] != b || other.subscribed() && slices.ContainsFunc(other.partitions, behind) {
			return
		}
	}
	b.active, m.runnable = true, append(m.runnable, b)
	m.changed.Broadcast()
}

// runBarrier tries a barrier. If it must wait for other members, it is tried again at growing intervals.
func (m *Member) runBarrier(ctx context.Context, conn *postgres.Conn, b *barrier) error {
	known := make([]*postgres.Table, len(b.tables))
	m.mu.Lock()
	for i, t := range b.tables {
		known[i] = t.Table
	}
	m.mu.Unlock()
	after, err := conn.Run(ctx, b.Barrier, b.offset, known)

	m.mu.Lock()
	defer m.mu.Unlock()
	if taken, ok := errors.AsType[*postgres.TakenError](err); ok && taken.Group == m.Target.Group && m.tables[taken.Topic].endsBefore(b) {
		after = nil
	} else if err != nil {
		return err
	}
	b.active = false
	if after == nil {
		b.pause = min(b.pause*3/2+2*time.Millisecond, 500*time.Millisecond)
		time.AfterFunc(b.pause, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.considerAll(b)
		})
		return nil
	}
	for i, t := range b.tables {
		if t.Table != nil && after[i].Epoch <= t.Epoch {
			continue
		}
		if t.Flowing() && t.TopicID != after[i].TopicID {
			return postgres.ErrMoved // the client's place in the former topic means nothing
		}
		subscribed := t.subscribed()
		if t.Table = after[i]; !subscribed {
			m.client.AddConsumeTopics(t.topic)
		}
	}
	m.considerAll(b)
	return nil
}

func (m *Member) considerAll(b *barrier) {
	for _, t := range b.tables {
		m.consider(t)
	}
}
