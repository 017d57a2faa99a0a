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

// alteration collects the steps of one change of a table.
type alteration struct {
	table target.Name
	// first runs before any other statement, if there is one.
	first, statements []string
	// clauses go into one ALTER TABLE, so that the table is rewritten once at most.
	clauses []string
}

func (a *alteration) prefix() string { return "ALTER TABLE " + a.table.SQL() + " " }

func (a *alteration) rename(from, to string) {
	a.statements = append(a.statements, a.prefix()+"RENAME COLUMN "+quote(from)+" TO "+quote(to))
}

func (a *alteration) remove(c column, keep bool) {
	if keep {
		a.statements = append(a.statements, a.prefix()+"ALTER COLUMN "+quote(c.name)+" DROP NOT NULL")
	} else {
		a.statements = append(a.statements, a.prefix()+"DROP COLUMN "+quote(c.name))
	}
}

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

// as gives a column the type that it really has, if the user chose one which does not hold the values of next.
func (c column) as(actual string, next column) column {
	if actual != "" && !next.converted && !next.holds(actual) {
		c.typ = actual
	}
	return c
}

// makeRoom moves aside a column that holds a name which is needed: one that was kept after a drop, or that the user added.
func (a *alteration) makeRoom(name string, taken map[string]string, epoch int64) {
	if _, exists := taken[name]; exists {
		a.rename(name, target.Fit(fmt.Sprintf("%s_before_%d", name, epoch)))
	}
}

func (a *alteration) all() []string {
	if len(a.clauses) > 0 {
		a.statements = append(a.statements, a.prefix()+strings.Join(a.clauses, ", "))
	}
	if len(a.statements) == 0 {
		return nil
	}
	return append(a.first, a.statements...)
}

// alteration begins a change of a table's columns. It returns their present types.
func (c *Conn) alteration(ctx context.Context, table target.Name) (a *alteration, types map[string]string, err error) {
	a = &alteration{table: table}
	if types, err = c.columnTypes(ctx, table); err == nil {
		a.first, err = c.dropOwnIndexes(ctx, table)
	}
	return a, types, err
}

// alter returns the statements for target.Alter.
func (c *Conn) alter(ctx context.Context, s target.Alter) ([]string, error) {
	from, to, keepDropped := relationOf(s.From), relationOf(s.To), s.KeepDropped
	a, taken, err := c.alteration(ctx, to.name)
	if err != nil {
		return nil, err
	}
	actual := maps.Clone(taken)
	temporary := func(c column) string { return fmt.Sprintf("renamed %d ", c.index) }
	// Names may be swapped, so every renamed column steps aside first.
	for _, old := range from.columns {
		at := slices.IndexFunc(to.columns, func(c column) bool { return s.Origin[c.index] == old.index })
		if at >= 0 && to.columns[at].name != old.name {
			a.rename(old.name, temporary(old))
		} else if at < 0 {
			a.remove(old, keepDropped)
		}
		if at >= 0 || !keepDropped {
			delete(taken, old.name)
		}
	}
	var afterwards []string
	for _, now := range to.columns {
		a.makeRoom(now.name, taken, s.Epoch)
		if at := slices.IndexFunc(from.columns, func(c column) bool { return c.index == s.Origin[now.index] }); at >= 0 {
			old := from.columns[at]
			if old.name != now.name {
				a.rename(temporary(old), now.name)
			}
			a.modify(old.as(actual[old.name], now), now, quote(now.name)+"::"+now.typ)
			continue
		}
		// A constant default fills the old rows without touching them.
		fill, err := c.literal(ctx, now, s.Fill[now.index])
		if err != nil {
			return nil, err
		}
		a.clauses = append(a.clauses, "ADD COLUMN "+now.definition()+" DEFAULT "+fill)
		afterwards = append(afterwards, a.prefix()+"ALTER COLUMN "+quote(now.name)+" DROP DEFAULT")
	}
	return append(a.all(), afterwards...), nil
}

// convert returns the statements for target.Convert.
func (c *Conn) convert(ctx context.Context, s target.Convert) ([]string, error) {
	from, to := relationOf(s.From), relationOf(s.To)
	a, actual, err := c.alteration(ctx, to.name)
	if err != nil {
		return nil, err
	}
	rekeyed := list(from.key, "%s") != list(to.key, "%s")
	if rekeyed {
		a.statements, err = c.dropPrimaryKey(ctx, to.name)
	}
	for _, old := range from.columns {
		if _, exists := actual[old.name]; exists && s.To.Named(old.name) == nil {
			a.remove(old, s.KeepDropped)
		}
	}
	for _, now := range to.columns {
		typ, exists := actual[now.name]
		old := column{typ: typ}
		if was := s.From.Named(now.name); was != nil {
			old = columnOf(*was).as(typ, now)
		}
		using := "NULL"
		if s.Rows == target.Converted || s.Rows == target.Blanked && now.key {
			if using = cast(quote(now.name), typ, now.typ); typ == "text" && now.kind <= schema.KindInt64 && !now.converted { // it may have been a decimal meanwhile
				using = quote(now.name) + "::numeric"
			}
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
	if rekeyed && !to.keyless() {
		a.clauses = append(a.clauses, "ADD PRIMARY KEY ("+list(to.key, "%s")+")")
	}
	return a.all(), err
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
