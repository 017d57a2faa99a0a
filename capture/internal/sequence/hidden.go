package sequence

import (
	"fmt"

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
func (s *sequencer) guardHidden(c ddl.Change, statement string, session ddl.Session) error {
	t := s.tables.get(c.Table)
	switch {
	case c.Kind == ddl.Rename:
		return s.guardRename(t, s.tables.fold(c.Table), s.tables.fold(c.To))
	case c.Kind == ddl.Drop:
		delete(s.job.Strays, s.tables.fold(c.Table).SQL())
	case t == nil || !t.Captured:
	case s.job.ReplayTo != "" || t.Rule != "" && t.Rule != s.Rules.Fingerprint(t.Name): // the rule is newer than the statement, and may allow for it
	default:
		for from, to := range ddl.RenamedColumns(statement, session) {
			if s.Rules.Reveals(t.Name, from, t.Name, to) {
				return fmt.Errorf("the column %s of %s, which a rule hides, was renamed to %s: name that in the rule, and start again", from, t.Name, to)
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
