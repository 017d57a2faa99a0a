package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// maxCascadeDepth is above MySQL's own limit of 15.
const maxCascadeDepth = 32

// cascader repeats foreign-key actions on the target's rows.
type cascader struct {
	*Conn
	links  []control.Link
	tables map[string]*Table
}

func (c *Conn) cascade(ctx context.Context, cascade *control.Cascade, tables []*Table) error {
	k := cascader{c, cascade.Links, map[string]*Table{}}
	for _, t := range tables {
		k.tables[t.Topic] = t
	}
	if err := c.exec(ctx, "SELECT "+byIndex); err != nil {
		return err
	}
	for _, step := range cascade.Steps {
		link := &cascade.Links[step.Link]
		columns := k.columns(link.Child, link.Columns)
		var keys [][]byte
		for _, rows := range [][]schema.Row{step.Old, step.New} {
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
		if err := k.follow(ctx, link, keys, 0); err != nil {
			return err
		}
	}
	return nil
}

// columns returns some columns of a table, indexed as in a row of their own.
func (k *cascader) columns(topic string, indexes []int) []column {
	columns := make([]column, len(indexes))
	for i, index := range indexes {
		columns[i] = columnOf(k.tables[topic].Shape, index)
		columns[i].index = i
	}
	return columns
}

// action is one link's action on one set of parent keys, as parts of SQL over the child t and the keys s.
type action struct {
	source, matches, index string
	// assigned gives the new value of each column that changes, by name. It is nil for a delete.
	assigned map[string]string
}

func (k *cascader) action(link *control.Link, deleted bool) action {
	var a action
	var matches, index []string
	columns := k.columns(link.Child, link.Columns)
	keys := slices.Clone(columns)
	if !deleted {
		keys = append(keys, columns...)
	}
	for i := range keys {
		keys[i].name = fmt.Sprint("k", i)
	}
	if !deleted || link.OnDelete == schema.SetNull {
		a.assigned = map[string]string{}
	}
	for i, c := range columns {
		compared := func(name string) string {
			if link.Folded[i] {
				return `lower(` + name + ` COLLATE "C")`
			}
			return name
		}
		index = append(index, compared(quote(c.name)))
		matches = append(matches, compared("t."+quote(c.name))+" = "+compared(fmt.Sprint("s.k", i)))
		if link.Action(deleted) == schema.SetNull {
			a.assigned[c.name] = "NULL::" + c.typ
		} else if !deleted {
			a.assigned[c.name] = fmt.Sprint("s.k", len(columns)+i)
		}
	}
	a.source, a.matches, a.index = unnest(keys, 0)+" s", strings.Join(matches, " AND "), strings.Join(index, ", ")
	return a
}

// follow runs a link's action. keys holds an array per column of the old parent keys, and for an update as many of the new.
func (k *cascader) follow(ctx context.Context, link *control.Link, keys [][]byte, depth int) error {
	if depth > maxCascadeDepth {
		return errors.New("foreign-key actions go deeper than MySQL allows: resync the table")
	}
	child := k.tables[link.Child]
	a := k.action(link, len(keys) == len(link.Columns))
	rows := child.sinks[0]
	if !rows.leadsKey(a.index) {
		if err := k.ensureIndex(ctx, index{rows.name.helper("parent", a.index), rows.name, a.index}); err != nil {
			return err
		}
	}
	// The keys that the next level needs are read before the rows change.
	next := map[*control.Link][][]byte{}
	for i := range k.links {
		if l := &k.links[i]; l.Parent == link.Child && l.Action(a.assigned == nil) != schema.NoAction {
			found, err := k.nextKeys(ctx, l, rows, a, keys)
			if err != nil {
				return err
			}
			next[l] = found
		}
	}
	if _, err := k.query(ctx, a.statement(child.sinks), keys); err != nil {
		return err
	}
	for i := range k.links {
		if found := next[&k.links[i]]; len(found) > 0 && found[0] != nil {
			if err := k.follow(ctx, &k.links[i], found, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *relation) leadsKey(expressions string) bool {
	return strings.HasPrefix(list(r.key, "%s")+",", expressions+",")
}

// statement runs the action on a table and, if that has a ledger, on the rows listed there alone, and on the ledger too.
func (a action) statement(sinks []*relation) string {
	target := sinks[0]
	if len(sinks) == 1 {
		return a.on(target, "t", a.source, a.matches)
	}
	ledger := sinks[1]
	listed, onLedger := target.sameRow("l", "t"), a.on(ledger, "t", a.source, a.matches)
	if !target.keyless() {
		listed = target.sameKey("l", "t")
		onLedger = a.on(ledger, "l", a.source+", "+target.name.sql()+" t", a.matches+" AND "+listed)
	}
	return "WITH ledger AS (" + onLedger + ") " + a.on(target, "t", a.source, a.matches+" AND EXISTS (SELECT FROM "+ledger.name.sql()+" l WHERE "+listed+")")
}

func (a action) on(r *relation, alias, source, condition string) string {
	if a.assigned == nil {
		return "DELETE FROM " + r.name.sql() + " " + alias + " USING " + source + " WHERE " + condition
	}
	var assignments []string
	for _, c := range r.columns {
		if value, changes := a.assigned[c.name]; changes {
			assignments = append(assignments, quote(c.name)+" = "+value)
		}
	}
	if assignments == nil {
		return "SELECT"
	}
	return "UPDATE " + r.name.sql() + " " + alias + " SET " + strings.Join(assignments, ", ") + " FROM " + source + " WHERE " + condition
}

// nextKeys returns, as parameters for follow, the keys of next's parent that an action removes or changes.
func (k *cascader) nextKeys(ctx context.Context, next *control.Link, r *relation, a action, keys [][]byte) ([][]byte, error) {
	var old, updated []string
	for _, c := range k.columns(next.Parent, next.ParentColumns) {
		old = append(old, "t."+quote(c.name)+"::"+c.wire.name)
		if a.assigned != nil {
			updated = append(updated, cmp.Or(a.assigned[c.name], "t."+quote(c.name))+"::"+c.wire.name)
		}
	}
	condition := a.matches
	if a.assigned != nil {
		condition += " AND ROW(" + strings.Join(old, ", ") + ") IS DISTINCT FROM ROW(" + strings.Join(updated, ", ") + ")"
	}
	return k.query(ctx, "SELECT array_agg("+strings.Join(append(old, updated...), "), array_agg(")+") FROM "+r.name.sql()+" t, "+a.source+" WHERE "+condition, keys)
}

// query runs a statement with binary parameters, and returns its first row, in binary too.
func (k *cascader) query(ctx context.Context, sql string, parameters [][]byte) ([][]byte, error) {
	result := k.db.PgConn().ExecParams(ctx, sql, parameters, nil, binaryFormat, binaryFormat).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return nil, classify(result.Err)
	}
	return result.Rows[0], nil
}
