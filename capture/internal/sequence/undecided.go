package sequence

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// maxUndecidedBytes bounds the rows that wait for a transaction's outcome.
const maxUndecidedBytes = 16 << 20

// undecided holds the rows of the current transaction that may yet be undone: those after a savepoint, and those
// of an XA transaction. All other rows are published as they come, since MySQL logs only what commits.
type undecided struct {
	holding    bool
	held       []change
	heldBytes  int
	savepoints []savepoint
	xa         bool
	// lost are the tables whose changes in an XA transaction could not be held.
	lost []schema.Name
}

type savepoint struct {
	name string
	held int // the number of changes held before it, or -1 if later ones have been published
}

func savepointName(quoted string) string { return strings.ToLower(strings.Trim(quoted, "`\"")) }

func (u *undecided) savepoint(name string) {
	u.holding, u.savepoints = true, append(u.savepoints, savepoint{name, len(u.held)})
}

// holdUndecided keeps a change until its outcome is known. Past the limit, a plain transaction is
// published after all, and a rollback then resyncs. An XA transaction's commit resyncs.
func (s *sequencer) holdUndecided(ctx context.Context, c change) error {
	x := &s.undecided
	switch {
	case x.heldBytes <= maxUndecidedBytes:
		x.held, x.heldBytes = append(x.held, c.clone()), x.heldBytes+c.size()
		return nil
	case x.xa:
		s.miss(c.table, "")
		return nil
	}
	if err := s.releaseUndecided(ctx); err != nil {
		return err
	}
	return s.deliver(ctx, c)
}

// releaseUndecided publishes the rows held so far.
func (s *sequencer) releaseUndecided(ctx context.Context) error {
	x := &s.undecided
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

// rollBackTo drops undone rows. MySQL logs them only if the transaction also wrote to a table that cannot roll back.
func (s *sequencer) rollBackTo(name string) {
	x := &s.undecided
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

// undone resyncs the tables whose published rows a rollback has taken back.
func (s *sequencer) undone() {
	for _, t := range s.txn.touched {
		s.miss(t, "a rollback undid rows that were already published")
	}
}

// miss notes that a table changed in a way that cannot be published. In an XA transaction, that waits for the commit.
func (s *sequencer) miss(t *table, reason string) {
	if !s.undecided.xa {
		s.resyncWithChildren(t, reason)
	} else if !slices.Contains(s.undecided.lost, t.Name) {
		s.undecided.lost = append(s.undecided.lost, t.Name)
	}
}
