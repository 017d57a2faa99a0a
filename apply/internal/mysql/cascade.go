package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// cascade repeats a foreign-key action on the target's rows.
func (c *Conn) cascade(ctx context.Context, s target.Follow) error {
	a, err := c.prepareAction(ctx, s.Action, map[*target.Action]*action{}, s.CommitMicros)
	if err != nil {
		return err
	}
	c.wrote = true
	if a.Deleted {
		return c.follow(ctx, a, s.Old, nil, 0)
	}
	for i := range s.Old { // the pairs share no key, so their order does not matter
		if err := c.follow(ctx, a, s.Old[i:i+1], s.New[i], 0); err != nil {
			return err
		}
	}
	return nil
}

// action is a target.Action over the child t and, if that has one, its ledger l.
type action struct {
	*target.Action
	table, ledger *relation
	// columns are those that refer to the parent.
	columns []column
	// folding is set if the columns' own collations cannot do the matching.
	folding *digest
	// next are those of Next, and micros is when the source committed.
	next   []*action
	micros int64
}

// prepareAction adds the indexes that an action and its consequences need. known has those that are prepared, since they can form a cycle.
func (c *Conn) prepareAction(ctx context.Context, of *target.Action, known map[*target.Action]*action, micros int64) (*action, error) {
	if a := known[of]; a != nil {
		return a, nil
	}
	a := actionOf(of, micros)
	known[of] = a
	for _, sink := range of.Sinks {
		r := compiled(sink)
		if err := c.indexForAction(ctx, a, r); err != nil {
			return nil, err
		}
		c.use(r.name.SQL())
	}
	for _, consequence := range of.Next {
		next, err := c.prepareAction(ctx, consequence.Action, known, micros)
		if err != nil {
			return nil, err
		}
		a.next = append(a.next, next)
	}
	return a, nil
}

func actionOf(of *target.Action, micros int64) *action {
	a := &action{Action: of, table: compiled(of.Sinks[0]), columns: columnsOf(of.Columns), micros: micros}
	if len(of.Sinks) > 1 {
		a.ledger = compiled(of.Sinks[1])
	}
	// Only a key's collation is known to tell any two texts apart.
	if slices.Contains(of.Folded, true) || slices.ContainsFunc(a.columns, func(c column) bool { return c.typ.textual() && !c.key }) {
		folded := map[string]bool{}
		for i, c := range a.columns {
			folded[c.name] = of.Folded[i]
		}
		a.folding = new(digestOf("parent", a.columns, folded))
	}
	return a
}

// indexForAction adds the indexes that an action needs on its table or on its ledger.
func (c *Conn) indexForAction(ctx context.Context, a *action, r *relation) error {
	if r == a.ledger {
		if !r.keyless() {
			return nil // it is reached from the table, by its key
		}
		if err := c.ensureDigest(ctx, r.name, r.rows); err != nil {
			return err
		}
	}
	if a.folding != nil {
		return c.ensureDigest(ctx, r.name, *a.folding)
	}
	parts, _ := fitted(a.columns)
	name := target.Name{}.Helper("parent", parts).Table
	return c.ensureIndex(ctx, r.name, name, []string{"INDEX " + quote(name) + " (" + parts + ")"}, a.columns)
}

// follow runs an action for parent keys that were deleted, or else that all became updated.
func (c *Conn) follow(ctx context.Context, a *action, keys []schema.Row, updated schema.Row, depth int) error {
	if err := target.CheckDepth(depth); err != nil {
		return err
	}
	f := matching(a.columns)
	if a.folding != nil {
		f = anyOf
	}
	// The condition goes into several statements of one round trip.
	some := new(statement).reset(f, c.maxStatement/4, func(matches string) error { return c.act(ctx, a, matches, updated, depth) })
	for _, key := range keys {
		item := appendKey(nil, a.columns, key)
		if a.folding != nil {
			item = []byte(a.folding.finds("t", func(c *column) string { return c.literal(key[c.index]) }))
		}
		if err := some.add(item, 0); err != nil {
			return err
		}
	}
	return some.flush()
}

// act runs an action on the rows that meet a condition, and then its consequences.
func (c *Conn) act(ctx context.Context, a *action, matches string, updated schema.Row, depth int) error {
	tables, condition := a.table.name.SQL()+" t", matches+" AND "+a.table.own(true)
	switch {
	case a.ledger == nil:
	case a.ledger.keyless():
		condition += " AND EXISTS (SELECT 1 FROM " + a.ledger.name.SQL() + " l WHERE " + a.ledger.rows.finds("l", func(c *column) string { return "t." + quote(c.name) }) + ")"
	default:
		tables += " JOIN " + a.ledger.name.SQL() + " l ON " + a.table.of.SameKey("l", "t")
	}
	// The keys that the next level needs are read before the rows change.
	found := make([][]schema.Row, len(a.Next))
	for i, next := range a.Next {
		var err error
		if found[i], err = c.selectKeys(ctx, columnsOf(next.Keys), tables, condition); err != nil {
			return err
		}
	}
	statements := []string{a.statement(tables, condition, updated, a.ledger != nil && !a.ledger.keyless())}
	if a.ledger != nil && a.ledger.keyless() {
		statements = append(statements, a.statement(a.ledger.name.SQL()+" t", matches, updated, false))
	}
	if err := c.exec(ctx, statements...); err != nil {
		return err
	}
	for i := range a.next {
		if err := c.followNext(ctx, a, i, found[i], updated, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// followNext runs one of an action's consequences, for the keys of the rows that the action met.
func (c *Conn) followNext(ctx context.Context, a *action, i int, keys []schema.Row, updated schema.Row, depth int) error {
	if a.next[i].Deleted {
		return c.follow(ctx, a.next[i], keys, nil, depth)
	}
	for _, old := range keys {
		if now := a.changed(a.Next[i].Keys, old, updated); now != nil {
			if err := c.follow(ctx, a.next[i], []schema.Row{old}, now, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// value returns what the action writes to one of its columns.
func (a *action) value(i int, updated schema.Row) schema.Value {
	if a.SetNull {
		return schema.Value{Null: true}
	}
	return updated[i]
}

// changed returns what the action makes of some columns' values, or nil if they stay.
func (a *action) changed(columns []target.Column, old, updated schema.Row) schema.Row {
	now, differs := slices.Clone(old), false
	for i, c := range columns {
		if at := slices.IndexFunc(a.columns, func(own column) bool { return own.name == c.Name }); at >= 0 && !a.Removes() {
			now[i] = a.value(at, updated)
			differs = differs || a.columns[at].literal(now[i]) != a.columns[at].literal(old[i])
		}
	}
	if !differs {
		return nil
	}
	return now
}

// statement returns the DELETE or UPDATE. If joined is set, tables has the ledger too, which changes along.
func (a *action) statement(tables, condition string, updated schema.Row, joined bool) string {
	if a.Erases() {
		if joined {
			return "DELETE t, l FROM " + tables + " WHERE " + condition
		}
		return "DELETE " + byIndex + " FROM " + tables + " WHERE " + condition
	}
	assignments := noted(a.table.columns, a.Removes(), a.micros)
	for i := 0; i < len(a.columns) && !a.Removes(); i++ {
		assignment := quote(a.columns[i].name) + " = " + a.columns[i].literal(a.value(i, updated))
		if assignments = append(assignments, "t."+assignment); joined && a.columns[i].key {
			assignments = append(assignments, "l."+assignment)
		}
	}
	return "UPDATE " + byIndex + " " + tables + " SET " + strings.Join(assignments, ", ") + " WHERE " + condition
}

// selectKeys reads the distinct values of some columns, which are of the kinds that capture lets a cascade have. NULL refers to nothing.
func (c *Conn) selectKeys(ctx context.Context, columns []column, tables, condition string) (keys []schema.Row, err error) {
	values := join(columns, ", ", func(c *column) string {
		if c.kind == schema.KindTime {
			return "TIMESTAMPDIFF(MICROSECOND, '2000-01-01', TIMESTAMP('2000-01-01', t." + quote(c.name) + "))"
		}
		return c.canonical("t." + quote(c.name))
	})
	rows, err := c.query(ctx, "SELECT DISTINCT "+values+" FROM "+tables+" WHERE "+condition+
		join(columns, "", func(c *column) string { return " AND t." + quote(c.name) + " IS NOT NULL" }))
	for _, row := range rows {
		key := make(schema.Row, len(columns))
		for i, value := range row {
			switch key[i].Bytes = []byte(value); columns[i].kind {
			case schema.KindText, schema.KindBytes:
			case schema.KindDecimal:
				key[i].Bytes = schema.AppendDecimal(nil, key[i].Bytes)
			default:
				if key[i].Int, err = strconv.ParseInt(value, 10, 64); err != nil {
					return nil, err
				}
			}
		}
		keys = append(keys, key)
	}
	return keys, err
}
