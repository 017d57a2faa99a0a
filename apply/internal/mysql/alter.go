package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// stamp ends a table's comment, and names the last Alter that it has had.
var stamp = regexp.MustCompile(` ?\[millrace [0-9a-f]{16}\]`)

// alter runs target.Alter. Names may be swapped, so only the stamp that the same statement leaves tells whether it has run.
func (c *Conn) alter(ctx context.Context, s target.Alter) error {
	from, to := relationOf(s.From), relationOf(s.To)
	// The server may still be running the ALTER of a member that has died, on its second connection, and the stamp shows only at the end.
	if err := c.Lock(ctx, "alter "+to.name.SQL()); err != nil {
		return err
	}
	a, err := c.alteration(ctx, to.name)
	if err != nil {
		return err
	}
	_, comment, err := c.options(ctx, to.name)
	if err != nil {
		return err
	}
	fills := a.follow(s, from, to)
	own := fmt.Sprintf("[millrace %.8x]", sha256.Sum256(fmt.Append(nil, s.TopicID, " ", s.Epoch)))
	if len(a.clauses) > 0 && !strings.Contains(comment, own) {
		a.add("COMMENT", stringLiteral(strings.TrimSpace(stamp.ReplaceAllString(comment, "")+" "+own)))
		err = c.alterTable(ctx, a)
	}
	if err != nil || fills == nil {
		return err
	}
	return c.exec(ctx, "UPDATE "+to.name.SQL()+" SET "+strings.Join(fills, ", "))
}

// follow adds the clauses of an Alter, and returns the assignments that must come after it.
func (a *alteration) follow(s target.Alter, from, to *relation) (fills []string) {
	aside := func(name string) string {
		if indexOf(to.columns, name) >= 0 {
			return s.Aside(name)
		}
		return name
	}
	for _, had := range a.actual { // one that was kept after a drop, or that the user added, may hold a name that is needed
		if indexOf(from.columns, had.name) < 0 && aside(had.name) != had.name {
			a.add("RENAME COLUMN", quote(had.name), "TO", quote(aside(had.name)))
		}
	}
	for i, old := range from.columns {
		switch at := slices.Index(s.Origin, i); {
		case at < 0 && s.KeepDropped:
			a.keep(old, aside(old.name))
		case at < 0:
			a.add("DROP COLUMN", quote(old.name))
		case old.stored() != to.columns[at].stored() || old.required != to.columns[at].required:
			a.redefine(old.name, a.sparing(old, to.columns[at]))
		case old.name != to.columns[at].name:
			a.add("RENAME COLUMN", quote(old.name), "TO", quote(to.columns[at].name))
		}
	}
	for i, now := range to.columns {
		if s.Origin[i] < 0 {
			assignment, byDefault := filling(&now, s.Fill[i])
			a.add("ADD COLUMN", a.definition(&now)+byDefault, to.place(i))
			if now.converted {
				a.stored = append(a.stored, storing{now.name, now.typ, now.literal(s.Fill[i])})
			}
			if assignment != "" {
				fills = append(fills, assignment)
			}
		}
	}
	// A primary key, which is one definition, follows its columns by itself. A digest takes several, and must be made anew.
	if was, is := from.keyDefinitions(), to.keyDefinitions(); len(was)+len(is) > 2 && !slices.Equal(was, is) {
		a.rekey(to)
	}
	return fills
}

// place spells where the column with an index goes.
func (r *relation) place(i int) string {
	if i == 0 {
		return "FIRST"
	}
	return "AFTER " + quote(r.columns[i-1].name)
}

// convert runs target.Convert. It goes by the columns that the table has, so it is safe to repeat.
func (c *Conn) convert(ctx context.Context, s target.Convert) error {
	from, to := relationOf(s.From), relationOf(s.To)
	a, err := c.alteration(ctx, to.name)
	if err != nil {
		return err
	}
	for _, old := range from.columns {
		switch had := a.actual.find(old.name); {
		case had == nil || indexOf(to.columns, old.name) >= 0:
		case s.KeepDropped:
			a.keep(old, old.name)
		default:
			a.add("DROP COLUMN", quote(old.name))
		}
	}
	for i, now := range to.columns {
		var old column
		if at := indexOf(from.columns, now.name); at >= 0 {
			old = from.columns[at]
		}
		had, retyped, nullsChanged := a.actual.find(now.name), old.stored() != now.stored(), old.required != now.required
		blanked := had != nil && retyped && s.Rows == target.Blanked && !now.key && now.role != target.Deleted && !widens(old, now)
		if s.Rows != target.NoRows && !now.key && now.role != target.Deleted { // _deleted can be NOT NULL: the rows that are there get 0
			now.required = now.required && old.required && had != nil && had.required && !blanked
		}
		switch {
		case blanked:
			a.add("DROP COLUMN", quote(had.name))
			fallthrough
		case had == nil:
			a.add("ADD COLUMN", a.definition(&now), to.place(i))
		case retyped || nullsChanged && had.required != now.required:
			a.redefine(had.name, a.sparing(old, now))
		case old.name != now.name:
			a.add("RENAME COLUMN", quote(had.name), "TO", quote(now.name))
		}
	}
	if !slices.Equal(from.keyDefinitions(), to.keyDefinitions()) {
		a.rekey(to)
	}
	return c.alterTable(ctx, a)
}

// widens reports whether a column's new type is sure to hold its old values.
func widens(old, now column) bool {
	if old.source == nil || old.converted || now.converted || old.source.Type != now.source.Type || old.charset != now.charset {
		return false
	}
	was, is := old.source, now.source
	return is.Unsigned == was.Unsigned && is.Scale >= was.Scale && is.Length-int64(is.Scale) >= was.Length-int64(was.Scale) &&
		!slices.ContainsFunc(was.Labels, func(label string) bool { return !slices.Contains(is.Labels, label) })
}

// filling returns how a new column's rows get a value: by a DEFAULT clause where MySQL has one for it, and otherwise by an assignment.
// The catalog is in utf8mb3, so a default cannot have a character of four bytes.
func filling(c *column, v schema.Value) (assignment, byDefault string) {
	switch {
	case v.Null:
		return "", ""
	case c.typ.long() || c.typ.opaque() || c.typ.textual() && slices.ContainsFunc(v.Bytes, func(b byte) bool { return b >= 0xf0 }):
		return quote(c.name) + " = " + c.literal(v), ""
	}
	return "", " DEFAULT " + c.literal(v)
}
