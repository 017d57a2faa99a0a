package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/apply/internal/postgres"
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
	table   *postgres.Table
	records []*kgo.Record
	move    postgres.Move
	size    int
}

// runWriters returns when the member is stopping and the writes under way are done.
func (m *Member) runWriters(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, m.stop)()
	for range m.Target.Writers {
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
	conn    *postgres.Conn
	reducer batch.Reducer
	changes []batch.Change
}

func (w *writer) run(ctx context.Context) (err error) {
	for err == nil {
		switch b, shares := w.next(); {
		case b != nil:
			err = w.runBarrier(ctx, w.conn, b)
		case shares != nil:
			err = w.write(ctx, shares)
			w.written(shares, err == nil)
		default:
			return nil
		}
	}
	return err
}

// next waits for work. It returns none when the member is stopping.
func (m *Member) next() (b *barrier, shares []share) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for !m.stopping {
		if len(m.runnable) > 0 {
			b, m.runnable = m.runnable[0], m.runnable[1:]
			return b, nil
		}
		for room := writeBytes; room > 0 && len(m.ready) > 0 && len(shares) < writePartitions; m.ready = m.ready[1:] {
			p := m.ready[0]
			if p.scheduled = false; !p.released {
				shares = append(shares, p.take(room))
				room -= shares[len(shares)-1].size
			}
		}
		if shares != nil {
			break
		}
		m.changed.Wait()
	}
	return nil, shares
}

// take removes from the queue what may be written now.
func (p *partition) take(room int) share {
	s := share{partition: p, table: p.table.Table, move: postgres.Move{Partition: p.Number, From: p.mark, To: p.position}}
	n := 0
	for ; n < len(p.queue) && s.size < room && epochOf(p.queue[n]) <= s.table.Epoch; n++ {
		s.size, s.move.To = s.size+size(p.queue[n]), p.queue[n].Offset+1
	}
	s.records, p.queue = p.queue[:n:n], p.queue[n:]
	p.busy, p.overdue = true, false
	return s
}

func (w *writer) write(ctx context.Context, shares []share) error {
	var parts []postgres.Part
	defer func() { clear(w.changes) }()
	w.changes = w.changes[:0]
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number)) })
	start := 0
	for _, s := range shares {
		if i := slices.IndexFunc(s.records, func(r *kgo.Record) bool { return !r.Attrs.IsControl() && epochOf(r) != s.table.Epoch }); i >= 0 {
			if epochOf(s.records[i]) > 0 { // another member wrote it, and went past the next barrier
				return postgres.ErrMoved
			}
			return fmt.Errorf("%w: %s, partition %d, offset %d was not written by capture, which alone may write to that topic",
				control.ErrGap, s.Topic, s.Number, s.records[i].Offset)
		}
		if len(parts) == 0 || parts[len(parts)-1].Table != s.table {
			parts, start = append(parts, postgres.Part{Table: s.table}), len(w.changes)
		}
		w.changes = w.reducer.Reduce(w.changes, s.table.Codec, s.table.Shape.Keyless(), s.records)
		part := &parts[len(parts)-1]
		part.Changes, part.Moves = w.changes[start:], append(part.Moves, s.move)
	}
	return w.conn.Write(ctx, parts)
}

// written gives partitions back. After a failure the run ends, and nothing more is taken.
func (m *Member) written(shares []share, ok bool) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	records := 0
	for _, s := range shares {
		if offsets[s.Topic] == nil {
			offsets[s.Topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[s.Topic][s.Number], records = kgo.EpochOffset{Epoch: -1, Offset: s.move.To}, records+len(s.records)
		clear(s.records) // the queue's array would keep them alive
	}
	if ok {
		m.client.MarkCommitOffsets(offsets)
		m.Counters.Records.Add(int64(records))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopping = m.stopping || !ok
	for _, s := range shares {
		if s.busy = false; ok {
			s.mark, s.position = s.move.To, s.move.To
			m.account(s.partition, -s.size)
			m.consider(s.partition.table)
		}
	}
	m.changed.Broadcast()
}
