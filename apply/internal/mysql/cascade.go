package mysql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// cascade repeats a foreign-key action on the target's rows.
func (c *Conn) cascade(ctx context.Context, s target.Follow) error {
	actions := map[*target.Action]*action{}
	a, err := c.prepareAction(ctx, s.Action, actions, s.CommitMicros)
	if err != nil {
		return err
	}
	c.wrote = true
	if a.Deleted {
		return c.follow(ctx, a, s.Old, nil, 0)
	}
	for i := range s.Old { // they share no key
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
	// columns are those that refer to the parent, by their place in a parent key.
	columns []column
	// folding is set if the columns' own collations cannot do the matching.
	folding *digest
	next    []*action
	micros  int64
}

// prepareAction adds the indexes that an action and its consequences need.
func (c *Conn) prepareAction(ctx context.Context, of *target.Action, known map[*target.Action]*action, micros int64) (_ *action, err error) {
	if a := known[of]; a != nil {
		return a, nil
	}
	a := &action{Action: of, table: compiled(of.Sinks[0]), columns: columnsOf(of.Columns), micros: micros}
	known[of] = a
	folded := map[string]bool{}
	for i := range a.columns {
		a.columns[i].index, folded[a.columns[i].name] = i, of.Folded[i]
	}
	if len(of.Sinks) > 1 {
		a.ledger = compiled(of.Sinks[1])
	}
	// Only a key's collation is known to tell any two texts apart.
	if slices.Contains(of.Folded, true) || slices.ContainsFunc(a.columns, func(c column) bool { return c.typ.textual() && !c.key }) {
		a.folding = new(digestOf("parent", a.columns, folded))
	}
	for _, sink := range of.Sinks {
		r := compiled(sink)
		switch parts, _ := fitted(a.columns); {
		case err != nil, r == a.ledger && !r.keyless():
		case a.folding != nil:
			err = c.ensureDigest(ctx, r.name, *a.folding)
		default:
			name := target.Name{}.Helper("parent", parts).Table
			err = c.ensureIndex(ctx, r.name, name, []string{"INDEX " + quote(name) + " (" + parts + ")"}, a.columns)
		}
		if err == nil && r == a.ledger && r.keyless() {
			err = c.ensureDigest(ctx, r.name, r.rows)
		}
		c.use(r.name.SQL())
	}
	for i := 0; i < len(of.Next) && err == nil; i++ {
		var next *action
		next, err = c.prepareAction(ctx, of.Next[i].Action, known, micros)
		a.next = append(a.next, next)
	}
	return a, err
}

// follow runs an action for parent keys that were deleted, or else that all became updated.
func (c *Conn) follow(ctx context.Context, a *action, keys []schema.Row, updated schema.Row, depth int) error {
	if depth > target.MaxCascadeDepth {
		return errors.New("foreign-key actions go deeper than MySQL allows: resync the table")
	}
	f := matching(a.columns)
	if a.folding != nil {
		f = frame{"(", " OR ", ")", alternatives}
	}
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

func (c *Conn) act(ctx context.Context, a *action, matches string, updated schema.Row, depth int) error {
	tables, condition := a.table.name.SQL()+" t", matches+" AND "+a.table.own(true)
	switch {
	case a.ledger == nil:
	case a.ledger.keyless():
		condition += " AND EXISTS (SELECT 1 FROM " + a.ledger.name.SQL() + " l WHERE " + a.ledger.rows.finds("l", func(c *column) string { return "t." + quote(c.name) }) + ")"
	default:
		tables += " JOIN " + a.ledger.name.SQL() + " l ON " + a.table.sameKey("l", "t")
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
	err := c.exec(ctx, statements...)
	for i, next := range a.next {
		if next.Deleted && err == nil {
			err = c.follow(ctx, next, found[i], nil, depth+1)
		}
		for _, old := range found[i] {
			if now := a.changed(a.Next[i].Keys, old, updated); !next.Deleted && now != nil && err == nil {
				err = c.follow(ctx, next, []schema.Row{old}, now, depth+1)
			}
		}
	}
	return err
}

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

func (a *action) statement(tables, condition string, updated schema.Row, joined bool) string {
	if a.Removes() && a.table.of.Role(target.Deleted) == nil {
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
