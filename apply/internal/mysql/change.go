package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// Change implements target.Database.
func (c *Conn) Change(ctx context.Context, step target.Step) error {
	defer c.patiently()()
	if c.held {
		return c.changeHeld(ctx, step)
	}
	return c.change(ctx, step)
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
		// The line break ends a comment, and the user's DDL may end the savepoints.
		return c.exec(ctx, append([]string{strings.TrimRight(s.SQL, "; \t\r\n") + "\n"}, c.savepoints()...)...)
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

// create runs target.Create. A Drop of the same name that was put off comes first.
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

// copy runs target.Copy.
func (c *Conn) copy(ctx context.Context, s target.Copy) error {
	c.use(s.From.Name.SQL())
	to := relationOf(s.To)
	if s.Stash != nil {
		c.use(s.Stash.Into.SQL())
		if err := c.insert(ctx, to, to.unstash(s.From.Name, s.Stash), 0); err != nil {
			return err
		}
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s %s", to.name.SQL(), list(to.columns, "%s"), list(to.columns, incoming+".%s"), s.From.Name.SQL(), incoming)
	if !to.keyless() {
		sql += to.onDuplicate(true)
	}
	return c.insert(ctx, to, sql, 0)
}

// clear runs target.Clear. A Convert may follow and commit it, so on a second run the table may lack some columns.
func (c *Conn) clear(ctx context.Context, s target.Clear) error {
	r := relationOf(s.Table)
	condition := r.own(true)
	if s.Except != nil {
		condition += " AND NOT " + s.Except.HasKeyOf("t")
	}
	if s.Ledger != nil {
		c.use(s.Ledger.Name.SQL())
		if listed, err := c.hasRows(ctx, s.Ledger.Name); err != nil || !listed {
			return err
		}
		if r.keyless() {
			return c.clearCopies(ctx, r, s.Ledger.Name)
		}
		condition += " AND " + s.Ledger.HasKeyOf("t")
	}
	if !s.Table.SoftDeletes() {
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
func (c *Conn) clearCopies(ctx context.Context, r *relation, ledger target.Name) error {
	if err := c.ensureDigest(ctx, r.name, r.rows); err != nil {
		return err
	}
	beside := join(r.rows.beside, "", func(c *column) string { return ", " + quote(c.name) })
	groups, err := c.query(ctx, "SELECT COUNT(*), HEX("+r.rows.over("")+") AS "+incoming+beside+" FROM "+ledger.SQL()+" GROUP BY "+incoming+beside)
	if err != nil {
		return err
	}
	removal := new(statement).reset(statementList, c.maxStatement, func(sql string) error { return c.exec(ctx, sql) })
	for _, group := range groups {
		copies, sum, timestamps := int64(number(group[0])), "x'"+group[1]+"'", group[2:]
		condition := r.rows.has("t", sum, func(c *column) string {
			if value := timestamps[indexOf(r.rows.beside, c.name)]; value != "" {
				return stringLiteral(value)
			}
			return "NULL"
		})
		if err := removal.add(r.removeCopies(condition, copies), 0); err != nil {
			return err
		}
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
		copied, same := those(r.columns, func(c column) bool { return c.key || isOrigin(c.name) }), r.of.SameKey("t", "s")
		if r.keyless() {
			same = identical(copied, "t", "s")
		}
		tables, former = fmt.Sprintf("/*+ NO_MERGE(s) */ %s JOIN (SELECT %s FROM %[1]s WHERE %[3]s) s ON %s", tables, list(copied, "%s"), r.own(false), same), "s"
	}
	actual, err := c.describe(ctx, r.name)
	if err != nil {
		return err
	}
	var moves, fills []string
	var stored []storing
	for _, a := range s.Set {
		var value string
		if to := "t." + quote(a.Column.Name) + " = "; a.From != nil {
			value = quote(a.From.Name)
			moves = append(moves, to+former+"."+value)
		} else {
			of := columnOf(a.Of)
			value = of.literal(a.Value)
			fills = append(fills, to+value)
		}
		if had := actual.find(a.Column.Name); had != nil {
			stored = append(stored, storing{had.name, had.typ, value})
		}
	}
	if err := c.checkLengths(ctx, r.name, r.own(false), stored); err != nil {
		return err
	}
	return c.exec(ctx, "UPDATE "+tables+" SET "+strings.Join(append(moves, fills...), ", ")+" WHERE "+r.own(false))
}
