package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// alteration collects the statements of one change of a table's columns.
type alteration struct {
	table target.Name
	// actual gives the types that the columns have before the change.
	actual map[string]string
	// clauses go into one ALTER TABLE, so that the table is rewritten once at most. before and after are statements around it.
	before, clauses, after []string
}

func (c *Conn) alteration(ctx context.Context, table target.Name) (*alteration, error) {
	actual, err := c.columnTypes(ctx, table)
	return &alteration{table: table, actual: actual}, err
}

// alterTable runs an alteration, unless it is empty. It first drops the indexes that apply added, whose expressions name columns and types.
func (c *Conn) alterTable(ctx context.Context, a *alteration) error {
	statements := a.before
	if len(a.clauses) > 0 {
		statements = append(statements, a.statement(strings.Join(a.clauses, ", ")))
	}
	if len(statements) == 0 {
		return nil
	}
	drops, err := c.dropOwnIndexes(ctx, a.table)
	if err != nil {
		return err
	}
	return c.execBulk(ctx, slices.Concat(drops, statements, a.after)...)
}

func (a *alteration) statement(clause string) string {
	return "ALTER TABLE " + a.table.SQL() + " " + clause
}

func (a *alteration) rename(from, to string) {
	a.before = append(a.before, a.statement("RENAME COLUMN "+quote(from)+" TO "+quote(to)))
}

// remove drops a column or, if keep is set, makes it nullable.
func (a *alteration) remove(c column, keep bool) {
	if keep {
		a.before = append(a.before, a.statement("ALTER COLUMN "+quote(c.name)+" DROP NOT NULL"))
	} else {
		a.before = append(a.before, a.statement("DROP COLUMN "+quote(c.name)))
	}
}

// modify changes a column's type, with using as its new value, and whether it takes NULL.
func (a *alteration) modify(from, to column, using string) {
	if from.typ != to.typ {
		a.clauses = append(a.clauses, "ALTER COLUMN "+quote(to.name)+" TYPE "+to.typ+" USING "+using)
	}
	if from.required && !to.required {
		a.clauses = append(a.clauses, "ALTER COLUMN "+quote(to.name)+" DROP NOT NULL")
	} else if to.required && !from.required {
		a.clauses = append(a.clauses, "ALTER COLUMN "+quote(to.name)+" SET NOT NULL")
	}
}

// former returns the old column as modify must see it. If its real type does not hold
// the new column's values, it has that type, which is then changed even if the source's has not.
func (a *alteration) former(old, now column) column {
	if actual := a.actual[old.name]; actual != "" && !now.converted && !now.holds(actual) {
		old.typ = actual
	}
	return old
}

// alter runs target.Alter.
func (c *Conn) alter(ctx context.Context, s target.Alter) error {
	from, to := relationOf(s.From), relationOf(s.To)
	a, err := c.alteration(ctx, to.name)
	if err != nil {
		return err
	}
	taken := maps.Clone(a.actual) // ends up with the columns that stay, and that are none of the source's
	temporary := func(c column) string { return fmt.Sprintf("renamed %d ", c.index) }
	// Names may be swapped, so every renamed column steps aside first.
	for i, old := range from.columns {
		at := slices.Index(s.Origin, i)
		if at < 0 {
			a.remove(old, s.KeepDropped)
		} else if to.columns[at].name != old.name {
			a.rename(old.name, temporary(old))
		}
		if at >= 0 || !s.KeepDropped {
			delete(taken, old.name)
		}
	}
	for i, now := range to.columns {
		if _, exists := taken[now.name]; exists {
			a.rename(now.name, s.Aside(now.name))
		}
		if s.Origin[i] >= 0 {
			old := from.columns[s.Origin[i]]
			if old.name != now.name {
				a.rename(temporary(old), now.name)
			}
			a.modify(a.former(old, now), now, uncut(quote(now.name), now.typ)+"::"+now.typ)
			continue
		}
		// A constant default fills the old rows without touching them.
		fill, err := c.literal(ctx, now, s.Fill[i])
		if err != nil {
			return err
		}
		a.clauses = append(a.clauses, "ADD COLUMN "+now.definition()+" DEFAULT "+uncut(fill, now.typ))
		a.after = append(a.after, a.statement("ALTER COLUMN "+quote(now.name)+" DROP DEFAULT"))
	}
	return c.alterTable(ctx, a)
}

// convert runs target.Convert.
func (c *Conn) convert(ctx context.Context, s target.Convert) error {
	from, to := relationOf(s.From), relationOf(s.To)
	a, err := c.alteration(ctx, to.name)
	if err != nil {
		return err
	}
	rekeyed := list(from.key, "%s") != list(to.key, "%s")
	if rekeyed {
		if a.before, err = c.dropPrimaryKey(ctx, to.name); err != nil {
			return err
		}
	}
	for _, old := range from.columns {
		if _, exists := a.actual[old.name]; exists && s.To.Named(old.name) == nil {
			a.remove(old, s.KeepDropped)
		}
	}
	for _, now := range to.columns {
		a.convert(s, now)
	}
	if rekeyed && !to.keyless() {
		a.clauses = append(a.clauses, "ADD PRIMARY KEY ("+list(to.key, "%s")+")")
	}
	return c.alterTable(ctx, a)
}

// convert adds the clauses that give the table one column of s.To.
func (a *alteration) convert(s target.Convert, now column) {
	typ, exists := a.actual[now.name]
	old := column{typ: typ}
	if was := s.From.Named(now.name); was != nil {
		old = a.former(columnOf(*was), now)
	}
	var using string
	switch {
	case s.Rows == target.NoRows || s.Rows == target.Blanked && !now.key:
		using = "NULL"
	case typ == "text" && now.kind <= schema.KindInt64 && !now.converted: // text such as 1.00, from a time as a decimal, is no integer's
		using = quote(now.name) + "::numeric"
	default:
		using = uncut(cast(quote(now.name), typ, now.typ), now.typ)
	}
	if s.Rows != target.NoRows && !now.key {
		now.required = now.required && old.required && (old.typ == now.typ || s.Rows == target.Converted)
	}
	switch {
	case exists:
		a.modify(old, now, using)
	case now.role == target.Deleted: // rows that are there are alive
		a.clauses = append(a.clauses, "ADD COLUMN "+now.definition()+" DEFAULT false")
	default:
		a.clauses = append(a.clauses, "ADD COLUMN "+now.definition())
	}
}

// literal has the server spell a value for DDL, which takes no parameters.
func (c *Conn) literal(ctx context.Context, of column, value schema.Value) (string, error) {
	if value.Null {
		return "NULL", nil
	}
	encoded := new(encoder).field(nil, &of, &value)[4:]
	result := c.db.PgConn().ExecParams(ctx, "SELECT quote_literal("+of.fromWire("$1")+")", [][]byte{encoded}, []uint32{of.wire.oid}, binaryFormat, nil).Read()
	if result.Err != nil {
		return "", Classify(result.Err)
	}
	return string(result.Rows[0][0]), nil
}
