package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// cascade repeats a foreign-key action on the target's rows.
func (c *Conn) cascade(ctx context.Context, s target.Follow) error {
	columns := columnsOf(s.Columns)
	var keys [][]byte
	for _, rows := range [][]schema.Row{s.Old, s.New} {
		if len(rows) == 0 {
			continue
		}
		var set arrays
		set.reset(columns)
		for _, row := range rows {
			set.add(new(encoder), columns, row)
		}
		keys = append(keys, set.parameters()...)
	}
	if err := c.exec(ctx, "SELECT set_config('statement_timeout', '0', true), "+byIndex); err != nil {
		return err
	}
	return c.follow(ctx, s.Action, keys, fmt.Sprintf("timestamptz 'epoch' + interval '%d microseconds'", s.CommitMicros), 0)
}

// action is a target.Action on one set of parent keys, as parts of SQL over the child t and the keys s.
type action struct {
	// source is s, matches the condition that joins it with t, and index lists the expressions that this looks up.
	source, matches, index string
	// assigned gives the new value of each column that changes, by name. It is nil for a delete.
	assigned map[string]string
}

// actionOf spells an action. at is the time of the change, in SQL.
func actionOf(of *target.Action, child *relation, at string) action {
	var a action
	var index []string
	columns := columnsOf(of.Columns)
	keys := slices.Clone(columns)
	if !of.Deleted {
		keys = append(keys, columns...)
	}
	for i := range keys {
		keys[i].name = fmt.Sprint("k", i)
	}
	if !of.Erases() {
		a.assigned = child.noted(of.Removes(), at)
	}
	a.matches = child.own("t", true)
	for i, c := range columns {
		compared := func(name string) string {
			if of.Folded[i] {
				return `lower(` + name + ` COLLATE "C")`
			}
			return name
		}
		index = append(index, compared(quote(c.name)))
		a.matches += " AND " + indexed(i, compared("t."+quote(c.name)), compared(fmt.Sprint("s.k", i)))
		if of.SetNull {
			a.assigned[c.name] = "NULL::" + c.typ
		} else if !of.Deleted {
			a.assigned[c.name] = fmt.Sprint("s.k", len(columns)+i)
		}
	}
	a.source, a.index = unnest(keys)+" s", strings.Join(index, ", ")
	return a
}

// follow runs an action. keys holds an array per column of the old parent keys, and for an update as many of the new.
func (c *Conn) follow(ctx context.Context, of *target.Action, keys [][]byte, at string, depth int) error {
	if err := target.CheckDepth(depth); err != nil {
		return err
	}
	child := compiled(of.Sinks[0])
	a := actionOf(of, child, at)
	if err := c.uncutValues(ctx, child, a.assigned); err != nil {
		return err
	}
	if !child.leadsKey(a.index) {
		if err := c.ensureIndex(ctx, index{name: child.name.Helper("parent", a.index), table: child.name, expressions: a.index}); err != nil {
			return err
		}
	}
	// The keys that the next level needs are read before the rows change.
	found := make([][][]byte, len(of.Next))
	for i, next := range of.Next {
		var err error
		if found[i], err = c.binaryQuery(ctx, a.nextKeys(next, child), keys); err != nil {
			return err
		}
	}
	if _, err := c.binaryQuery(ctx, a.statement(of.Sinks), keys); err != nil {
		return err
	}
	for i, next := range of.Next {
		if found[i][0] != nil { // array_agg gives NULL for no rows
			if err := c.follow(ctx, next.Action, found[i], at, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// leadsKey reports whether the primary key begins with some expressions, and so serves as their index.
func (r *relation) leadsKey(expressions string) bool {
	return strings.HasPrefix(list(r.key, "%s")+",", expressions+",")
}

// statement runs the action on a table and, if that has a ledger, on the rows listed there alone, and on the ledger too.
func (a action) statement(sinks []target.Sink) string {
	table := compiled(sinks[0])
	if len(sinks) == 1 {
		return a.on(table, "t", a.source, a.matches)
	}
	ledger := compiled(sinks[1])
	listed, onLedger := table.sameRow("l", "t"), a.on(ledger, "t", a.source, a.matches)
	if !table.keyless() {
		listed = table.of.SameKey("l", "t")
		onLedger = a.on(ledger, "l", a.source+", "+table.name.SQL()+" t", a.matches+" AND "+listed)
	}
	return "WITH ledger AS (" + onLedger + ") " + a.on(table, "t", a.source, a.matches+" AND EXISTS (SELECT FROM "+ledger.name.SQL()+" l WHERE "+listed+")")
}

// on returns the action's statement for one relation.
func (a action) on(r *relation, alias, source, condition string) string {
	if a.assigned == nil {
		return "DELETE FROM " + r.name.SQL() + " " + alias + " USING " + source + " WHERE " + condition
	}
	if assignments := r.assignments(a.assigned); assignments != "" {
		return "UPDATE " + r.name.SQL() + " " + alias + " SET " + assignments + " FROM " + source + " WHERE " + condition
	}
	return "SELECT" // a ledger has none of the columns that change
}

// nextKeys selects, as parameters for follow, the parent keys of a consequence that the action removes or changes.
func (a action) nextKeys(next target.Consequence, r *relation) string {
	var old, updated []string
	for _, c := range columnsOf(next.Keys) {
		old = append(old, "t."+quote(c.name)+"::"+c.wire.name)
		if !next.Deleted {
			updated = append(updated, cmp.Or(a.assigned[c.name], "t."+quote(c.name))+"::"+c.wire.name)
		}
	}
	condition := a.matches
	if !next.Deleted {
		condition += " AND ROW(" + strings.Join(old, ", ") + ") IS DISTINCT FROM ROW(" + strings.Join(updated, ", ") + ")"
	}
	return "SELECT array_agg(" + strings.Join(append(old, updated...), "), array_agg(") + ") FROM " + r.name.SQL() + " t, " + a.source + " WHERE " + condition
}

// binaryQuery runs a statement with binary parameters, and returns its first row, in binary too.
func (c *Conn) binaryQuery(ctx context.Context, sql string, parameters [][]byte) ([][]byte, error) {
	result := c.db.PgConn().ExecParams(ctx, sql, parameters, nil, binaryFormat, binaryFormat).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return nil, Classify(result.Err)
	}
	return result.Rows[0], nil
}
