package rules

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Hidden returns the lower-cased names that rules drop, mask or set, sorted.
func (s Set) Hidden(name schema.Name) []string {
	m := s.merge(name)
	return slices.DeleteFunc(sorted(m.columns), func(column string) bool {
		return len(m.columns[column].hiders) == 0
	})
}

// Hides reports whether a column of that name is dropped, masked, set, or left out by `keep`.
func (s Set) Hides(name schema.Name, column string) bool {
	return s.merge(name).hides(column)
}

// HidesKey reports whether Hides holds for a column of a shape's key.
func (s Set) HidesKey(shape *schema.Table) bool {
	return s.merge(shape.Name).hidesKey(shape)
}

// Reveals reports whether more of a hidden column's values would be published once it, or its
// table, has another name. A name that is hidden too can do that, through a hash or a `set` that reads it.
func (s Set) Reveals(table schema.Name, column string, newTable schema.Name, newColumn string) bool {
	before, after := s.merge(table), s.merge(newTable)
	column, newColumn = strings.ToLower(column), strings.ToLower(newColumn)
	if !before.hides(column) {
		return false
	}
	allowed := before.derivations(column)
	return !after.hides(newColumn) ||
		slices.ContainsFunc(after.derivations(newColumn), func(d derivation) bool { return !slices.Contains(allowed, d) })
}

func (m *merged) hides(column string) bool { return len(m.hiders(strings.ToLower(column))) > 0 }

func (m *merged) hidesKey(shape *schema.Table) bool {
	return slices.ContainsFunc(shape.KeyColumns(), func(i int) bool { return m.hides(shape.Columns[i].Name) })
}

// derivation is a way in which something of a column's values is published.
type derivation struct {
	column, set string // empty for the column's own hash
	mask        masking
}

// derivations returns all that is published of a hidden column.
func (m *merged) derivations(name string) []derivation {
	var all []derivation
	for target, t := range m.columns {
		var d derivation
		if t.mask != nil {
			d.mask = t.mask.value
		}
		switch {
		case d.mask.mask == Redact: // nothing of the value is left
		case t.set != nil && slices.Contains(t.set.value.Columns(), name):
			d.column, d.set = name, t.set.value.String()
			all = append(all, d)
		case t.set == nil && t.mask != nil && target == name:
			all = append(all, d)
		}
	}
	return all
}
