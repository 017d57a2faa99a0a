package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/apply/internal/foreign"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
)

const (
	// writeBytes bounds the records of one transaction, and writePartitions the tables that it locks.
	writeBytes      = 8 << 20
	writePartitions = 32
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

// runWriters returns when the member is stopping and the writes under way are done.
func (m *Member) runWriters(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, m.stop)()
	writers := m.Target.Writers
	if m.cuts != nil {
		writers = 1
	}
	for range writers {
		group.Go(func() error {
			conn, err := m.Target.Connect(ctx)
			if err != nil {
				return err
			}
			defer conn.Close()
			return (&writer{Member: m, conn: conn}).run(ctx)
		})
	}
	return group.Wait()
}

type writer struct {
	*Member
	conn    *target.Conn
	reducer batch.Reducer
	changes []batch.Change
	// translator is for Debezium as the input.
	translator *foreign.Translator
	// holding is set while a transaction is open on the way to a goal.
	holding bool
}

// work is one thing for a writer to do.
type work struct {
	barrier *barrier
	shares  []share
	commit  bool
}

func (w *writer) run(ctx context.Context) (err error) {
	defer func() {
		if w.holding {
			w.stop() // so that the books do not take what never commits
			w.gate.Unlock()
		}
	}()
	for err == nil {
		next := w.next()
		if w.cuts != nil && !w.holding && (next.barrier != nil || next.shares != nil) {
			w.gate.Lock()
			w.holding, err = true, w.conn.Hold(ctx)
		}
		switch {
		case next.shares != nil:
			if err == nil && w.Debezium == nil {
				err = w.write(ctx, next.shares)
			}
			for i := 0; err == nil && w.Debezium != nil && i < len(next.shares); i++ {
				err = w.writeForeign(ctx, next.shares[i])
			}
			w.written(next.shares, err == nil)
		case err != nil:
		case next.barrier != nil:
			err = w.runBarrier(ctx, w.conn, next.barrier)
		case next.commit:
			if err = w.conn.Commit(ctx); err == nil {
				w.holding = false
				w.gate.Unlock()
			}
		default:
			return nil
		}
	}
	return err
}

// next waits for work. It returns none when the member is stopping.
func (w *writer) next() (next work) {
	m := w.Member
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		reached := m.cuts != nil && m.atGoal()
		switch {
		case reached && w.holding:
			return work{commit: true}
		case m.stopping:
			return next
		case reached && m.nextGoal():
			continue
		case len(m.runnable) > 0:
			next.barrier, m.runnable = m.runnable[0], m.runnable[1:]
			return next
		}
		for room := writeBytes; room > 0 && len(m.ready) > 0 && len(next.shares) < writePartitions; m.ready = m.ready[1:] {
			p := m.ready[0]
			if p.scheduled = false; !p.released {
				next.shares = append(next.shares, p.take(room, m.limit(p)))
				room -= next.shares[len(next.shares)-1].size
			}
		}
		if next.shares != nil {
			return next
		}
		m.changed.Wait()
	}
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
		w.changes = w.reducer.Reduce(w.changes, s.table.Codec, s.table.Shape.Keyless(), s.records)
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
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for _, s := range shares {
		if offsets[s.Topic] == nil {
			offsets[s.Topic] = map[int32]kgo.EpochOffset{}
		}
		if offsets[s.Topic][s.Number] = (kgo.EpochOffset{Epoch: -1, Offset: s.move.To}); ok {
			m.Watch.wrote(s.Topic, countData(s.records))
		}
		clear(s.records) // the queue's array would keep them alive
	}
	if ok {
		m.member.MarkCommitOffsets(offsets)
	}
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
