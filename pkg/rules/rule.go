package rules

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/pkg/config"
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
