package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// patiently lets the connection stay silent, until the result is called.
func (c *Conn) patiently() func() {
	former := c.db.SetPatience(noTimeout)
	return func() { c.db.SetPatience(former) }
}

// Change implements target.Database.
func (c *Conn) Change(ctx context.Context, step target.Step) error {
	defer c.patiently()()
	table, isDDL := subject(step)
	switch step.(type) {
	case target.Alter:
		defer c.use(table.SQL()) // a table remembers only its last, so the next must commit this one's record
	case target.Create, target.Convert:
		if c.held {
			c.rebuilt = append(c.rebuilt, table)
		}
	}
	if !isDDL || !c.midway() {
		c.use(table.SQL())
		return c.change(ctx, step)
	}
	if !c.uses(table) {
		return c.aside(ctx, func(other *Conn) error { return other.Change(ctx, step) })
	}
	switch step.(type) {
	case target.Truncate:
		step = target.Truncate{Name: table, Gently: true}
	case target.Drop:
		c.unwanted = append(c.unwanted, table)
		return nil
	}
	return c.change(ctx, step)
}

// subject returns the table that a step changes, and whether it may do so by DDL.
func subject(step target.Step) (table target.Name, isDDL bool) {
	switch s := step.(type) {
	case target.Create:
		return s.Name, true
	case target.Drop:
		return s.Name, true
	case target.Truncate:
		return s.Name, !s.Gently
	case target.Alter:
		return s.To.Name, true
	case target.Convert:
		return s.To.Name, true
	case target.Clear:
		return s.Table.Name, false
	case target.Copy:
		return s.To.Name, false
	case target.Assign:
		return s.Table.Name, false
	}
	return table, false
}

func (c *Conn) change(ctx context.Context, step target.Step) error {
	switch s := step.(type) {
	case target.Create:
		return c.create(ctx, relationOf(s.Relation))
	case target.Drop:
		return c.ddl(ctx, "DROP TABLE IF EXISTS "+s.Name.SQL())
	case target.Truncate:
		if s.Gently {
			return c.exec(ctx, "DELETE FROM "+s.Name.SQL())
		}
		return c.ddl(ctx, "TRUNCATE "+s.Name.SQL())
	case target.Custom:
		c.use(s.SQL)
		if err := c.exec(ctx, append([]string{strings.TrimRight(s.SQL, "; \t\r\n") + "\n"}, c.savepoints()...)...); err != nil {
			return fmt.Errorf("custom_sql: %w", err)
		}
		return nil
	case target.Clear:
		return c.clear(ctx, relationOf(s.Table), relationOf(s.Ledger), relationOf(s.Except))
	case target.Copy:
		c.use(s.From.Name.SQL())
		to := relationOf(s.To)
		sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s %s", to.name.SQL(), list(to.columns, "%s"), list(to.columns, incoming+".%s"), s.From.Name.SQL(), incoming)
		if !to.keyless() {
			sql += to.onDuplicate(true)
		}
		return c.insert(ctx, to, sql, false)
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

func (c *Conn) create(ctx context.Context, r *relation) error {
	if at := slices.Index(c.unwanted, r.name); at >= 0 {
		c.unwanted = slices.Delete(c.unwanted, at, at+1)
		if err := c.ddl(ctx, "DROP TABLE IF EXISTS "+r.name.SQL()); err != nil {
			return err
		}
	}
	if exists, err := c.exists(ctx, r.name); err != nil || exists {
		return err
	}
	if err := c.learnDialect(ctx); err != nil {
		return err
	}
	return c.createIn(ctx, r.name.Schema, r.create(c.dialect))
}

// clear runs target.Clear. A Convert may follow and commit it, so on a second run the table may lack some of r's columns.
func (c *Conn) clear(ctx context.Context, r, ledger, except *relation) error {
	condition := r.own(true)
	if except != nil {
		condition += " AND NOT EXISTS (SELECT 1 FROM " + except.name.SQL() + " s WHERE " + except.sameKey("s", "t") + ")"
	}
	if ledger != nil {
		c.use(ledger.name.SQL())
		if listed, err := c.hasRows(ctx, ledger.name); err != nil || !listed {
			return err
		}
		if r.keyless() {
			return c.clearCopies(ctx, r, ledger)
		}
		condition += " AND EXISTS (SELECT 1 FROM " + ledger.name.SQL() + " l WHERE " + ledger.sameKey("l", "t") + ")"
	}
	if r.of.Role(target.Deleted) == nil {
		return c.exec(ctx, "DELETE t FROM "+r.name.SQL()+" t WHERE "+condition)
	}
	actual, err := c.describe(ctx, r.name)
	if err != nil {
		return err
	}
	marks := noted(those(r.columns, func(c column) bool { return actual.find(c.name) != nil }), true, time.Now().UnixMicro())
	return c.exec(ctx, "UPDATE "+r.name.SQL()+" t SET "+strings.Join(marks, ", ")+" WHERE "+condition)
}

// clearCopies removes as many copies of each keyless row as the ledger has.
func (c *Conn) clearCopies(ctx context.Context, r, ledger *relation) error {
	if err := c.ensureDigest(ctx, r.name, r.rows); err != nil {
		return err
	}
	beside := join(r.rows.beside, "", func(c *column) string { return ", " + quote(c.name) })
	groups, err := c.query(ctx, "SELECT COUNT(*), HEX("+r.rows.over("")+") AS "+incoming+beside+" FROM "+ledger.name.SQL()+" GROUP BY "+incoming+beside)
	removal := new(statement).reset(frame{separator: ";"}, c.maxStatement, func(sql string) error { return c.exec(ctx, sql) })
	for i := 0; i < len(groups) && err == nil; i++ {
		group := groups[i]
		err = removal.add(r.removeCopies(r.rows.has("t", "x'"+group[1]+"'", func(c *column) string {
			if value := group[2+slices.IndexFunc(r.rows.beside, func(b column) bool { return b.name == c.name })]; value != "" {
				return text(value)
			}
			return "NULL"
		}), int64(number(group[0]))), 0)
	}
	if err != nil {
		return err
	}
	return removal.flush()
}

// assign runs target.Assign. In an UPDATE, an assignment sees those before it, so columns that trade
// values take them from a copy. There, keyless rows with the same former values get the same new ones.
func (c *Conn) assign(ctx context.Context, s target.Assign) error {
	r := relationOf(s.Table)
	isOrigin := func(name string) bool {
		return slices.ContainsFunc(s.Set, func(a target.Assignment) bool { return a.From != nil && a.From.Name == name })
	}
	tables, former := r.name.SQL()+" t", "t"
	if slices.ContainsFunc(s.Set, func(a target.Assignment) bool { return a.From != nil && isOrigin(a.Column.Name) }) {
		copied, same := those(r.columns, func(c column) bool { return c.key || isOrigin(c.name) }), r.sameKey("t", "s")
		if r.keyless() {
			same = identical(copied, "t", "s")
		}
		tables, former = fmt.Sprintf("/*+ NO_MERGE(s) */ %s JOIN (SELECT %s FROM %[1]s WHERE %[3]s) s ON %s", tables, list(copied, "%s"), r.own(false), same), "s"
	}
	var moves, fills []string
	for _, a := range s.Set {
		if to := "t." + quote(a.Column.Name) + " = "; a.From != nil {
			moves = append(moves, to+former+"."+quote(a.From.Name))
		} else {
			of := columnOf(a.Of)
			fills = append(fills, to+of.literal(a.Value))
		}
	}
	return c.exec(ctx, "UPDATE "+tables+" SET "+strings.Join(append(moves, fills...), ", ")+" WHERE "+r.own(false))
}
