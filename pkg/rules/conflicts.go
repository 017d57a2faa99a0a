package rules

import (
	"errors"
	"slices"
)

// check looks for contradictions, and returns them with the problems found so far.
func (m *merged) check() error {
	for _, name := range sorted(m.columns) {
		m.checkColumn(name, m.columns[name])
	}
	if m.key != nil {
		for _, name := range m.key.value {
			m.checkKeyColumn(name)
		}
	}
	return errors.Join(m.problems...)
}

func (m *merged) checkColumn(name string, t *treatment) {
	// gone refuses a setting for a column that is not published.
	gone := func(rule int, what string) {
		if t.drop != nil {
			m.fail(rule, "%s names %q, which rules[%d] drops: choose one", what, name, t.drop.rule)
		} else if out := m.leftOut(name); len(out) > 0 && t.set == nil {
			m.fail(rule, "%s names %q, which rules[%d].keep leaves out: add it to keep, or remove it from %[1]s", what, name, out[0])
		}
	}
	if t.mask != nil {
		gone(t.mask.rule, "mask")
	}
	if t.cast != nil {
		gone(t.cast.rule, "cast")
		if t.mask != nil {
			m.fail(t.cast.rule, "cast names %q, which rules[%d] masks: a masked column is text, so remove the cast", name, t.mask.rule)
		}
	}
	if t.set == nil {
		return
	}
	gone(t.set.rule, "set")
	// What is derived from a hidden column is for the rule that hides it to say.
	for _, read := range t.set.value.Columns() {
		hiders := m.hiders(read)
		if read == name {
			hiders = m.leftOut(read) // the result goes through the column's own mask
		}
		if i := slices.IndexFunc(hiders, func(rule int) bool { return rule != t.set.rule }); i >= 0 {
			m.fail(t.set.rule, "set of %q reads %q, which rules[%d] hides: if that is meant, move both into one rule", name, read, hiders[i])
		}
	}
	if read, ok := t.set.value.Column(); ok && t.mask == nil && m.treatment(read).mask != nil {
		m.fail(t.set.rule, "set of %q would publish the masked column %q as it is: mask %[1]q too, or remove it", name, read)
	}
}

// checkKeyColumn refuses what would fold rows with different keys into one.
func (m *merged) checkKeyColumn(name string) {
	const otherKey = "or name another key with `key`"
	switch t, out := m.treatment(name), m.leftOut(name); {
	case t.drop != nil:
		m.fail(t.drop.rule, "drop names %q, which is part of the key: mask it with hash, %s", name, otherKey)
	case t.set != nil:
		m.fail(t.set.rule, "set names %q, which is part of the key: set a new column, %s", name, otherKey)
	case len(out) > 0:
		m.fail(out[0], "keep leaves out %q, which is part of the key: add it, %s", name, otherKey)
	case t.mask != nil && t.mask.value.mask == Redact:
		m.fail(t.mask.rule, "mask redacts %q, which is part of the key: use hash, %s", name, otherKey)
	}
}
