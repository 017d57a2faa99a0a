package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Pattern is a regular expression that must match a whole db.table.
type Pattern struct {
	text  string
	whole *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.text = string(text)
	if _, err = regexp.Compile(p.text); err == nil {
		p.whole, err = regexp.Compile(`^(?s:` + p.text + `)$`)
	}
	if err != nil {
		return fmt.Errorf(`is not a regular expression such as 'shop\..*': %w`, err)
	}
	return nil
}

// String returns the pattern as it was written. It is empty if none was given.
func (p Pattern) String() string { return p.text }

// Match reports whether the pattern matches all of name.
func (p Pattern) Match(name string) bool { return p.whole != nil && p.whole.MatchString(name) }

// Patterns match what any one of them matches.
type Patterns []Pattern

// Match reports whether a pattern matches all of name.
func (all Patterns) Match(name string) bool {
	return slices.ContainsFunc(all, func(p Pattern) bool { return p.Match(name) })
}

// Nearest returns up to three names that look most like a text which matched none of them.
func Nearest(text string, names []string) []string {
	text = strings.ToLower(strings.ReplaceAll(text, `\`, ""))
	distances := make(map[string]int, len(names))
	for _, name := range names {
		_, table, _ := strings.Cut(strings.ToLower(name), ".")
		distances[name] = min(levenshtein.ComputeDistance(text, strings.ToLower(name)), levenshtein.ComputeDistance(text, table)+1)
	}
	sorted := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return distances[a] - distances[b] })
	return sorted[:min(len(sorted), 3)]
}
