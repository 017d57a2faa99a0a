package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// errNotYet rolls back a barrier that must be tried again.
var errNotYet = errors.New("the barrier cannot run yet")

// Run runs a barrier, once every mark has reached it and unless another member has.
// It returns the barrier's tables as they are afterwards, or nil if it must be
// tried again. offset is the barrier's in the control topic. known holds those tables as the caller last saw them, if it did.
func (c *Conn) Run(ctx context.Context, b *control.Barrier, offset int64, known []*Table) (tables []*Table, err error) {
	err = c.transact(ctx, func() (err error) {
		if tables, err = c.lockTables(ctx, b, offset, known); errors.Is(err, ErrBusy) {
			return errNotYet // another member is at it
		} else if err != nil {
			return err
		}
		var due []int // the tables that no member has taken past the barrier
		for i, t := range tables {
			if t == nil || t.Epoch < b.Epochs[i].Number {
				due = append(due, i)
			}
		}
		if due == nil {
			return nil
		}
		if err := c.checkReached(ctx, b, tables, due); err != nil {
			return err
		}
		if slices.ContainsFunc(due, func(i int) bool { return tables[i].Flowing() && !b.Fits(tables[i].Topic, tables[i].Shape) }) {
			return fmt.Errorf("%w: offset %d of %s names a column that its table lacks", control.ErrGap, offset, control.Topic(c.Job))
		}
		return c.advance(ctx, b, tables, due)
	})
	switch {
	case errors.Is(err, ErrBusy):
		slog.Warn("a change of the target waits for a lock that another session holds", "topic", b.Epochs[0].Topic)
		return nil, nil
	case errors.Is(err, errNotYet):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return tables, nil
}

// lockTables locks and reads a barrier's tables. One that is new is nil.
func (c *Conn) lockTables(ctx context.Context, b *control.Barrier, offset int64, known []*Table) ([]*Table, error) {
	if err := c.db.Lock(ctx, "topic "+c.Group+" "+b.Epochs[0].Topic); err != nil { // a new table has no row to lock
		return nil, err
	}
	tables := make([]*Table, len(b.Epochs))
	for i, at := range b.Epochs {
		t, err := c.lockTable(ctx, at.Topic, known[i])
		if err != nil {
			return nil, err
		}
		restored := known[i] != nil && (t == nil || t.Epoch < known[i].Epoch)
		skipped := t != nil && offset < t.AdriftUntil
		if restored || skipped {
			return nil, ErrMoved
		}
		tables[i] = t
	}
	return tables, nil
}

func topicsOf(b *control.Barrier, due []int) (topics []string) {
	for _, i := range due {
		topics = append(topics, b.Epochs[i].Topic)
	}
	return topics
}

// checkReached returns errNotYet while rows that precede the barrier are unwritten, and a gap if a barrier that precedes it is missing.
func (c *Conn) checkReached(ctx context.Context, b *control.Barrier, tables []*Table, due []int) error {
	for _, i := range due {
		at := b.Epochs[i]
		follows := b.Layout != nil && b.Action != control.Alter // a table that is new or adrift needs a barrier that starts afresh
		if tables[i].Flowing() {
			follows = tables[i].Epoch == at.Number-1
		}
		if !follows {
			return fmt.Errorf("%w: the barrier before number %d of %s is missing", control.ErrGap, at.Number, at.Topic)
		}
	}
	if !tables[0].Active() {
		return nil // nothing is published after an end, and the topic may be a new one
	}
	marks, err := c.Marks(ctx, topicsOf(b, due)...)
	for _, i := range due {
		for number, offset := range b.Epochs[i].Offsets {
			if mark, exists := marks[Partition{b.Epochs[i].Topic, int32(number)}]; exists && mark < offset {
				return errNotYet
			}
		}
	}
	return err
}

// advance changes the targets of the due tables, and stores those in the barrier's epochs. It puts the results into tables.
// The steps come before anything is stored, since DDL that commits by itself must not commit half a barrier's books.
func (c *Conn) advance(ctx context.Context, b *control.Barrier, tables []*Table, due []int) (err error) {
	records := make([]Record, len(tables))
	for i, t := range tables {
		if t != nil {
			records[i] = t.Record
		}
	}
	k := &change{Conn: c, r: &records[0], b: b}
	switch {
	case b.Action == control.Follow:
		err = c.cascade(ctx, b, tables, due)
	case tables[0].Active() && !k.movesAway():
		err = k.next(ctx)
	default:
		err = k.begin(ctx)
	}
	if err != nil {
		return k.explain(err)
	}
	marks, err := c.lockMarks(ctx, topicsOf(b, due))
	if err != nil {
		return err
	}
	if err := k.storeYield(ctx); err != nil {
		return err
	}
	for _, i := range due {
		was, r := tables[i], &records[i]
		r.AdriftUntil = 0
		if err := c.enterEpoch(ctx, b.Epochs[i], marks, was != nil && was.TopicID != r.TopicID); err != nil {
			return err
		}
		if tables[i], err = c.store(ctx, r, b.Epochs[i].Number, was); err != nil {
			return err
		}
	}
	return k.explain(c.steps(ctx, k.tidying...))
}
