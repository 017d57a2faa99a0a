package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// byPlanner undoes byIndex, for statements on whole tables.
const byPlanner = `set_config('plan_cache_mode', 'auto', true), set_config('jit', 'off', true), set_config('statement_timeout', '0', true),
	set_config('enable_seqscan', 'on', true), set_config('enable_hashjoin', 'on', true), set_config('enable_mergejoin', 'on', true)`

// Change implements target.Database.
func (c *Conn) Change(ctx context.Context, step target.Step) error {
	err := c.change(ctx, step)
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && hasState(err, dependentObjects, notSupported) {
		return fmt.Errorf("%s (%s); drop what depends on the table, start again, and create that anew", server.Message, server.Detail)
	} else if hasState(err, objectInUse) {
		return fmt.Errorf("%w; drop your deferrable constraints on the table, start again, and add them once apply has caught up", err)
	}
	return err
}

func (c *Conn) change(ctx context.Context, step target.Step) error {
	switch s := step.(type) {
	case target.Create:
		if err := checkWidth(s.Relation); err != nil {
			return err
		}
		return c.createIn(ctx, s.Name.Schema, relationOf(s.Relation).create())
	case target.Drop:
		return c.execBulk(ctx, "DROP TABLE IF EXISTS "+s.Name.SQL())
	case target.Truncate:
		if s.Gently {
			return c.execBulk(ctx, "DELETE FROM "+s.Name.SQL())
		}
		return c.execBulk(ctx, "TRUNCATE "+s.Name.SQL())
	case target.Custom:
		return c.execBulk(ctx, s.SQL)
	case target.Clear:
		return c.clear(ctx, s)
	case target.Copy:
		return c.copy(ctx, s)
	case target.Stash:
		return c.stash(ctx, s)
	case target.Alter:
		return c.alter(ctx, s)
	case target.Convert:
		return c.convert(ctx, s)
	case target.Assign:
		return c.assign(ctx, s)
	case target.Follow:
		return c.cascade(ctx, s)
	}
	return fmt.Errorf("unknown step %T", step)
}

// execBulk runs statements on whole tables. They may take any time, but wait only briefly for a lock.
func (c *Conn) execBulk(ctx context.Context, statements ...string) error {
	return c.exec(ctx, append([]string{"SELECT " + briefLocks + ", " + byPlanner}, statements...)...)
}

// copy runs target.Copy.
func (c *Conn) copy(ctx context.Context, s target.Copy) error {
	to := relationOf(s.To)
	limits, err := c.limits(ctx, to)
	if err != nil {
		return err
	}
	rows := to.uncutRows(s.From.Name.SQL(), limits)
	var statements []string
	if s.Stash != nil {
		statements = []string{"ANALYZE " + s.From.Name.SQL(), to.unstash(rows, s.Stash)}
	}
	return c.execBulk(ctx, append(statements, to.upsertFrom(rows, s.To.SameKey("t", "s"), " AND NOT "+to.sameRow("t", "s"), newValue))...)
}

// clear runs target.Clear.
func (c *Conn) clear(ctx context.Context, s target.Clear) error {
	var statements []string
	r := relationOf(s.Table)
	condition := r.own("t", true)
	if s.Except != nil {
		statements = append(statements, "ANALYZE "+s.Except.Name.SQL()) // it was just filled, and the planner may take it for empty
		condition += " AND NOT " + s.Except.HasKeyOf("t")
	}
	switch {
	case s.Ledger == nil:
	case r.keyless():
		condition += " AND " + r.isListedCopy(relationOf(s.Ledger))
	default:
		condition += " AND " + s.Ledger.HasKeyOf("t")
	}
	action := "DELETE FROM " + r.name.SQL() + " t"
	if s.Table.SoftDeletes() {
		action = "UPDATE " + r.name.SQL() + " t SET " + r.assignments(r.noted(true, "now()"))
	}
	return c.execBulk(ctx, append(statements, action+" WHERE "+condition)...)
}

// isListedCopy returns a condition on the alias t that holds for as many copies of each keyless row as the ledger has.
// It numbers the copies on both sides, and pairs them by number.
func (r *relation) isListedCopy(ledger *relation) string {
	numbered := "(SELECT tableoid, ctid, " + list(ledger.columns, "%s") + `, row_number() OVER (PARTITION BY ` + r.identity("") + `) AS "copy " FROM `
	return "(t.tableoid, t.ctid) IN (SELECT a.tableoid, a.ctid FROM " + numbered + r.name.SQL() + ") a JOIN " + numbered + ledger.name.SQL() +
		`) b ON a."copy " = b."copy " AND ` + r.identity("a.") + " = " + r.identity("b.") + ")"
}

// identity returns an expression that only the copies of a row share: its hash, and the converted columns, which that leaves out.
func (r *relation) identity(prefix string) string {
	parts := r.rowHash(prefix)
	for _, c := range r.columns {
		if c.converted {
			parts += ", " + c.compared(prefix)
		}
	}
	return "ROW(" + parts + `)::text COLLATE "C"`
}

// assign runs target.Assign.
func (c *Conn) assign(ctx context.Context, s target.Assign) error {
	r, values := relationOf(s.Table), map[string]string{}
	for _, a := range s.Set {
		to := columnOf(a.Column)
		if a.From != nil {
			values[to.name] = cast("t."+quote(a.From.Name), columnOf(*a.From).typ, to.typ)
			continue
		}
		of := columnOf(a.Of)
		value, err := c.literal(ctx, of, a.Value)
		if err != nil {
			return err
		}
		values[to.name] = cast("("+uncut(value, of.typ)+")::"+of.typ, of.typ, to.typ)
	}
	if err := c.uncutValues(ctx, r, values); err != nil {
		return err
	}
	return c.execBulk(ctx, "UPDATE "+r.name.SQL()+" t SET "+r.assignments(values)+" WHERE "+r.own("t", false))
}
