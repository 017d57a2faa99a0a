package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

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
	// The save modes act the first time that the group meets a target, and again only if it returns to one.
	first := false
	if r.Built == nil || r.Yielded || k.movesAway() {
		if r.Staged {
			k.tidying = append(k.tidying, Drop{r.stage().Name})
		}
		if r.Built != nil && !r.Yielded && !slices.Contains(r.Left, r.Target) {
			r.Left = append(slices.Clip(r.Left), r.Target)
		}
		k.renew(*layout)
		joins, err := k.claim(ctx)
		if err != nil {
			return err
		}
		first = r.Built == nil && !joins
	}
	if r.Built != nil {
		found, err := k.db.Inspect(ctx, r.Table())
		if err != nil {
			return err
		}
		if found.Exists {
			return k.next(ctx)
		}
		k.renew(*layout)
	}
	if err := k.adopt(ctx, first); err != nil || k.b.Action != control.Stage {
		return err
	}
	return k.next(ctx)
}

// renew gives the table the record of one that has no target yet.
func (k *change) renew(layout control.Layout) {
	left := k.r.Left
	*k.r = k.newRecord(layout)
	k.r.Left = left
}

// lockTarget keeps other source tables from claiming or changing the target, until the transaction ends.
func (k *change) lockTarget(ctx context.Context) error {
	return k.db.Lock(ctx, "target "+k.r.Target.SQL())
}

// claim reserves a target, and reports whether other shards write it already.
// One that a table of this group has left, by a rename perhaps, is taken over as it is.
func (k *change) claim(ctx context.Context) (joins bool, err error) {
	r := k.r
	if err := k.lockTarget(ctx); err != nil {
		return false, err
	}
	rows, err := k.db.Query(ctx, "SELECT consumer_group, topic FROM "+k.Own("tables")+" WHERE target = $1 AND NOT (consumer_group = $2 AND topic = $3) LIMIT 1",
		r.Target.SQL(), k.Group, r.Topic)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	group, topic := rows[0][0], rows[0][1]
	taken := &TakenError{Source: r.Shape.Name, Group: group, Topic: topic, otherGroup: group != k.Group}
	if taken.otherGroup {
		return false, taken
	}
	holder, err := k.ReadTable(ctx, topic)
	switch {
	case err != nil:
		return false, err
	case holder.Form.Merge && r.Form.Merge:
		return true, nil
	case holder.Active() || holder.Form.Merge || r.Form.Merge:
		return false, taken
	}
	r.Built, r.Shared, r.Types, k.formerHolder = holder.Built, holder.Shared, holder.Types, holder
	return false, nil
}

// storeYield records that the former holder, if there is one, has given up the target.
func (k *change) storeYield(ctx context.Context) error {
	if k.formerHolder == nil {
		return nil
	}
	r := k.formerHolder.Record
	r.Yielded = true
	_, err := k.store(ctx, &r, k.formerHolder.Epoch, k.formerHolder)
	return err
}

// adopt creates a table's target, or takes one that the user made. The save modes act only if first is set.
func (k *change) adopt(ctx context.Context, first bool) error {
	r, route := k.r, k.route(k.r.Shape.Name)
	r.Built = r.current()
	if err := r.Built.validate(); err != nil {
		return err
	}
	switch {
	case !first && r.Form.Merge:
		return k.join(ctx)
	case !first:
		route.DataSaveMode = AppendData
	case route.SchemaSaveMode == RecreateSchema:
		slog.Info("dropping the table, as schema_save_mode says", "table", r.Target.String())
		if err := k.steps(ctx, Drop{r.Target}); err != nil {
			return err
		}
	}
	found, err := k.db.Inspect(ctx, r.Table())
	if err != nil {
		return err
	}
	if err := found.judge(r.Target, route).Err(); err != nil {
		return err
	}
	// The rows may be the table's own, which must go if the source has deleted them, or by now someone else's. A shard's carry its name.
	if found.HasRows && route.DataSaveMode == AppendData && !r.Form.Merge && slices.Contains(r.Left, r.Target) {
		return errors.New("its route has returned to this target, and apply cannot tell whose rows are there now: drop or empty the table, " +
			"or set data_save_mode to adopt_data, or to custom_processing with a custom_sql that removes those that apply wrote")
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
	othersStay, err := k.applyDataSaveMode(ctx, route, found.HasRows)
	r.Shared = othersStay && !r.Form.Merge // a shard's rows carry its name, so it needs no ledger
	if err != nil || !r.Shared {
		return err
	}
	slog.Warn("the target already has rows; those that the source lacks will stay", "table", r.Target.String())
	return k.steps(ctx, Drop{r.Ledger().Name}, Create{r.Ledger()})
}

// applyDataSaveMode deals with the rows that the target has, and reports whether some stay that are not apply's to remove.
func (k *change) applyDataSaveMode(ctx context.Context, route Route, hasRows bool) (othersStay bool, err error) {
	switch route.DataSaveMode {
	case AdoptData:
		return false, nil
	case DropData:
		return false, k.steps(ctx, Truncate{Name: k.r.Target})
	case CustomProcessing:
		if err := k.steps(ctx, Custom{strings.ReplaceAll(route.CustomSQL, "${target_table}", k.r.Target.SQL())}); err != nil {
			return false, fmt.Errorf("custom_sql: %w", err)
		}
		found, err := k.db.Inspect(ctx, k.r.Table())
		return found.HasRows, err
	default:
		return hasRows, nil
	}
}
