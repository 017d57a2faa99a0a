package sequence

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/state"
)

// transaction is the source transaction that the stream is in. A large one spans several batches.
type transaction struct {
	bindings []binding
	// touched are the tables that it has delivered rows of.
	touched []*table
	// opened is the offset of its first query, such as BEGIN.
	opened int64
	// skip is what an earlier run published of it, or nil.
	skip state.Done
}

// binding is a table map.
type binding struct {
	id     uint64
	table  *table
	layout []byte
}

func (x *transaction) bound(id uint64) *binding {
	for i := range x.bindings {
		if x.bindings[i].id == id {
			return &x.bindings[i]
		}
	}
	return nil
}

// bind notes a table map. It copies the layout only if the table does not have it already.
func (x *transaction) bind(id uint64, t *table, layout []byte) {
	b := x.bound(id)
	if b == nil {
		x.bindings = append(x.bindings, binding{})
		b = &x.bindings[len(x.bindings)-1]
	}
	if *b = (binding{id, t, t.layout}); !bytes.Equal(layout, t.layout) {
		b.layout = bytes.Clone(layout)
	}
}

// transactionID names the current transaction across runs.
func (s *sequencer) transactionID() string {
	if x := &s.Tracker.Txn; len(x.GTID) == 0 {
		return fmt.Sprintf("%s:%d", s.Tracker.File(), x.Start.Offset)
	}
	return string(s.Tracker.Txn.GTID)
}

func (s *sequencer) begin() {
	s.txn = transaction{bindings: s.txn.bindings[:0], touched: s.txn.touched[:0]}
	s.undecided = undecided{}
	if len(s.resumed.Inside) > 0 {
		id := s.transactionID()
		s.txn.skip = s.resumed.Inside[id]
		s.Announcer.ResumeTransaction(s.resumed.Counts[id])
	}
	s.clock.readAt = time.UnixMicro(s.clock.now)
	s.loads.seam.begin(s.Tracker.Txn.Start)
}

func (s *sequencer) commit(ctx context.Context, e *binlog.Event) error {
	if err := s.releaseUndecided(ctx); err != nil {
		return err
	}
	if s.txn.skip != nil {
		s.resumed.Remove(s.transactionID())
	}
	s.txn.touched, s.txn.skip = s.txn.touched[:0], nil
	s.announceCommit()
	s.Tracker.Commit(e)
	if err := s.settle(ctx); err != nil {
		return err
	}
	s.shipIfRipe()
	return nil
}

// partialTransactions returns what is published of the transactions after the position, for the next run to skip.
func (s *sequencer) partialTransactions() state.Partial {
	if len(s.txn.touched) == 0 {
		return s.resumed
	}
	done := state.Done{}
	maps.Copy(done, s.txn.skip)
	for _, t := range s.txn.touched {
		done[t.SQL()] = max(t.done, done[t.SQL()])
	}
	return s.resumed.With(s.transactionID(), done, s.Announcer.Counts())
}
