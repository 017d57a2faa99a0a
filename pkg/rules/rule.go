// Package rules shapes a table's rows before they reach Kafka: it names a key,
// drops, masks, computes and casts columns, and filters rows. It does no I/O,
// and a result depends on nothing but the rules and the row, so the snapshot,
// the binlog and verify agree.
package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/schema"
)

// Rule is one entry of `rules`. Column names ignore letter case.
type Rule struct {
	Match config.Pattern `koanf:"match"`
	// Key replaces the table's key. The user vouches that it is unique.
	Key  []string       `koanf:"key"`
	Keep []string       `koanf:"keep"`
	Drop []string       `koanf:"drop"`
	Mask ByColumn[Mask] `koanf:"mask"`
	// Salt is the secret of this rule's hashes.
	Salt  string           `koanf:"salt"`
	Where Condition        `koanf:"where"`
	Set   ByColumn[string] `koanf:"set"`
	Cast  ByColumn[string] `koanf:"cast"`
}

// ByColumn holds a setting for each of some columns.
type ByColumn[T ~string] map[string]T

// UnmarshalText refuses text, or a list of it, where a mapping belongs.
func (*ByColumn[T]) UnmarshalText([]byte) error {
	return errors.New("must give each column its setting, as in mask: {phone: redact}")
}

// Condition is the text of a filter.
type Condition string

// UnmarshalText refuses an empty condition, which would let every row pass. YAML makes one of an unquoted !deleted.
func (c *Condition) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("is empty: write the condition in single quotes, or remove the key")
	}
	*c = Condition(text)
	return nil
}

// Set is all the rules of a job. Those that match a table apply together.
type Set struct {
	Rules []Rule
	// DecimalsAsDouble rounds to DOUBLE every DECIMAL column that no rule casts
	// or masks, except for a key column whose values could then coincide.
	DecimalsAsDouble bool
}

// Validate reports every fault that shows without a table.
func (s Set) Validate() error {
	var problems []error
	for i := range s.Rules {
		if s.Rules[i].Match.String() == "" {
			problems = append(problems, fmt.Errorf(`rules[%d] lacks match: give a pattern such as 'shop\.customers'`, i))
		}
		var alone merged
		alone.add(i, &s.Rules[i])
		problems = append(problems, alone.check())
	}
	return errors.Join(problems...)
}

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

// Fingerprint identifies what the rules do to a table, however they are
// spelled. It is empty if nothing applies to the table.
func (s Set) Fingerprint(name schema.Name) string {
	lines := s.merge(name).describe()
	if s.DecimalsAsDouble {
		lines = append(lines, "decimals as double")
	}
	if len(lines) == 0 {
		return ""
	}
	slices.Sort(lines)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(lines)))
	return hex.EncodeToString(sum[:16])
}

// Hidden returns the lower-cased names that rules drop, mask or set, sorted.
func (s Set) Hidden(name schema.Name) []string {
	m := s.merge(name)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.columns)), func(column string) bool {
		return len(m.columns[column].hiders) == 0
	})
}

// Hides reports whether a column of that name is dropped, masked, set, or left out by `keep`.
func (s Set) Hides(name schema.Name, column string) bool {
	return len(s.merge(name).hiders(strings.ToLower(column))) > 0
}

// Reveals reports whether more of a hidden column's values would be published once it, or its
// table, has another name. A name that is hidden too can do that, through a hash or a `set` that reads it.
func (s Set) Reveals(table schema.Name, column string, newTable schema.Name, newColumn string) bool {
	before, after := s.merge(table), s.merge(newTable)
	column, newColumn = strings.ToLower(column), strings.ToLower(newColumn)
	if len(before.hiders(column)) == 0 {
		return false
	}
	allowed := before.derivations(column)
	return len(after.hiders(newColumn)) == 0 ||
		slices.ContainsFunc(after.derivations(newColumn), func(d derivation) bool { return !slices.Contains(allowed, d) })
}

// HidesKey reports whether Hides holds for a column of a shape's key.
func (s Set) HidesKey(shape *schema.Table) bool {
	return slices.ContainsFunc(shape.KeyColumns(), func(i int) bool { return s.Hides(shape.Name, shape.Columns[i].Name) })
}
