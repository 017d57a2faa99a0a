package mysql

import (
	"context"
	"fmt"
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
	if err := c.ddl(ctx, "CREATE TABLE IF NOT EXISTS "+s.Into.SQL()+" LIKE "+r.name.SQL()); err != nil {
		return err
	}
	c.use(r.name.SQL())
	return c.exec(ctx, "REPLACE INTO "+s.Into.SQL()+" ("+s.List("")+") SELECT "+s.List("")+rows)
}

// unstash inserts those rows of a table that the stash has too, with its values. A key that has another kind of type now is compared as text.
func (r *relation) unstash(from target.Name, s *target.Stash) string {
	isNumber := func(t sqlType) bool { return t.whole() || t.is("decimal") }
	var same []string
	for i, old := range columnsOf(s.Table.Key) {
		format := "CAST(k.%[1]s AS BINARY) = CAST(%[2]s.%[1]s AS BINARY)"
		if was, is := old.typ, r.key[i].typ; was.base == is.base || isNumber(was) && isNumber(is) || was.textual() && is.textual() {
			format = "k.%[1]s = %[2]s.%[1]s"
		}
		same = append(same, fmt.Sprintf(format, quote(old.name), incoming))
	}
	return "INSERT INTO " + r.name.SQL() + " (" + list(r.columns, "%s") + ", " + s.List("") + ") SELECT " + list(r.columns, incoming+".%s") + ", " + s.List("k.") +
		" FROM " + from.SQL() + " " + incoming + " JOIN " + s.Into.SQL() + " k ON " + strings.Join(same, " AND ") + " WHERE NOT " + r.of.HasKeyOf(incoming)
}
