package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Refusal is a row that the target does not take.
type Refusal struct {
	Table  *Table
	Change batch.Change
	// Key has a value for each column of the source's key.
	Key     schema.Row
	KeyText string
	Cause   error
}

// Err says which row it is, and what to do.
func (r *Refusal) Err(remedy string) error {
	return service.Private(fmt.Errorf("%s refuses the row of %s with key %s (%s, partition %d, offset %d); %s: %w",
		r.Table.Target, r.Table.Shape.Name, r.KeyText, r.Change.Topic, r.Change.Partition, r.Change.Offset, remedy, r.Cause),
		fmt.Sprintf("%s refuses a row of %s; %s", r.Table.Target, r.Table.Shape.Name, remedy))
}

// Keeper takes the rows that the target refuses. An error ends the write, and nothing of it stays.
type Keeper interface {
	Add(context.Context, *Refusal) error
	// Store must make the rows safe, since the write commits next.
	Store(context.Context) error
}

// Write writes parts and moves their marks, in one transaction. Without a keeper, a row that the target refuses is an error.
func (c *Conn) Write(ctx context.Context, parts []Part, keeper Keeper) error {
	err := c.db.Write(ctx, parts)
	if errors.Is(err, ErrRefused) {
		err = c.transact(ctx, func() error { return c.sift(ctx, parts, keeper) })
	}
	if errors.Is(err, ErrMissing) {
		return fmt.Errorf("%w: a target table was dropped or renamed: %w", control.ErrGap, err)
	}
	return err
}

// sift writes what the target takes. It halves a run that is refused until single rows are left.
func (c *Conn) sift(ctx context.Context, parts []Part, keeper Keeper) error {
	moves := slices.Clone(parts)
	for i := range moves {
		moves[i].Changes = nil
	}
	if err := c.db.Write(ctx, moves); err != nil {
		return err
	}
	for _, part := range parts {
		if err := c.halve(ctx, part.Table, part.Changes, keeper); err != nil {
			return err
		}
	}
	if keeper == nil {
		return nil
	}
	return keeper.Store(ctx)
}

func (c *Conn) halve(ctx context.Context, t *Table, changes []batch.Change, keeper Keeper) error {
	if len(changes) == 0 {
		return nil
	}
	cause := c.db.Write(ctx, []Part{{Table: t, Changes: changes}})
	if !errors.Is(cause, ErrRefused) {
		return cause
	}
	if half := len(changes) / 2; half > 0 {
		if err := c.halve(ctx, t, changes[:half], keeper); err != nil {
			return err
		}
		return c.halve(ctx, t, changes[half:], keeper)
	}
	row, after, _ := c.reader.Read(t, changes[0]) // it was read before
	if after != nil {
		row = after
	}
	refusal := &Refusal{t, changes[0], row.Pick(t.Shape.KeyColumns()), t.Shape.KeyText(row), cause}
	if keeper == nil {
		return refusal.Err("change the target so that it takes the row, and start again")
	}
	return keeper.Add(ctx, refusal)
}
