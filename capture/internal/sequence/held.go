package sequence

import (
	"context"
)

// A table holds its changes back in two cases: it is new and its shape is not read yet,
// or it has no key and its snapshot must be published before them.

// maxHeldBytes bounds the changes that all tables together hold back.
const maxHeldBytes = 8 << 20

// hold keeps a change for later. Past the limit, a table gives up and takes a
// snapshot later, unless its read is under way: then the stream waits for that.
func (s *sequencer) hold(ctx context.Context, c change) error {
	t := c.table
	t.held, s.heldBytes = append(t.held, c.clone()), s.heldBytes+c.size()
	switch {
	case s.heldBytes <= maxHeldBytes:
	case t.pass.reading:
		return s.finishReading(ctx, t)
	default:
		s.dropHeld(t)
		t.raiseFloor(c.txn)
	}
	return nil
}

// takeHeld empties a table's list of held changes.
func (s *sequencer) takeHeld(t *table) []change {
	held := t.held
	for i := range held {
		s.heldBytes -= held[i].size()
	}
	t.held, t.heldSinceEmpty = nil, false
	return held
}

func (s *sequencer) dropHeld(t *table) { s.takeHeld(t) }

// releaseHeld publishes what a table held back. It all goes into one batch, since the state cannot say how much of it is done.
func (s *sequencer) releaseHeld(t *table) {
	for _, c := range s.takeHeld(t) {
		s.publish(&c)
	}
}
