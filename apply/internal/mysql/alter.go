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

// alteration collects one ALTER TABLE, which happens whole or not at all. Its clauses all refer to the former names.
type alteration struct {
	dialect
	table   target.Name
	actual  description
	indexes []index
	clauses []string
}

func (c *Conn) alteration(ctx context.Context, table target.Name) (a *alteration, err error) {
	if err := c.learnDialect(ctx); err != nil {
		return nil, err
	}
	a = &alteration{dialect: c.dialect, table: table}
	if a.actual, err = c.describe(ctx, table); err == nil {
		a.indexes, err = c.indexes(ctx, table)
	}
	return a, err
}

func (a *alteration) add(clause ...string) { a.clauses = append(a.clauses, strings.Join(clause, " ")) }

// redefine keeps a comment that the user gave the column.
func (a *alteration) redefine(name string, now column) {
	comment := ""
	if had := a.actual.find(name); had != nil {
		comment = had.comment
	}
	a.add("CHANGE COLUMN", quote(name), a.definition(&now), "COMMENT", text(comment))
}

// sparing returns a column's new definition, no narrower and no stricter than the user has made it.
func (a *alteration) sparing(old, now column) column {
	had := a.actual.find(old.name)
	if had == nil {
		return now
	}
	now.required = now.required && (had.required || !old.required)
	switch theirs, ours := had.typ, now.typ; {
	case theirs.text == old.typ.text:
	case theirs.is("decimal") && ours.is("decimal"):
		scale := max(theirs.scale, ours.scale)
		now.typ = parseType(fmt.Sprintf("decimal(%d,%d)", min(max(theirs.size-theirs.scale, ours.size-ours.scale)+scale, 65), scale))
	case theirs.base == ours.base && theirs.size > ours.size && now.holds(theirs):
		now.typ = theirs
	case ours.whole() && theirs.is("decimal") || theirs.long() && !ours.long() && now.holds(theirs):
		now.typ = theirs
	}
	return now
}

// keep leaves a column that the source has dropped, nullable and without a default.
func (a *alteration) keep(old column, name string) {
	former := old.name
	old.name, old.required = name, false
	a.redefine(former, old)
}

// drop drops those of the table's indexes that are wanted, each with the virtual column of its name.
func (a *alteration) drop(wanted func(name string) bool) (clauses []string) {
	for _, i := range a.indexes {
		if wanted(i.name) {
			if clauses = append(clauses, "DROP INDEX "+quote(i.name)); a.actual.find(i.name) != nil {
				clauses = append(clauses, "DROP COLUMN "+quote(i.name))
			}
		}
	}
	return clauses
}

func (a *alteration) rekey(to *relation) {
	a.clauses = append(a.clauses, a.drop(func(name string) bool { return name == "PRIMARY" || name == keyDigest || name == keyPrefixes })...)
	for _, definition := range to.keyDefinitions() {
		a.add("ADD", definition)
	}
}

var lookupIndex = regexp.MustCompile("^" + helperPrefix + "(rows|parent)_[0-9a-f]{16}$")

// alterTable first drops the indexes that apply added to find rows, which come back when they are needed. Alone, that takes no rebuild.
func (c *Conn) alterTable(ctx context.Context, a *alteration) error {
	if len(a.clauses) == 0 {
		return nil
	}
	for _, clauses := range [][]string{a.drop(lookupIndex.MatchString), a.clauses} {
		if len(clauses) == 0 {
			continue
		}
		if err := c.ddl(ctx, "ALTER TABLE "+a.table.SQL()+" "+strings.Join(clauses, ", ")); err != nil {
			return err
		}
	}
	return nil
}

// stamp ends a table's comment, and names the last Alter that it has had.
var stamp = regexp.MustCompile(` ?\[millrace [0-9a-f]{16}\]`)

// alter runs target.Alter. Names may be swapped, so only the stamp that the same statement leaves tells whether it has run.
func (c *Conn) alter(ctx context.Context, s target.Alter) error {
	from, to := relationOf(s.From), relationOf(s.To)
	if err := c.Lock(ctx, "alter "+to.name.SQL()); err != nil { // the server may still be running that of a member which has died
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
	if own := fmt.Sprintf("[millrace %.8x]", sha256.Sum256(fmt.Append(nil, s.TopicID, " ", s.Epoch))); len(a.clauses) > 0 && !strings.Contains(comment, own) {
		a.add("COMMENT", text(strings.TrimSpace(stamp.ReplaceAllString(comment, "")+" "+own)))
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
		if slices.ContainsFunc(to.columns, func(c column) bool { return strings.EqualFold(c.name, name) }) {
			return target.Fit(fmt.Sprintf("%s_before_%d", name, s.Epoch))
		}
		return name
	}
	for _, had := range a.actual { // one that was kept after a drop, or that the user added, may hold a name that is needed
		if !slices.ContainsFunc(from.columns, func(c column) bool { return strings.EqualFold(c.name, had.name) }) && aside(had.name) != had.name {
			a.add("RENAME COLUMN", quote(had.name), "TO", quote(aside(had.name)))
		}
	}
	for _, old := range from.columns {
		switch at := slices.IndexFunc(to.columns, func(c column) bool { return s.Origin[c.index] == old.index }); {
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
		if s.Origin[now.index] < 0 {
			assignment, byDefault := filling(&now, s.Fill[now.index])
			if a.add("ADD COLUMN", a.definition(&now)+byDefault, to.place(i)); assignment != "" {
				fills = append(fills, assignment)
			}
		}
	}
	// A primary key follows its columns by itself.
	if was, is := from.keyDefinitions(), to.keyDefinitions(); len(was)+len(is) > 2 && !slices.Equal(was, is) {
		a.rekey(to)
	}
	return fills
}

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
	named := func(r *relation, name string) int {
		return slices.IndexFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
	}
	for _, old := range from.columns {
		switch had := a.actual.find(old.name); {
		case had == nil || named(to, old.name) >= 0:
		case s.KeepDropped:
			a.keep(old, old.name)
		default:
			a.add("DROP COLUMN", quote(old.name))
		}
	}
	for i, now := range to.columns {
		var old column
		if at := named(from, now.name); at >= 0 {
			old = from.columns[at]
		}
		had, retyped, tightened := a.actual.find(now.name), old.stored() != now.stored(), old.required != now.required
		blanked := had != nil && retyped && s.Rows == target.Blanked && !now.key && now.role != target.Deleted && !widens(old, now)
		if s.Rows != target.NoRows && !now.key && now.role != target.Deleted { // rows that are there get 0, and are alive
			now.required = now.required && old.required && had != nil && had.required && !blanked
		}
		switch {
		case blanked:
			a.add("DROP COLUMN", quote(had.name))
			fallthrough
		case had == nil:
			a.add("ADD COLUMN", a.definition(&now), to.place(i))
		case retyped || tightened && had.required != now.required:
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

// filling returns the assignment of a value, which a DEFAULT cannot give a column of this type, or else that DEFAULT.
func filling(c *column, v schema.Value) (assignment, byDefault string) {
	switch {
	case v.Null:
		return "", ""
	case c.typ.long() || c.typ.opaque() || c.typ.textual() && slices.ContainsFunc(v.Bytes, func(b byte) bool { return b >= 0xf0 }):
		return quote(c.name) + " = " + c.literal(v), ""
	}
	return "", " DEFAULT " + c.literal(v)
}
