package postgres

import (
	"context"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// stash runs target.Stash. Its lock keeps the user from changing a value that is already copied.
func (c *Conn) stash(ctx context.Context, s target.Stash) error {
	r, a := relationOf(s.Table), alteration{table: s.Table.Name}
	for _, column := range s.Aside {
		a.rename(column.From, column.To)
	}
	condition := r.own("t", true)
	if s.Ledger != nil {
		condition += " AND " + s.Ledger.HasKeyOf("t")
	}
	return c.execBulk(ctx, append(a.before, "LOCK TABLE "+r.name.SQL()+" IN EXCLUSIVE MODE",
		"CREATE TABLE "+s.Into.SQL()+" AS SELECT "+s.List("")+" FROM "+r.name.SQL()+" t WHERE "+condition, "ANALYZE "+s.Into.SQL())...)
}

// unstash inserts those rows of source that the stash has too, with its values.
func (r *relation) unstash(source string, s *target.Stash) string {
	var same []string
	for i, old := range columnsOf(s.Key) {
		same = append(same, old.matched("k.", r.key[i].typ)+" = "+r.key[i].matched("s.", old.typ))
	}
	return "INSERT INTO " + r.name.SQL() + " (" + list(r.columns, "%s") + ", " + s.List("") + ") OVERRIDING SYSTEM VALUE SELECT " + list(r.columns, "s.%s") + ", " + s.List("k.") +
		" FROM " + source + " s JOIN " + s.Into.SQL() + " k ON " + strings.Join(same, " AND ") + " WHERE NOT " + r.of.HasKeyOf("s")
}

var dated = regexp.MustCompile(`^(date|timestamp)`)

// matched spells the column of an alias for comparing it with one of another type. Across kinds, that is as text.
func (c *column) matched(prefix, other string) string {
	switch value := prefix + quote(c.name); {
	case c.typ == other || numeric.MatchString(c.typ) && numeric.MatchString(other) || dated.MatchString(c.typ) && dated.MatchString(other):
		return value
	case c.typ == "bytea" && other == "uuid":
		return "encode(" + value + ", 'hex')"
	case c.typ == "bytea":
		return "encode(" + value + ", 'escape')"
	case c.typ == "uuid" || other == "uuid":
		return "lower(translate(" + value + "::text, '-{}', ''))"
	default:
		return value + "::text"
	}
}
