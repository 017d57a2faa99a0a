package consume

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/apply/internal/foreign"
	"github.com/millrace-cdc/millrace/apply/internal/target"
)

const (
	// writeBytes bounds the records of one transaction, and writePartitions the tables that it locks.
	writeBytes      = 8 << 20
	writePartitions = 32
)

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

// writer is one connection to the target, and the memory that its writes reuse.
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

// work is one thing for a writer to do, or with no field set nothing more.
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
		switch next := w.next(); {
		case next.shares != nil:
			err = w.writeShares(ctx, next.shares)
		case next.barrier != nil:
			if err = w.hold(ctx); err == nil {
				err = w.runBarrier(ctx, w.conn, next.barrier)
			}
		case next.commit:
			err = w.commit(ctx)
		default:
			return nil
		}
	}
	return err
}

// hold opens the transaction that lasts until the goal, if whole transactions are written.
func (w *writer) hold(ctx context.Context) error {
	if w.cuts == nil || w.holding {
		return nil
	}
	w.gate.Lock()
	w.holding = true
	return w.conn.Hold(ctx)
}

func (w *writer) commit(ctx context.Context) error {
	if err := w.conn.Commit(ctx); err != nil {
		return err
	}
	w.holding = false
	w.gate.Unlock()
	return nil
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
