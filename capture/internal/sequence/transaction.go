package sequence

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// maxUndecidedBytes bounds the rows that wait for a transaction's outcome.
const maxUndecidedBytes = 16 << 20

// transaction is the source transaction that the stream is in. Its rows are
// published as they come, since MySQL logs only what commits. The exceptions
// are held: rows after a savepoint, and rows of an XA transaction.
type transaction struct {
	now      int64 // microseconds, read once per batch of events
	bindings []binding
	touched  []*table
	// opened is the offset of its first query, such as BEGIN.
	opened int64
	// counts holds the events of each table, if transactions are announced.
	counts []envelope.TableCount

	// inside holds what earlier runs published of transactions that they did not finish, and skip is this one's entry.
	inside map[string]map[string]int64
	skip   map[string]int64

	holding    bool
	held       []change
	heldBytes  int
	savepoints []savepoint
	xa         bool
	// lost are the tables whose changes in an XA transaction could not be held.
	lost []schema.Name
}

// binding is a table map.
type binding struct {
	id     uint64
	table  *table
	layout []byte
}

type savepoint struct {
	name string
	held int // the number of changes held before it, or -1 if later ones have been published
}

func (x *transaction) bound(id uint64) *binding {
	for i := range x.bindings {
		if x.bindings[i].id == id {
			return &x.bindings[i]
		}
	}
	return nil
}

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
func (s *Sequencer) transactionID() string {
	if x := &s.Tracker.Txn; len(x.GTID) == 0 {
		return fmt.Sprintf("%s:%d", s.Tracker.File(), x.Start.Offset)
	}
	return string(s.Tracker.Txn.GTID)
}

func (s *Sequencer) begin() {
	x := &s.txn
	*x = transaction{now: x.now, inside: x.inside, bindings: x.bindings[:0], touched: x.touched[:0]}
	if len(x.inside) > 0 {
		x.skip = x.inside[s.transactionID()]
	}
	s.readAt = time.UnixMicro(x.now)
	s.seam.begin(s.Tracker.Txn.Start)
}

func (s *Sequencer) commit(ctx context.Context, e *binlog.Event) error {
	if err := s.releaseTransaction(ctx); err != nil {
		return err
	}
	if s.txn.skip != nil {
		delete(s.txn.inside, s.transactionID())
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

// inside returns the value of state.Job.Inside.
func (s *Sequencer) inside() map[string]map[string]int64 {
	if len(s.txn.touched) == 0 {
		return s.txn.inside
	}
	done := map[string]int64{}
	maps.Copy(done, s.txn.skip)
	for _, t := range s.txn.touched {
		done[t.SQL()] = max(t.done, done[t.SQL()])
	}
	all := map[string]map[string]int64{}
	maps.Copy(all, s.txn.inside)
	all[s.transactionID()] = done
	return all
}

func (s *Sequencer) query(ctx context.Context, q *binlog.Query) error {
	x := &s.txn
	if string(q.Text) == "BEGIN" || string(q.Text) == "COMMIT" {
		return nil
	}
	text := string(q.Text)
	if name, found := strings.CutPrefix(text, "SAVEPOINT "); found {
		x.holding, x.savepoints = true, append(x.savepoints, savepoint{savepointName(name), len(x.held)})
	} else if name, found := strings.CutPrefix(text, "ROLLBACK TO "); found {
		s.rollBackTo(savepointName(name))
	} else if text == "ROLLBACK" {
		x.held, x.savepoints = nil, nil
		s.undone()
	} else if command, found := strings.CutPrefix(text, "XA "); found {
		return s.xa(ctx, command)
	} else {
		return s.statement(ctx, q)
	}
	return nil
}

func savepointName(quoted string) string { return strings.ToLower(strings.Trim(quoted, "`\"")) }

// rollBackTo drops undone rows. MySQL logs them only if the transaction also wrote to a table that cannot roll back.
func (s *Sequencer) rollBackTo(name string) {
	x := &s.txn
	for i, point := range slices.Backward(x.savepoints) {
		if point.name == name && point.held >= 0 {
			x.held, x.savepoints = x.held[:point.held], x.savepoints[:i+1]
			return
		} else if point.name == name {
			break
		}
	}
	for _, c := range x.held {
		s.miss(c.table, "a rollback undid rows")
	}
	s.undone()
}

func (s *Sequencer) undone() {
	for _, t := range s.txn.touched {
		s.miss(t, "a rollback undid rows that were already published")
	}
}

func (s *Sequencer) holdInTransaction(ctx context.Context, c change) error {
	x := &s.txn
	switch {
	case x.heldBytes <= maxUndecidedBytes:
		x.held, x.heldBytes = append(x.held, c.clone()), x.heldBytes+c.size()
		return nil
	case x.xa:
		s.miss(c.table, "")
		return nil
	}
	if err := s.releaseTransaction(ctx); err != nil {
		return err
	}
	return s.deliver(ctx, c)
}

// releaseTransaction publishes the rows held so far.
func (s *Sequencer) releaseTransaction(ctx context.Context) error {
	x := &s.txn
	held := x.held
	x.held, x.heldBytes, x.holding = nil, 0, false
	for i := range x.savepoints {
		x.savepoints[i].held = -1
	}
	for _, c := range held {
		if err := s.deliver(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// miss notes that a table changed in a way that cannot be published. In an XA transaction, that waits for the commit.
func (s *Sequencer) miss(t *table, reason string) {
	if !s.txn.xa {
		s.lose(t, reason, map[*table]bool{})
	} else if !slices.Contains(s.txn.lost, t.Name) {
		s.txn.lost = append(s.txn.lost, t.Name)
	}
}
