package postgres

import (
	"context"
	"fmt"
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

// unstash inserts those rows of source that the stash has too, with its values. A key that has another kind of type now is compared as text.
func (r *relation) unstash(source string, s *target.Stash) string {
	var same []string
	for i, old := range columnsOf(s.Table.Key) {
		format := "k.%[1]s::text = s.%[1]s::text"
		if now := r.key[i]; old.typ == now.typ || numeric.MatchString(old.typ) && numeric.MatchString(now.typ) {
			format = "k.%[1]s = s.%[1]s"
		}
		same = append(same, fmt.Sprintf(format, quote(old.name)))
	}
	return "INSERT INTO " + r.name.SQL() + " (" + list(r.columns, "%s") + ", " + s.List("") + ") OVERRIDING SYSTEM VALUE SELECT " + list(r.columns, "s.%s") + ", " + s.List("k.") +
		" FROM " + source + " s JOIN " + s.Into.SQL() + " k ON " + strings.Join(same, " AND ") + " WHERE NOT " + r.of.HasKeyOf("s")
}
