package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/rules/internal/calc"
	"github.com/millrace-cdc/millrace/schema"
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
	rules    int // how many were added
	key      *said[[]string]
	keeps    []said[[]string]
	filters  []said[*calc.Syntax]
	columns  map[string]*treatment
	problems []error
}

// merge gathers the rules that match a table.
func (s Set) merge(name schema.Name) *merged {
	var m merged
	text := name.String()
	for i := range s.Rules {
		if s.Rules[i].Match.Match(text) {
			m.add(i, &s.Rules[i])
		}
	}
	return &m
}

func (m *merged) fail(rule int, format string, args ...any) {
	m.problems = append(m.problems, fmt.Errorf("rules[%d].%w", rule, fmt.Errorf(format, args...)))
}

// column returns a column's treatment for a rule to add to.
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

// add merges in the rule with index i. What is wrong with it goes to problems.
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

// names checks a rule's list of columns, and returns it in lower case.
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

// treatment returns what the rules say of a column, which may be nothing.
func (m *merged) treatment(name string) treatment {
	if t := m.columns[name]; t != nil {
		return *t
	}
	return treatment{}
}
