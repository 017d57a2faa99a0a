package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// share is what a writer took from one partition.
type share struct {
	*partition
	table   *target.Table
	records []*kgo.Record
	move    target.Move
	size    int
	// stray is the first record that is not of the table's epoch, but of an earlier one or of none.
	stray *kgo.Record
}

// take removes from the queue what may be written now.
func (p *partition) take(room int, limit int64) share {
	s := share{partition: p, table: p.table.Table, move: target.Move{Partition: p.Number, From: p.mark, To: p.position}}
	n := 0
	for ; n < len(p.queue) && s.size < room && p.queue[n].Offset < limit; n++ {
		record := p.queue[n]
		if epoch := control.EpochOf(record); epoch > s.table.Epoch {
			break
		} else if epoch < s.table.Epoch && s.stray == nil && !record.Attrs.IsControl() {
			s.stray = record
		}
		s.size, s.move.To = s.size+size(record), record.Offset+1
	}
	if n > 0 {
		p.writing = p.queue[0]
	}
	s.records, p.queue = p.queue[:n:n], p.queue[n:]
	p.busy, p.overdue = true, false
	return s
}

// writeShares writes what was taken, and gives the partitions back.
func (w *writer) writeShares(ctx context.Context, shares []share) (err error) {
	defer func() { w.written(shares, err == nil) }()
	if err := w.hold(ctx); err != nil {
		return err
	}
	if w.Debezium == nil {
		return w.write(ctx, shares)
	}
	for _, s := range shares {
		if err := w.writeForeign(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// write writes shares in one transaction, in the order in which every member locks their marks.
func (w *writer) write(ctx context.Context, shares []share) error {
	var parts []target.Part
	defer func() { clear(w.changes) }()
	w.changes = w.changes[:0]
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number)) })
	start := 0
	for _, s := range shares {
		if s.stray != nil && control.EpochOf(s.stray) > 0 { // another member wrote it, and went past the next barrier
			return target.ErrMoved
		} else if s.stray != nil {
			return fmt.Errorf("%w: %s, partition %d, offset %d was not written by capture, which alone may write to that topic",
				control.ErrGap, s.Topic, s.Number, s.stray.Offset)
		}
		if len(parts) == 0 || parts[len(parts)-1].Table != s.table {
			parts, start = append(parts, target.Part{Table: s.table}), len(w.changes)
		}
		w.changes = w.reducer.Reduce(w.changes, s.table.Codec, s.table.Shape.Keyless(), s.table.Form.SoftDelete, s.records)
		part := &parts[len(parts)-1]
		part.Changes, part.Moves = w.changes[start:], append(part.Moves, s.move)
	}
	if w.DeadLetters == nil {
		return w.conn.Write(ctx, parts, nil)
	}
	return w.conn.Write(ctx, parts, w.DeadLetters.Keeper())
}

// written gives partitions back. After a failure the run ends, and nothing more is taken.
func (m *Member) written(shares []share, ok bool) {
	offsets := byPartition[kgo.EpochOffset]{}
	for _, s := range shares {
		if ok {
			offsets.set(s.Partition, kgo.EpochOffset{Epoch: -1, Offset: s.move.To})
			m.Watch.wrote(s.Topic, countData(s.records))
		}
		clear(s.records) // the queue's array would keep them alive
	}
	m.member.MarkCommitOffsets(offsets)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopping = m.stopping || !ok
	for _, s := range shares {
		if s.busy, s.writing = false, nil; ok {
			s.mark, s.position = s.move.To, s.move.To
			m.account(s.partition, -s.size)
			m.consider(s.partition.table)
		}
	}
	m.changed.Broadcast()
}
