package sequence

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// Rules hide columns by name, so a rename could publish what they hide. Capture stops at such a statement.

// ruled reports whether the user has rules for a table, so that nothing of its rows may be stored before they have run.
func (s *sequencer) ruled(name schema.Name) bool {
	return rules.Set{Rules: s.Rules.Rules}.Fingerprint(name) != ""
}

// guardHidden refuses a statement after which the values of a hidden column would be published, under another name.
func (s *sequencer) guardHidden(c ddl.Change, statement string) error {
	t := s.tables.get(c.Table)
	switch {
	case c.Kind == ddl.Rename:
		return s.guardRename(t, s.tables.fold(c.Table), s.tables.fold(c.To))
	case c.Kind == ddl.Drop:
		delete(s.job.Strays, s.tables.fold(c.Table).SQL())
	case t == nil || !t.Captured:
	case s.job.ReplayTo != "" || t.Rule != "" && t.Rule != s.Rules.Fingerprint(t.Name): // the rule is newer than the statement, and may allow for it
	default:
		for _, pair := range renamedColumns(statement) {
			if s.Rules.Reveals(t.Name, pair[0], t.Name, pair[1]) {
				return fmt.Errorf("the column %s of %s, which a rule hides, was renamed to %s: name that in the rule, and start again", pair[0], t.Name, pair[1])
			}
		}
	}
	return nil
}

// guardRename follows a table with hidden columns from name to name, also through those that are not captured. t may be nil.
func (s *sequencer) guardRename(t *table, from, to schema.Name) error {
	origin := s.job.Strays[from.SQL()]
	if t != nil && t.Captured {
		origin = state.Stray{Name: from, Hidden: s.Rules.Hidden(from)}
		for i := 0; t.Shape != nil && i < len(t.Shape.Columns); i++ {
			if name := t.Shape.Columns[i].Name; s.Rules.Hides(from, name) {
				origin.Hidden = append(origin.Hidden, name)
			}
		}
	}
	for _, column := range origin.Hidden {
		if s.tables.Matches(to) && s.Rules.Reveals(origin.Name, column, to, column) {
			return fmt.Errorf("%s was renamed to %s, where no rule hides its column %s: make the rule match the new name too, "+
				"or leave that out of source.tables, and start again", origin.Name, to, column)
		}
	}
	if delete(s.job.Strays, from.SQL()); len(origin.Hidden) > 0 && !s.tables.Matches(to) {
		if s.job.Strays == nil {
			s.job.Strays = map[string]state.Stray{}
		}
		s.job.Strays[to.SQL()] = origin
	}
	return nil
}

const identifier = "(`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[0-9A-Za-z$_\\x{80}-\\x{FFFF}]+)"

var (
	// comment matches those that do not run, and the marks around those that do. Quoted text is matched so that it is passed over.
	comment = regexp.MustCompile("(?s)'(?:[^'\\\\]|\\\\.)*'|`[^`]*`|\"[^\"]*\"|" + `/\*M?!\d*|/\*.*?\*/|\*/|(?:--\s|#)[^\n]*`)
	// columnRename reads the text, since the statement may be one that cannot be parsed, on a table whose shape is not known.
	columnRename = regexp.MustCompile(`(?i)\b(?:RENAME\s+COLUMN\b|CHANGE\b(?:\s+COLUMN\b)?)\s*(?:IF\s+EXISTS\b\s*)?` + identifier + `\s*(?:TO\b\s*)?` + identifier)
)

// renamedColumns returns the old and new name of each column that a statement renames.
func renamedColumns(statement string) (pairs [][2]string) {
	bare := comment.ReplaceAllStringFunc(statement, func(found string) string {
		if found[0] == '`' || found[0] == '"' {
			return found
		}
		return " "
	})
	unquote := func(name string) string {
		if quote := name[:1]; quote == "`" || quote == `"` {
			return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
		}
		return name
	}
	for _, match := range columnRename.FindAllStringSubmatch(bare, -1) {
		pairs = append(pairs, [2]string{unquote(match[1]), unquote(match[2])})
	}
	return pairs
}
