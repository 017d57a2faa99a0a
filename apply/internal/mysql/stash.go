package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// stash runs target.Stash. On a second run the rows may be gone and the table converted, so without rows it does nothing.
func (c *Conn) stash(ctx context.Context, s target.Stash) error {
	r := relationOf(s.Table)
	deleted := s.Table.Role(target.Deleted)
	rows := " FROM " + r.name.SQL() + " t WHERE " + r.own(deleted != nil && slices.Contains(s.Columns, deleted.Name))
	if s.Ledger != nil {
		c.use(s.Ledger.Name.SQL())
		rows += " AND " + s.Ledger.HasKeyOf("t")
	}
	if found, err := c.query(ctx, "SELECT 1"+rows+" LIMIT 1"); err != nil || len(found) == 0 {
		return err
	}
	a, err := c.alteration(ctx, r.name)
	if err != nil {
		return err
	}
	for _, column := range s.Aside {
		a.add("RENAME COLUMN", quote(column.From), "TO", quote(column.To))
	}
	if err := c.alterTable(ctx, a); err != nil {
		return err
	}
	for _, sql := range []string{"DROP TABLE IF EXISTS " + s.Into.SQL(), "CREATE TABLE " + s.Into.SQL() + " LIKE " + r.name.SQL()} {
		if err := c.ddl(ctx, sql); err != nil {
			return err
		}
	}
	c.use(r.name.SQL())
	return c.exec(ctx, "INSERT INTO "+s.Into.SQL()+" ("+s.List("")+") SELECT "+s.List("")+rows)
}

// unstash inserts those rows of a table that the stash has too, with its values.
func (r *relation) unstash(from target.Name, s *target.Stash) string {
	var same []string
	for i, old := range columnsOf(s.Key) {
		same = append(same, old.matched("k.", r.key[i].typ)+" = "+r.key[i].matched(incoming+".", old.typ))
	}
	return "INSERT INTO " + r.name.SQL() + " (" + list(r.columns, "%s") + ", " + s.List("") + ") SELECT " + list(r.columns, incoming+".%s") + ", " + s.List("k.") +
		" FROM " + from.SQL() + " " + incoming + " JOIN " + s.Into.SQL() + " k ON " + strings.Join(same, " AND ") + " WHERE NOT " + r.of.HasKeyOf(incoming)
}

// matched spells the column of an alias for comparing it with one of another type. Across kinds, that is as text without a collation.
func (c *column) matched(prefix string, other sqlType) string {
	both := func(is func(sqlType) bool) bool { return is(c.typ) && is(other) }
	switch value := prefix + quote(c.name); {
	case c.typ.labelled():
		return c.canonical(value)
	case c.typ.base == other.base || both(sqlType.textual) ||
		both(func(t sqlType) bool { return t.whole() || t.is("decimal") }) ||
		both(func(t sqlType) bool { return t.is("date", "datetime", "timestamp") }):
		return value
	default:
		return "CAST(" + value + " AS BINARY)"
	}
}
