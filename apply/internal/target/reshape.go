package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// alter changes the columns as an Alter barrier says, and keeps the rows.
func (k *change) alter(ctx context.Context, was *Record) error {
	r := k.r
	if !r.Staged {
		if r.Built = r.current(); r.Form.Merge {
			return k.alterShard(ctx, was)
		}
	}
	origin, fill := slices.Clone(k.b.From), slices.Clone(k.b.Fill)
	for role := SourceDB; role <= CommitTime; role++ {
		origin, fill = append(origin, len(was.Shape.Columns)+int(role-SourceDB)), append(fill, schema.Value{})
	}
	for i, to := range r.relations() {
		from := was.relations()[i]
		for n, c := range to.Columns { // the rows of others may have NULLs that the source has not
			if old := from.At(origin[c.Index]); r.Shared && old != nil && !c.Key {
				to.Columns[n].Required = c.Required && old.Required
			}
		}
		if err := k.steps(ctx, Alter{from, to, origin, fill, k.OnDDL == KeepData && to.Name == r.Target, k.b.Epochs[0].Number, r.TopicID}); err != nil {
			return err
		}
	}
	return nil
}

// swap makes the target equal to the staged copy. The target stays the same
// table, so its views, grants and indexes stay too. Unless its columns change,
// readers are not blocked, and only the rows that differ are written.
func (k *change) swap(ctx context.Context) (err error) {
	r, stage := k.r, k.r.stage()
	switch {
	case !sameColumns(r.Built, r.current()):
		err = k.rebuild(ctx)
	case stage.Keyless():
		err = k.steps(ctx, Clear{Table: r.Table(), Ledger: r.Ledger()})
	default:
		err = k.steps(ctx, Clear{r.Table(), r.Ledger(), stage})
	}
	var steps []Step
	if r.Built = r.current(); r.Shared {
		steps = append(steps, Truncate{r.Ledger().Name, true})
	}
	for _, sink := range r.relations() {
		steps = append(steps, Copy{stage, sink})
	}
	if err != nil {
		return err
	}
	if err = k.steps(ctx, steps...); errors.Is(err, ErrRefused) {
		return fmt.Errorf("it refuses a row of the resync, which goes in whole or not at all; change the target so that it takes the row, "+
			"or correct the source and run `capture resync --all`, and start again: %w", err)
	}
	return err
}

// rebuild removes the rows that apply wrote, and gives the target the layout's columns and key.
func (k *change) rebuild(ctx context.Context) error {
	r, was := k.r, *k.r
	r.Built = r.current()
	cleared := *was.Built
	cleared.Form.SoftDelete = cleared.Form.SoftDelete && r.Form.SoftDelete && keyNames(was.Table()) == keyNames(r.Table())
	if was.Built.Form.SoftDelete && !cleared.Form.SoftDelete {
		slog.Warn("the rows that are marked as deleted go, since the key has changed or soft_delete is off", "table", r.Target.String())
	}
	var first Step = Clear{Table: cleared.Relation(r.Target), Ledger: was.Ledger()}
	convert := Convert{From: was.Table(), To: r.Table(), KeepDropped: k.OnDDL == KeepData}
	switch {
	case r.Form.Merge:
		if err := k.steps(ctx, first); err != nil {
			return err
		}
		return k.remerge(ctx, was.Table(), r.Table())
	case r.Shared:
		convert.Rows = Converted
		return k.steps(ctx, first, Truncate{r.Ledger().Name, true}, convert, Convert{From: was.Ledger(), To: r.Ledger()})
	case cleared.Form.SoftDelete:
		convert.Rows = Blanked
	default:
		// With whole transactions, users have foreign keys, and readers a state to keep.
		first = Truncate{r.Target, k.Consistency == ByTransaction && sameColumns(was.Built, r.Built)}
	}
	return k.steps(ctx, first, convert)
}
