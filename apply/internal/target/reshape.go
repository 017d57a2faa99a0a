package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// alter changes the columns as an Alter barrier says, and keeps the rows. During a resync, those are the stage's.
func (k *change) alter(ctx context.Context, was *Record) error {
	r := k.r
	if !r.Staged {
		r.Built = r.current()
		if r.Form.Merge {
			return k.alterShard(ctx, was)
		}
	}
	for i, to := range r.relations() {
		if err := k.steps(ctx, k.alteration(was.relations()[i], to)); err != nil {
			return err
		}
	}
	return nil
}

// alteration returns the barrier's step for one of the table's relations.
func (k *change) alteration(from, to *Relation) Alter {
	step := Alter{From: from, To: to, KeepDropped: k.OnDDL == KeepData && to.Name == k.r.Target, Epoch: k.b.Epochs[0].Number, TopicID: k.r.TopicID}
	for i, c := range to.Columns {
		origin := slices.IndexFunc(from.Columns, func(old Column) bool {
			return old.Role == c.Role && (c.Role != Data || old.Index == k.b.From[c.Index])
		})
		var fill schema.Value
		if c.Role == Data {
			fill = k.b.Fill[c.Index]
		}
		step.Origin, step.Fill = append(step.Origin, origin), append(step.Fill, fill)
		if k.r.Shared && origin >= 0 && !c.Key { // the rows of others may have NULLs that the source has not
			to.Columns[i].Required = c.Required && from.Columns[origin].Required
		}
	}
	return step
}

// swap makes the target equal to the staged copy. The target stays the same
// table, so its views, grants and indexes stay too. Unless its columns change,
// readers are not blocked, and only the rows that differ are written.
func (k *change) swap(ctx context.Context) (err error) {
	r, stage := k.r, k.r.stage()
	var stash *Stash
	switch {
	case !sameColumns(r.Built, r.current()):
		if stash, err = k.stash(ctx); err == nil {
			err = k.rebuild(ctx)
		}
	case stage.Keyless():
		err = k.steps(ctx, Clear{Table: r.Table(), Ledger: r.Ledger()})
	default:
		err = k.steps(ctx, Clear{Table: r.Table(), Ledger: r.Ledger(), Except: stage})
	}
	if err != nil {
		return err
	}
	r.Built = r.current()
	steps := []Step{Copy{From: stage, To: r.Table(), Stash: stash}}
	if r.Shared {
		steps = append(steps, Truncate{Name: r.Ledger().Name, Gently: true}, Copy{From: stage, To: r.Ledger()})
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
	// The rows are marked as deleted, and not removed, only if the marks mean the same afterwards.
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
		return k.steps(ctx, first, Truncate{Name: r.Ledger().Name, Gently: true}, convert, Convert{From: was.Ledger(), To: r.Ledger()})
	case cleared.Form.SoftDelete:
		convert.Rows = Blanked
	default:
		// With whole transactions, TRUNCATE would fail on the user's foreign keys, and show readers an empty table.
		first = Truncate{Name: r.Target, Gently: k.Consistency == ByTransaction && sameColumns(was.Built, r.Built)}
	}
	return k.steps(ctx, first, convert)
}
