package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// change is one barrier at work on one table's record.
type change struct {
	*Conn
	r *Record
	b *control.Barrier
	// tidying runs once the record is stored. Where DDL commits by itself, a crash may leave it undone, which does no harm.
	tidying []Step
	// formerHolder is the ended table whose target this one takes over, or nil.
	formerHolder *Table
}

// explain adds the table to an error, which may be nil.
func (k *change) explain(err error) error {
	if errors.Is(err, ErrMissing) {
		return fmt.Errorf("%w: %s was dropped or renamed: %w", control.ErrGap, k.r.Target, err)
	} else if err != nil {
		return fmt.Errorf("%s cannot follow %s: %w", k.r.Target, k.b.Epochs[0].Table, err)
	}
	return nil
}

// named returns a relation's column, as the target compares names, or nil.
func (k *change) named(r *Relation, name string) *Column {
	return r.find(func(c Column) bool { return c.Name == name || k.r.Form.MySQL && strings.EqualFold(c.Name, name) })
}

// startsEmpty reports whether all the table's rows follow the barrier, which is when a new configuration can take effect.
func (k *change) startsEmpty() bool {
	return k.b.Action == control.Stage || k.b.Action == control.Replace
}

// movesAway reports whether the barrier starts from no rows, and the configuration now has another target for the table.
func (k *change) movesAway() bool {
	return k.startsEmpty() && k.newRecord(k.r.Layout).Target != k.r.Target
}

// relayout takes the barrier's layout. One that starts from no rows also takes the form that the configuration has now,
// unless the table is merged: its shards must have one form.
func (k *change) relayout() error {
	r, was := k.r, k.r.current().Relation(Name{})
	if k.b.Layout != nil {
		r.Layout = *k.b.Layout
	}
	former := r.Form
	if k.startsEmpty() && !former.Merge {
		r.Form = k.newRecord(r.Layout).Form
		r.Form.Merge = false // merging takes another target, and so a move
	}
	r.retype(func(i int) string {
		now := &r.Shape.Columns[i]
		old := was.Named(former.column(now.Name))
		if k.b.Action == control.Alter {
			old = was.At(k.b.From[i])
		}
		// A column that the user made keeps its type while the values are of the same kind.
		if old == nil || former.override(now) != r.Form.override(now) || k.b.Action != control.Alter && old.Source.Kind() != now.Kind() {
			return ""
		}
		return old.Type
	})
	return r.current().validate()
}

// changesColumns reports whether the source's DDL, and not a new route, gives the target other columns or another key.
func (k *change) changesColumns(was *schema.Table) bool {
	now, form := k.r.Shape, Form{Case: k.r.Form.Case, MySQL: k.r.Form.MySQL}
	if k.b.Action == control.Alter { // the names may be the same, and belong to other columns
		for i, origin := range k.b.From {
			if origin < 0 || form.column(was.Columns[origin].Name) != form.column(now.Columns[i].Name) {
				return true
			}
		}
	}
	return !sameColumns(&Build{Shape: was, Form: form}, &Build{Shape: now, Form: form})
}

// next runs a barrier of a table that has a target.
func (k *change) next(ctx context.Context) error {
	r, b, was := k.r, k.b, *k.r
	r.Ended = b.Action == control.End
	if !r.Ended {
		if err := k.relayout(); err != nil {
			return err
		}
	}
	if k.OnDDL == StopOnDDL && (b.Statement || k.changesColumns(was.Shape)) {
		return fmt.Errorf("%s was changed by DDL, and target.on_ddl is stop: set it to follow or keep_data to go on", r.Shape.Name)
	}
	log, stage := slog.With("table", r.Target.String()), r.stage()
	if r.Staged && b.Action != control.Alter && b.Action != control.Stage {
		r.Staged = false // the resync is done, or given up
		k.tidying = append(k.tidying, Drop{stage.Name})
	}
	switch b.Action {
	case control.End:
		log.Info("source table is no longer captured; the target stays")
		return nil
	case control.Stage:
		log.Info("resync begins")
		if _, err := k.db.Query(ctx, "SELECT 1 FROM "+r.Target.SQL()+" LIMIT 0"); err != nil { // a dropped target shows now
			return err
		}
		r.Staged = true
		return k.steps(ctx, Drop{stage.Name}, Create{stage})
	case control.Swap:
		log.Info("resync ends")
		return k.swap(ctx)
	case control.Replace:
		log.Info("source table was emptied", "on_ddl", string(k.OnDDL))
		if k.OnDDL == KeepData && sameColumns(r.Built, r.current()) {
			r.Built = r.current() // the columns may come in another order
			return nil
		}
		return k.rebuild(ctx)
	case control.Alter:
		log.Info("changing columns")
		return k.alter(ctx, &was)
	default:
		return errors.New("this release does not know the barrier: upgrade Millrace")
	}
}
