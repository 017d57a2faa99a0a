package postgres

import (
	"context"
	"slices"
)

// swap makes the target equal to the staged copy. The target stays the same
// table, so its views, grants and indexes stay too. Unless its columns change,
// readers are not blocked, and only the rows that differ are written.
func (c *Conn) swap(ctx context.Context, r *record) error {
	stage := r.stage()
	statements := []string{"ANALYZE " + stage.name.sql()}
	switch {
	case !sameColumns(r.Built, r.Shape):
		if err := c.rebuild(ctx, r); err != nil {
			return err
		}
	case stage.keyless():
		statements = append(statements, r.removeOwn("TRUE"))
	default:
		statements = append(statements, r.removeOwn("NOT EXISTS (SELECT FROM "+stage.name.sql()+" s WHERE "+stage.sameKey("s", "t")+")"))
	}
	if r.Built = r.Shape; r.Shared {
		statements = append(statements, "TRUNCATE "+r.ledger().name.sql())
	}
	for _, sink := range r.relations() {
		statements = append(statements, sink.upsertFrom(stage.name.sql(), true))
	}
	return c.exec(ctx, append(statements, stage.drop())...)
}

// removeOwn deletes the rows t of the target that apply wrote and that meet a condition. A keyless table loses them all.
func (r *record) removeOwn(condition string) string {
	target, ledger := r.target(), r.ledger()
	switch {
	case !r.Shared:
	case target.keyless():
		names := list(ledger.columns, "%s")
		numbered := "(SELECT tableoid, ctid, " + names + `, row_number() OVER (PARTITION BY ` + target.rowHash("") + `) AS "Copy" FROM `
		condition = "(t.tableoid, t.ctid) IN (SELECT a.tableoid, a.ctid FROM " + numbered + target.name.sql() + ") a JOIN " + numbered + ledger.name.sql() +
			`) b ON a."Copy" = b."Copy" AND ` + target.rowHash("a.") + " = " + target.rowHash("b.") + ")"
	default:
		condition += " AND EXISTS (SELECT FROM " + ledger.name.sql() + " l WHERE " + ledger.sameKey("l", "t") + ")"
	}
	return "DELETE FROM " + target.name.sql() + " t WHERE " + condition
}

// rebuild removes the rows that apply wrote, and gives the target the layout's columns and key. Columns are matched by name.
func (c *Conn) rebuild(ctx context.Context, r *record) error {
	from := r.target()
	indexes, err := c.dropOwnIndexes(ctx, r.Target)
	if err != nil {
		return err
	}
	a := &alteration{table: r.Target, statements: append([]string{"TRUNCATE " + r.Target.sql()}, indexes...)}
	if r.Shared {
		a.statements[0] = r.removeOwn("TRUE")
	}
	r.Built = r.Shape
	to := r.target()
	if list(from.key, "%s") != list(to.key, "%s") {
		dropKey, err := c.dropPrimaryKey(ctx, r.Target)
		if err != nil {
			return err
		}
		if a.statements = append(a.statements, dropKey...); !to.keyless() {
			a.clauses = append(a.clauses, "ADD PRIMARY KEY ("+list(to.key, "%s")+")")
		}
	}
	named := func(columns []column, name string) int {
		return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
	}
	for _, old := range from.columns {
		if named(to.columns, old.name) < 0 {
			a.remove(old, c.OnDDL == KeepData)
		}
	}
	taken, err := c.columnTypes(ctx, r.Target)
	if err != nil {
		return err
	}
	for _, now := range to.columns {
		// The rows of others, if there are any, are converted and need not have every value.
		using, at := "NULL", named(from.columns, now.name)
		if r.Shared {
			using, now.required = quote(now.name)+"::text::"+now.typ, now.key || now.required && at >= 0 && from.columns[at].required
		}
		if at >= 0 {
			a.modify(from.columns[at], now, using)
		} else if typ, exists := taken[now.name]; exists {
			a.modify(column{typ: typ}, now, using)
		} else {
			a.clauses = append(a.clauses, "ADD COLUMN "+now.definition())
		}
	}
	statements := a.all()
	if r.Shared {
		statements = append(statements, r.ledger().drop(), r.ledger().create())
	}
	return c.exec(ctx, statements...)
}
