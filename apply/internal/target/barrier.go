package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// errNotYet rolls back what must be tried again, or is not needed.
var errNotYet = errors.New("the barrier cannot run yet")

// Run runs a barrier, once every mark has reached it and unless another member has.
// It returns the barrier's tables as they are afterwards, or nil if it must be
// tried again. offset is the barrier's in the control topic. known holds those tables as the caller last saw them, if it did.
func (c *Conn) Run(ctx context.Context, b *control.Barrier, offset int64, known []*Table) ([]*Table, error) {
	tables := make([]*Table, len(b.Epochs))
	err := c.transact(ctx, func() (err error) {
		err = c.db.Lock(ctx, "topic "+c.Group+" "+b.Epochs[0].Topic) // there may be no row to lock
		var due []int                                                // the tables that no member has taken past the barrier
		for i := 0; i < len(b.Epochs) && err == nil; i++ {
			if tables[i], err = c.lockTable(ctx, b.Epochs[i].Topic, known[i]); err != nil {
				break
			}
			restored := known[i] != nil && (tables[i] == nil || tables[i].Epoch < known[i].Epoch)
			if restored || tables[i] != nil && offset < tables[i].AdriftUntil {
				return ErrMoved
			}
			if tables[i] == nil || tables[i].Epoch < b.Epochs[i].Number {
				due = append(due, i)
			}
		}
		if errors.Is(err, ErrBusy) {
			return errNotYet
		} else if err != nil || due == nil {
			return err
		}
		if err := c.checkReached(ctx, b, tables, due); err != nil {
			return err
		}
		if slices.ContainsFunc(due, func(i int) bool { return tables[i].Flowing() && !b.Fits(tables[i].Topic, tables[i].Shape) }) {
			return fmt.Errorf("%w: offset %d of %s names a column that its table lacks", control.ErrGap, offset, control.Topic(c.Job))
		}
		return c.run(ctx, b, tables, due)
	})
	if errors.Is(err, ErrBusy) {
		slog.Warn("a change of the target waits for a lock that another session holds", "topic", b.Epochs[0].Topic)
	} else if !errors.Is(err, errNotYet) {
		return tables, err
	}
	return nil, nil
}

func topicsOf(b *control.Barrier, due []int) (topics []string) {
	for _, i := range due {
		topics = append(topics, b.Epochs[i].Topic)
	}
	return topics
}

func (c *Conn) checkReached(ctx context.Context, b *control.Barrier, tables []*Table, due []int) error {
	for _, i := range due {
		at := b.Epochs[i]
		if flowing := tables[i].Flowing(); flowing && tables[i].Epoch != at.Number-1 || !flowing && (b.Layout == nil || b.Action == control.Alter) {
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

func (c *Conn) run(ctx context.Context, b *control.Barrier, tables []*Table, due []int) (err error) {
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
	if err == nil && k.yield != nil {
		err = k.yield()
	}
	for _, i := range due {
		was, r := tables[i], &records[i]
		if r.AdriftUntil = 0; err == nil {
			err = c.enterEpoch(ctx, b.Epochs[i], marks, was != nil && was.TopicID != r.TopicID)
		}
		if err == nil {
			tables[i], err = c.store(ctx, r, b.Epochs[i].Number, was)
		}
	}
	if err != nil {
		return err
	}
	return k.explain(c.steps(ctx, k.tidying...))
}
