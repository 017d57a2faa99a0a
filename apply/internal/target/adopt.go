package target

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// TakenError means that another source table has the target.
type TakenError struct {
	Source       schema.Name
	Group, Topic string
	otherGroup   bool
}

func (e *TakenError) Error() string {
	fix := "capture only one of them, and run `capture resync --all`"
	if e.otherGroup {
		fix = "if that group is retired, delete its rows from millrace_jobs, millrace_tables and millrace_marks, and set data_save_mode: adopt_data"
	}
	return fmt.Sprintf("two sources map to this one table, %s and the topic %s of the group %s: %s; or %s", e.Source, e.Topic, e.Group, collisionFix, fix)
}

const collisionFix = "choose another target.table, such as public.st_${database_name}_${table_name}, or add a route with merge: true"

// begin runs the first barrier of a table that is new, adrift, back after its end, or on its way to another target.
func (k *change) begin(ctx context.Context) error {
	r, layout := k.r, cmp.Or(k.b.Layout, &k.r.Layout)
	// The save modes act the first time that the group meets a target, and never again.
	first := false
	if r.Built == nil || r.Yielded || k.movesAway() {
		if r.Staged {
			k.tidying = append(k.tidying, Drop{r.stage().Name})
		}
		*r = k.Place(*layout)
		others, err := k.claim(ctx)
		if err != nil {
			return err
		}
		first = r.Built == nil && others == 0
	}
	if r.Built != nil {
		found, err := k.db.Inspect(ctx, r.Table())
		if err != nil {
			return err
		}
		if found.Exists {
			return k.next(ctx)
		}
		*r = k.Place(*layout)
	}
	if err := k.adopt(ctx, first); err != nil || k.b.Action != control.Stage {
		return err
	}
	return k.next(ctx)
}

// claim reserves a target, and returns how many other shards it has. One that a table of this group has left, by a rename perhaps, is taken over as it is.
func (k *change) claim(ctx context.Context) (shards int, err error) {
	r := k.r
	if err := k.db.Lock(ctx, "target "+r.Target.SQL()); err != nil {
		return 0, err
	}
	rows, err := k.db.Query(ctx, "SELECT consumer_group, topic FROM "+k.Own("tables")+" WHERE target = $1 AND NOT (consumer_group = $2 AND topic = $3) LIMIT 1",
		r.Target.SQL(), k.Group, r.Topic)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	taken := &TakenError{r.Shape.Name, rows[0][0], rows[0][1], rows[0][0] != k.Group}
	if taken.otherGroup {
		return 0, taken
	}
	formers, err := k.readTables(ctx, nil, " AND topic = $2", taken.Topic)
	if err != nil {
		return 0, err
	}
	former := formers[0].Record
	switch {
	case former.Form.Merge && r.Form.Merge:
		return 1, nil
	case formers[0].Active() || former.Form.Merge || r.Form.Merge:
		return 0, taken
	}
	r.Built, r.Shared, r.Types, former.Yielded = former.Built, former.Shared, former.Types, true
	k.yield = func() error {
		_, err := k.store(ctx, &former, formers[0].Epoch, formers[0])
		return err
	}
	return 0, nil
}

// adopt creates a table's target, or takes one that the user made.
func (k *change) adopt(ctx context.Context, first bool) error {
	r, route := k.r, k.route(k.r.Shape.Name)
	r.Built = r.current()
	if err := r.Built.validate(); err != nil {
		return err
	}
	if !first {
		route.DataSaveMode = AppendData
	} else if route.SchemaSaveMode == RecreateSchema {
		slog.Info("dropping the table, as schema_save_mode says", "table", r.Target.String())
		if err := k.steps(ctx, Drop{r.Target}); err != nil {
			return err
		}
	}
	if r.Form.Merge && !first {
		return k.join(ctx)
	}
	found, err := k.db.Inspect(ctx, r.Table())
	if err != nil {
		return err
	}
	if err := judge(route, r, found).Err(); err != nil {
		return err
	}
	switch {
	case !found.Exists:
		slog.Info("creating table", "table", r.Target.String(), "source", r.Shape.Name.String())
		err = k.steps(ctx, Create{r.Table()})
	case found.Leftover:
		err = k.steps(ctx, Convert{From: &Relation{Name: r.Target}, To: r.Table()})
	default:
		r.Types = found.Types
		r.Built = r.current()
	}
	if err != nil {
		return err
	}
	switch route.DataSaveMode {
	case AdoptData:
		found.HasRows = false
	case DropData:
		err, found.HasRows = k.steps(ctx, Truncate{Name: r.Target}), false
	case CustomProcessing:
		if err = k.steps(ctx, Custom{strings.ReplaceAll(route.CustomSQL, "${target_table}", r.Target.SQL())}); err == nil {
			found, err = k.db.Inspect(ctx, r.Table())
		}
	default:
	}
	if r.Shared = found.HasRows && !r.Form.Merge; err != nil || !r.Shared {
		return err
	}
	slog.Warn("the target already has rows; those that the source lacks will stay", "table", r.Target.String())
	return k.steps(ctx, Drop{r.Ledger().Name}, Create{r.Ledger()})
}

// judge returns the findings on what the database has in the place of a new table's target.
func judge(route Route, r *Record, found Inspection) (list check.List) {
	subject := "table " + r.Target.String()
	switch {
	case !found.Exists:
		list.Need(route.SchemaSaveMode == CreateSchema || route.SchemaSaveMode == RecreateSchema, subject, "no such table",
			"one, since schema_save_mode is "+string(route.SchemaSaveMode), "create it, or remove schema_save_mode")
		return list
	case route.SchemaSaveMode == RecreateSchema:
		return nil
	case route.SchemaSaveMode != IgnoreSchema:
		list = found.Misfits
	}
	if found.HasRows && route.DataSaveMode == RefuseData {
		list.Need(false, subject, "rows", "none, since data_save_mode is "+string(RefuseData), "empty it, or choose another data_save_mode")
	}
	return list
}
