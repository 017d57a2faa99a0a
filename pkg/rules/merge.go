package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/rules/internal/calc"
)

// said is a setting and the index of the rule that gave it.
type said[T any] struct {
	rule  int
	value T
}

// treatment is what the rules say of one column. Its steps run in the order set, then cast or mask.
type treatment struct {
	drop   *said[bool]
	set    *said[*calc.Syntax]
	cast   *said[calc.Target]
	mask   *said[masking]
	hiders []int // the rules that drop, mask or set it
}

// merged is what several rules say together. All names in it are in lower case.
type merged struct {
	rules    int
	key      *said[[]string]
	keeps    []said[[]string]
	filters  []said[*calc.Syntax]
	columns  map[string]*treatment
	problems []error
}

func (m *merged) fail(rule int, format string, args ...any) {
	m.problems = append(m.problems, fmt.Errorf("rules[%d].%w", rule, fmt.Errorf(format, args...)))
}

func (m *merged) column(name string) *treatment {
	name = strings.ToLower(name)
	if m.columns[name] == nil {
		if m.columns == nil {
			m.columns = map[string]*treatment{}
		}
		m.columns[name] = &treatment{}
	}
	return m.columns[name]
}

// hidden is column for a rule that keeps the column's own values from Kafka.
func (m *merged) hidden(rule int, name string) *treatment {
	t := m.column(name)
	t.hiders = append(t.hiders, rule)
	return t
}

// settle stores a setting. Rules may repeat one, but none overrides another.
func settle[T any](m *merged, into **said[T], next said[T], what string, same func(a, b T) bool) {
	if *into == nil {
		*into = &next
	} else if !same((*into).value, next.value) {
		m.fail(next.rule, "%s differs from that in rules[%d]: give it once", what, (*into).rule)
	}
}

func equal[T comparable](a, b T) bool { return a == b }

func sorted[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }

func (m *merged) add(i int, r *Rule) {
	m.rules++
	if r.Key == nil && r.Keep == nil && r.Where == "" && len(r.Drop)+len(r.Mask)+len(r.Set)+len(r.Cast) == 0 {
		m.fail(i, "match is all that the rule says: add key, keep, drop, mask, where, set or cast")
	}
	if r.Key != nil {
		settle(m, &m.key, said[[]string]{i, m.names(i, "key", r.Key)}, "key", slices.Equal)
	}
	var kept []string
	if r.Keep != nil {
		kept = m.names(i, "keep", r.Keep)
		m.keeps = append(m.keeps, said[[]string]{i, kept})
	}
	for _, name := range r.Drop {
		if slices.Contains(kept, strings.ToLower(name)) {
			m.fail(i, "drop names %q, and so does keep: choose one", name)
		}
		m.hidden(i, name).drop = &said[bool]{i, true}
	}
	for _, name := range sorted(r.Mask) {
		t := m.hidden(i, name)
		if how, err := newMasking(r.Mask[name], r.Salt); err != nil {
			m.fail(i, "mask of %q %w", name, err)
		} else {
			settle(m, &t.mask, said[masking]{i, how}, fmt.Sprintf("mask of %q, or its salt,", name), equal)
		}
	}
	if r.Where != "" {
		if syntax, err := calc.Parse(string(r.Where)); err != nil {
			m.fail(i, "where: %w", err)
		} else {
			m.filters = append(m.filters, said[*calc.Syntax]{i, syntax})
		}
	}
	for _, name := range sorted(r.Set) {
		t := m.hidden(i, name)
		if syntax, err := calc.Parse(r.Set[name]); err != nil {
			m.fail(i, "set of %q: %w", name, err)
		} else {
			settle(m, &t.set, said[*calc.Syntax]{i, syntax}, fmt.Sprintf("set of %q", name),
				func(a, b *calc.Syntax) bool { return a.String() == b.String() })
		}
	}
	for _, name := range sorted(r.Cast) {
		if target, err := calc.ParseTarget(r.Cast[name]); err != nil {
			m.fail(i, "cast of %q %w", name, err)
		} else {
			settle(m, &m.column(name).cast, said[calc.Target]{i, target}, fmt.Sprintf("cast of %q", name), equal)
		}
	}
}

func (m *merged) names(rule int, what string, list []string) []string {
	if len(list) == 0 {
		m.fail(rule, "%s is empty: list columns, or remove it", what)
	}
	var names []string
	for _, name := range list {
		if slices.Contains(names, strings.ToLower(name)) {
			m.fail(rule, "%s names %q twice: list it once", what, name)
		}
		names = append(names, strings.ToLower(name))
	}
	return names
}

// leftOut returns the rules whose `keep` lacks a column.
func (m *merged) leftOut(name string) []int {
	var rules []int
	for _, keep := range m.keeps {
		if !slices.Contains(keep.value, name) {
			rules = append(rules, keep.rule)
		}
	}
	return rules
}

// hiders returns the rules that keep a column's own values from Kafka.
func (m *merged) hiders(name string) []int {
	return append(m.leftOut(name), m.treatment(name).hiders...)
}

func (m *merged) treatment(name string) treatment {
	if t := m.columns[name]; t != nil {
		return *t
	}
	return treatment{}
}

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

// describe returns one line for each thing that affects the output.
func (m *merged) describe() []string {
	var lines []string
	if m.key != nil {
		lines = append(lines, fmt.Sprintf("key %q", m.key.value))
	}
	if len(m.keeps) > 0 {
		kept := slices.DeleteFunc(slices.Sorted(slices.Values(m.keeps[0].value)), func(name string) bool {
			t := m.treatment(name)
			return len(m.leftOut(name)) > 0 || t.drop != nil || t.set != nil
		})
		lines = append(lines, fmt.Sprintf("keep %q", kept))
	}
	for _, filter := range m.filters {
		lines = append(lines, "where "+filter.value.String())
	}
	for name, t := range m.columns {
		if t.drop != nil && len(m.keeps) == 0 {
			lines = append(lines, fmt.Sprintf("drop %q", name))
		}
		if t.set != nil {
			lines = append(lines, fmt.Sprintf("set %q %s", name, t.set.value))
		}
		if t.cast != nil {
			lines = append(lines, fmt.Sprintf("cast %q %s", name, t.cast.value))
		}
		if t.mask != nil {
			lines = append(lines, fmt.Sprintf("mask %q %s %q", name, t.mask.value.mask, t.mask.value.salt))
		}
	}
	return lines
}

// derivation is a way in which something of a column's values is published.
type derivation struct {
	column, set string // empty for the column's own hash
	mask        masking
}

func (m *merged) derivations(name string) []derivation {
	var all []derivation
	for target, t := range m.columns {
		var d derivation
		if t.mask != nil {
			d.mask = t.mask.value
		}
		switch {
		case d.mask.mask == Redact:
		case t.set != nil && slices.Contains(t.set.value.Columns(), name):
			d.column, d.set = name, t.set.value.String()
			all = append(all, d)
		case t.set == nil && t.mask != nil && target == name:
			all = append(all, d)
		}
	}
	return all
}
