package consume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// barrierBytes bounds the barriers that are read ahead, by their size in Kafka. The first of them never waits for a later one.
const barrierBytes = 4 << 20

// table is a topic, and the barriers that wait on it. Member.mu guards it.
type table struct {
	// Table is the last state seen in the target. It is nil before the first barrier has run.
	*target.Table
	topic      string
	pending    []*barrier
	partitions []*partition // those that this member has
	// missed counts how often the topic was looked for and not found.
	missed int
	// counted is the number of partitions that are known to have marks, with Debezium as the input.
	counted int
}

type barrier struct {
	*control.Barrier
	offset int64
	size   int
	// published is when capture wrote it.
	published time.Time
	tables    []*table
	// active is set while the barrier waits for a writer, or one has it.
	active bool
	done   bool
	// pause is how long the last attempt waited for other members.
	pause time.Duration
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

// readControl queues each barrier on its tables.
func (m *Member) readControl(ctx context.Context) error {
	return kafka.Follow(ctx, m.admin, control.Topic(m.Target.Job), func(record *kgo.Record) error {
		parsed, err := control.Parse(record.Value)
		if err == nil {
			m.enqueue(&barrier{Barrier: parsed, offset: record.Offset, size: len(record.Value), published: record.Timestamp})
			return nil
		}
		if !errors.Is(err, control.ErrNewer) {
			err = fmt.Errorf("%w, so %w", err, control.ErrGap)
		}
		return fmt.Errorf("offset %d of %s cannot be read: %w", record.Offset, record.Topic, err)
	})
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
	defer m.changed.Broadcast()
	b.Epochs = slices.DeleteFunc(b.Epochs, func(at control.Epoch) bool { return !m.Target.Takes(at.Table) })
	if m.place.Control = b.offset + 1; len(b.Epochs) == 0 {
		return // it is another member's, or a Restart, which matters only after a gap
	}
	for _, at := range b.Epochs {
		if m.tables[at.Topic] == nil {
			m.tables[at.Topic] = &table{topic: at.Topic}
		}
		b.tables = append(b.tables, m.tables[at.Topic])
	}
	m.unrun, m.barriers = append(m.unrun, b), m.barriers+b.size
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
		t.pending[0], t.pending = nil, t.pending[1:]
		m.retire(b)
		defer m.considerAll(b) // its other tables may have been waiting for this one
	}
	for _, p := range t.partitions {
		m.schedule(p)
	}
	if len(t.pending) == 0 || t.pending[0].active || t.pending[0].offset >= m.controlLimit() {
		return
	}
	b := t.pending[0]
	for i, other := range b.tables {
		// If one table is past the barrier, another member ran it, and the attempt only brings the rest up to date.
		if other.Table != nil && other.Epoch >= b.Epochs[i].Number {
			continue
		}
		behind := func(p *partition) bool { return p.mark < other.nextOffset(p.Number) }
		if other.pending[0] != b || other.Active() && slices.ContainsFunc(other.partitions, behind) {
			return
		}
	}
	b.active, m.runnable = true, append(m.runnable, b)
	m.changed.Broadcast()
}

// retire forgets a barrier once all of its tables are past it.
func (m *Member) retire(b *barrier) {
	if slices.ContainsFunc(b.tables, func(t *table) bool { return len(t.pending) > 0 && t.pending[0].offset <= b.offset }) {
		return
	}
	b.done, m.barriers = true, m.barriers-b.size
	for len(m.unrun) > 0 && m.unrun[0].done {
		m.unrun[0], m.unrun = nil, m.unrun[1:]
	}
	m.changed.Broadcast()
}

// controlDone returns the offset in the control topic below which every barrier has run.
func (m *Member) controlDone() int64 {
	if len(m.unrun) > 0 {
		return m.unrun[0].offset
	}
	return m.place.Control
}

// runBarrier tries a barrier. If it must wait for other members, it is tried again at growing intervals.
func (m *Member) runBarrier(ctx context.Context, conn *target.Conn, b *barrier) error {
	known := make([]*target.Table, len(b.tables))
	m.mu.Lock()
	for i, t := range b.tables {
		known[i] = t.Table
	}
	m.mu.Unlock()
	after, err := conn.Run(ctx, b.Barrier, b.offset, known)
	var marks map[target.Partition]int64
	if m.cuts != nil && after != nil && err == nil && b.Layout != nil {
		marks, err = conn.Marks(ctx, b.Topic)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if taken, ok := errors.AsType[*target.TakenError](err); ok && taken.Group == m.Target.Group && m.tables[taken.Topic].endsBefore(b) {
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
	return m.pass(b, after, marks)
}

// pass takes over the tables as a barrier has left them, and reads those that are new. marks is for whole transactions.
func (m *Member) pass(b *barrier, after []*target.Table, marks map[target.Partition]int64) error {
	for i, t := range b.tables {
		if t.Table != nil && after[i].Epoch <= t.Epoch {
			continue
		}
		if t.Flowing() && t.TopicID != after[i].TopicID && (m.cuts == nil || len(t.partitions) > 0) {
			return target.ErrMoved // the client's place in the former topic means nothing
		}
		subscribed := t.Active()
		if t.Table = after[i]; m.cuts != nil {
			m.consumeAlone(marks)
		} else if !subscribed {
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
