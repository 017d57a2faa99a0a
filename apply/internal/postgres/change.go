package postgres

import (
	"cmp"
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
	run := func(statements ...string) error {
		return c.exec(ctx, append([]string{"SELECT " + briefLocks + ", " + byPlanner}, statements...)...)
	}
	switch s := step.(type) {
	case target.Create:
		if err := checkWidth(s.Relation); err != nil {
			return err
		}
		return c.createIn(ctx, s.Name.Schema, relationOf(s.Relation).create())
	case target.Drop:
		return run("DROP TABLE IF EXISTS " + s.Name.SQL())
	case target.Truncate:
		if s.Gently {
			return run("DELETE FROM " + s.Name.SQL())
		}
		return run("TRUNCATE " + s.Name.SQL())
	case target.Custom:
		if err := run(s.SQL); err != nil {
			return fmt.Errorf("custom_sql: %w", err)
		}
		return nil
	case target.Clear:
		if s.Except != nil {
			return run("ANALYZE "+s.Except.Name.SQL(), relationOf(s.Table).clear(relationOf(s.Ledger), relationOf(s.Except)))
		}
		return run(relationOf(s.Table).clear(relationOf(s.Ledger), nil))
	case target.Copy:
		return run(relationOf(s.To).upsertFrom(s.From.Name.SQL(), true))
	case target.Alter:
		statements, err := c.alter(ctx, s)
		return cmp.Or(err, run(statements...))
	case target.Convert:
		statements, err := c.convert(ctx, s)
		return cmp.Or(err, run(statements...))
	case target.Assign:
		statement, err := c.assign(ctx, s)
		return cmp.Or(err, run(statement))
	case target.Follow:
		return c.cascade(ctx, s)
	}
	return fmt.Errorf("unknown step %T", step)
}

// clear returns the statement for target.Clear.
func (r *relation) clear(ledger, except *relation) string {
	condition := r.own("t", true)
	if except != nil {
		condition += " AND NOT EXISTS (SELECT FROM " + except.name.SQL() + " s WHERE " + except.sameKey("s", "t") + ")"
	}
	switch {
	case ledger == nil:
	case r.keyless():
		numbered := "(SELECT tableoid, ctid, " + list(ledger.columns, "%s") + `, row_number() OVER (PARTITION BY ` + r.rowHash("") + `) AS "copy " FROM `
		condition += " AND (t.tableoid, t.ctid) IN (SELECT a.tableoid, a.ctid FROM " + numbered + r.name.SQL() + ") a JOIN " + numbered + ledger.name.SQL() +
			`) b ON a."copy " = b."copy " AND ` + r.rowHash("a.") + " = " + r.rowHash("b.") + ")"
	default:
		condition += " AND EXISTS (SELECT FROM " + ledger.name.SQL() + " l WHERE " + ledger.sameKey("l", "t") + ")"
	}
	if r.of.Role(target.Deleted) != nil {
		return "UPDATE " + r.name.SQL() + " t SET " + r.assignments(r.noted(true, "now()")) + " WHERE " + condition
	}
	return "DELETE FROM " + r.name.SQL() + " t WHERE " + condition
}

func (c *Conn) assign(ctx context.Context, s target.Assign) (string, error) {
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
			return "", err
		}
		values[to.name] = cast("("+value+")::"+of.typ, of.typ, to.typ)
	}
	return "UPDATE " + r.name.SQL() + " t SET " + r.assignments(values) + " WHERE " + r.own("t", false), nil
}
