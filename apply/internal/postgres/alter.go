package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// sameColumns reports whether two shapes make the same target table, the order of columns aside.
func sameColumns(a, b *schema.Table) bool {
	definitions := func(shape *schema.Table) (all []string) {
		r := newRelation(Name{}, shape, false)
		for i := range r.columns {
			all = append(all, r.columns[i].definition())
		}
		slices.Sort(all)
		return append(all, list(r.key, "%s"))
	}
	return slices.Equal(definitions(a), definitions(b))
}

// alteration collects the steps of one change of a table.
type alteration struct {
	table      Name
	statements []string
	// clauses go into one ALTER TABLE, so that the table is rewritten once at most.
	clauses []string
}

func (a *alteration) prefix() string { return "ALTER TABLE " + a.table.sql() + " " }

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

// makeRoom moves aside a column that holds a name which is needed: one that was kept after a drop, or that the user added.
func (a *alteration) makeRoom(name string, taken map[string]string, epoch int64) {
	if _, exists := taken[name]; exists {
		a.rename(name, fit(fmt.Sprintf("%s_before_%d", name, epoch)))
	}
}

func (a *alteration) all() []string {
	if len(a.clauses) == 0 {
		return a.statements
	}
	return append(a.statements, a.prefix()+strings.Join(a.clauses, ", "))
}

// alter changes a relation's columns as an Alter barrier says, and keeps its rows.
func (c *Conn) alter(ctx context.Context, from, to *relation, b *control.Barrier, keepDropped bool) error {
	taken, err := c.columnTypes(ctx, to.name)
	if err != nil {
		return err
	}
	a := &alteration{table: to.name}
	if a.statements, err = c.dropOwnIndexes(ctx, to.name); err != nil {
		return err
	}
	temporary := func(c column) string { return fmt.Sprintf("Renamed %d", c.index) }
	// Names may be swapped, so every renamed column steps aside first.
	for _, old := range from.columns {
		at := slices.IndexFunc(to.columns, func(c column) bool { return b.From[c.index] == old.index })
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
		a.makeRoom(now.name, taken, b.Epochs[0].Number)
		if at := slices.IndexFunc(from.columns, func(c column) bool { return c.index == b.From[now.index] }); at >= 0 {
			old := from.columns[at]
			if old.name != now.name {
				a.rename(temporary(old), now.name)
			}
			a.modify(old, now, quote(now.name)+"::"+now.typ)
			continue
		}
		// A constant default fills the old rows without touching them.
		fill, err := c.literal(ctx, now, b.Fill[now.index])
		if err != nil {
			return err
		}
		a.clauses = append(a.clauses, "ADD COLUMN "+now.definition()+" DEFAULT "+fill)
		afterwards = append(afterwards, a.prefix()+"ALTER COLUMN "+quote(now.name)+" DROP DEFAULT")
	}
	return c.exec(ctx, append(a.all(), afterwards...)...)
}

// literal has the server spell a value for DDL, which takes no parameters.
func (c *Conn) literal(ctx context.Context, of column, value schema.Value) (string, error) {
	if value.Null {
		return "NULL", nil
	}
	encoded := new(encoder).field(nil, &of, &value)[4:]
	result := c.db.PgConn().ExecParams(ctx, "SELECT quote_literal($1::"+of.typ+")", [][]byte{encoded}, []uint32{of.wire.oid}, binaryFormat, nil).Read()
	if result.Err != nil {
		return "", classify(result.Err)
	}
	return string(result.Rows[0][0]), nil
}
