package config

import (
	"fmt"
	"regexp"
	"slices"
)

// Pattern is a regular expression that must match a whole db.table.
type Pattern struct {
	text  string
	whole *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.text = string(text)
	if _, err = regexp.Compile(p.text); err == nil { // alone first, or a)|(b would get out of the anchors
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
