package ddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Altered is a table after an ALTER that kept every row and every value.
type Altered struct {
	Table *schema.Table
	From  []int      // per column: its index before, or -1 if it was added
	Fill  schema.Row // per column: what the old rows got, if it was added
}

// Alter returns the table after a change of kind Alter, still under its old
// name. An error means that the table must be read again. Its text gives the
// reason, and never holds a value.
//
// A renamed column is not renamed in the foreign keys of other tables.
func (c Change) Alter(before *schema.Table) (Altered, error) {
	a := c.alteration
	if a == nil {
		return Altered{}, errors.New("the statement may have changed rows")
	}
	p := plan{alteration: a.effective(before), before: before, after: before.Clone(), strict: a.session.strict(before)}
	for _, step := range []func() error{p.options, p.keepColumns, p.placeColumns, p.convertColumns, p.checkColumns} {
		if err := step(); err != nil {
			return Altered{}, err
		}
	}
	altered := Altered{Table: p.after}
	p.after.Columns = nil
	for _, s := range p.slots {
		p.after.Columns = append(p.after.Columns, s.Column)
		altered.From = append(altered.From, s.from)
		altered.Fill = append(altered.Fill, s.fill)
	}
	for _, step := range []func() error{p.key, p.foreignKeys} {
		if err := step(); err != nil {
			return Altered{}, err
		}
	}
	return altered, nil
}

// plan applies an alteration to one table.
type plan struct {
	*alteration
	before, after *schema.Table
	strict        bool     // see Session.strict
	encoding      encoding // the table's default, after the statement
	slots         []slot   // the new columns, in order
}

// slot is a column of the new table.
type slot struct {
	schema.Column
	from       int          // as in Altered
	fill       schema.Value // likewise
	definition *definition  // nil if the statement gives none
}

var errMismatch = errors.New("does not match the known shape")

func columnError(name string, err error) error { return fmt.Errorf("column %s %w", name, err) }

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// named returns where the column with this new name is, or -1.
func (p *plan) named(name string) int {
	return slices.IndexFunc(p.slots, func(s slot) bool { return strings.EqualFold(s.Name, name) })
}

// placeOf returns where the column that had this index is now, or -1.
func (p *plan) placeOf(old int) int {
	return slices.IndexFunc(p.slots, func(s slot) bool { return s.from == old && old >= 0 })
}

// options applies the clauses for the whole table: its engine and its default encoding.
func (p *plan) options() error {
	if p.engine != "" && p.engine != p.before.Engine {
		return errors.New("the storage engine changes")
	}
	written, ok := p.defaults, true
	p.encoding = encodingOf(p.before.Collation)
	if p.conversion != nil {
		// Beside another clause for the default, the result follows neither of them alone.
		written, ok = *p.conversion, p.defaults == encoding{}
	}
	if ok && written != (encoding{}) {
		p.encoding, ok = written.complete(p.encoding, p.session)
	}
	if !ok {
		return fmt.Errorf("the table %w", errEncoding)
	}
	p.after.Collation = p.encoding.collation
	return nil
}

// keepColumns lists the old columns that stay, in their old order and with their new definitions.
func (p *plan) keepColumns() error {
	for i, c := range p.before.Columns {
		p.slots = append(p.slots, slot{Column: c, from: i})
	}
	// Each clause must claim an old column of its own.
	claimed := make([]bool, len(p.slots))
	claim := func(name string) (int, error) {
		i := p.before.Find(name)
		if i < 0 || claimed[i] {
			return 0, columnError(name, errMismatch)
		}
		claimed[i] = true
		return i, nil
	}
	for _, clause := range p.columns {
		if clause.from == "" {
			continue
		}
		i, err := claim(clause.from)
		if err != nil {
			return err
		}
		if p.slots[i].Name = clause.to; clause.definition != nil {
			if p.slots[i], err = p.define(clause, i); err != nil {
				return err
			}
		}
	}
	for _, name := range p.droppedColumns {
		i, err := claim(name)
		if err != nil {
			return err
		}
		p.slots = slices.DeleteFunc(p.slots, func(s slot) bool { return s.from == i })
	}
	// A new default for a column that the same statement adds could reach the old rows.
	for _, name := range p.touchedColumns {
		if p.placeOf(p.before.Find(name)) < 0 {
			return columnError(name, errMismatch)
		}
	}
	return nil
}

func (p *plan) define(clause columnClause, from int) (s slot, err error) {
	s = slot{from: from, definition: clause.definition}
	if s.Column, err = s.definition.column(clause.to, p.encoding, p.session); err == nil && from < 0 {
		s.fill, err = s.definition.fill(&s.Column, p.session)
	}
	if err != nil {
		return s, columnError(clause.to, err)
	}
	if p.before.KeyIndex == primaryIndex && p.before.InKey(from) {
		s.Nullable = false
	}
	return s, nil
}

// placeColumns adds and moves columns in the statement's order. AFTER refers to a new name.
func (p *plan) placeColumns() error {
	for _, clause := range p.columns {
		var s slot
		switch {
		case clause.from == "":
			var err error
			if s, err = p.define(clause, -1); err != nil {
				return err
			}
		case clause.first || clause.after != "":
			i := p.placeOf(p.before.Find(clause.from))
			s = p.slots[i]
			p.slots = slices.Delete(p.slots, i, i+1)
		default:
			continue
		}
		at := len(p.slots)
		if clause.first {
			at = 0
		} else if clause.after != "" {
			if at = p.named(clause.after) + 1; at == 0 {
				return columnError(clause.after, errMismatch)
			}
		}
		p.slots = slices.Insert(p.slots, at, s)
	}
	return nil
}

// convertColumns applies CONVERT TO CHARACTER SET.
func (p *plan) convertColumns() (err error) {
	if p.conversion == nil {
		return nil
	}
	for i := range p.slots {
		s := &p.slots[i]
		switch {
		case s.definition != nil && (s.Kind() == schema.KindText || s.Kind() == schema.KindBytes):
			err = errEncoding // the conversion overrides parts of the definition
		case s.Charset != "":
			s.Column, err = convert(s.Column, p.encoding)
		}
		if err != nil {
			return columnError(s.Name, err)
		}
	}
	return nil
}

// checkColumns checks that each old column keeps its values.
func (p *plan) checkColumns() error {
	if len(p.slots) == 0 {
		return fmt.Errorf("the statement %w", errMismatch)
	}
	anyGenerated := slices.ContainsFunc(p.slots, func(s slot) bool { return s.Generated })
	for i := range p.slots {
		s := &p.slots[i]
		if p.named(s.Name) != i {
			return columnError(s.Name, errMismatch)
		}
		if s.from < 0 {
			continue
		}
		if err := p.checkColumn(s, anyGenerated); err != nil {
			return columnError(s.Name, err)
		}
	}
	return nil
}

func (p *plan) checkColumn(s *slot, anyGenerated bool) error {
	old := &p.before.Columns[s.from]
	if s.definition == nil && sameType(old, &s.Column) {
		return nil
	}
	if s.definition != nil {
		if err := s.definition.keepsValues(old, &s.Column, p.session, p.strict); err != nil {
			return err
		}
	}
	if err := widens(old, &s.Column, p.session, p.strict); err != nil {
		return err
	}
	if anyGenerated && !computesAlike(old, &s.Column) {
		return errors.New("may feed a generated column, whose values would change")
	}
	return nil
}
