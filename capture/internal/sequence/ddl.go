package sequence

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// statement handles a query event that is not transaction control.
func (s *sequencer) statement(ctx context.Context, q *binlog.Query) error {
	session := q.Session()
	encoding, err := s.Server.Charset(ctx, s.Server.Collation(session.ClientCollation).Charset)
	if err != nil {
		return err
	}
	text := string(encoding.Convert(new([]byte), q.Text, false))
	settings := ddl.Session{
		DB: string(q.DB), SQLMode: session.SQLMode, ExplicitDefaultsForTimestamp: session.ExplicitTimestampDefaults,
		DefaultUTF8MB4Collation: s.Server.Collation(session.UTF8MB4Collation).Name,
	}
	changes := ddl.Parse(text, settings)
	for _, c := range changes {
		if err := s.guardHidden(c, text, settings); err != nil {
			return err
		}
		s.unhook(c)
		// The statement may be about a temporary table of the same name, so only the server can tell what became of ours.
		if q.Temporary && (c.Kind == ddl.Truncate || c.Kind == ddl.Alter || c.Kind == ddl.Rename) {
			if t := s.tables.find(c.To); c.Kind == ddl.Rename && t != nil {
				s.Announcer.SetShape(s.batch, t.Name, nil)
				s.rereadShape(t, "another table may have taken its name")
			}
			c.Kind = ddl.Rewrite
		}
		if err := s.change(ctx, c, session.Databases); err != nil {
			return err
		}
		s.doubtChildren(c, text)
	}
	s.announceDDL(text, changes)
	return nil
}

// change handles one effect of a statement.
func (s *sequencer) change(ctx context.Context, c ddl.Change, databases []string) error {
	switch c.Kind {
	case ddl.Write:
		s.written(databases, "a session logged a statement in place of its rows")
		return nil
	case ddl.DropDatabase:
		for name, t := range s.tables.byName {
			if name.DB == s.tables.fold(c.Table).DB && t.Phase != state.Gone {
				s.retire(t)
			}
		}
		return nil
	case ddl.Rename:
		return s.renamed(ctx, c.Table, c.To)
	default:
	}
	t := s.tables.find(c.Table)
	if t == nil {
		return nil
	}
	if c.Kind != ddl.Truncate { // an earlier statement's shape can no longer be read
		s.Announcer.SetShape(s.batch, t.Name, nil)
	}
	switch c.Kind {
	case ddl.Create:
		s.created(t, c.IfNotExists)
	case ddl.Drop:
		s.retire(t)
	case ddl.Truncate:
		s.truncated(t)
	case ddl.Alter:
		return s.altered(ctx, t, c)
	default:
		s.rereadShape(t, "a statement rewrote it")
	}
	return nil
}

// written handles writes that the binlog has no rows for. Through triggers and
// routines they can reach any table of the databases that they used; nil means all.
func (s *sequencer) written(databases []string, reason string) {
	for name, t := range s.tables.byName {
		used := func(db string) bool { return s.tables.fold(schema.Name{DB: db}).DB == name.DB }
		if t.Phase != state.Gone && (databases == nil || slices.ContainsFunc(databases, used)) {
			s.miss(t, reason)
		}
	}
}

func (s *sequencer) created(t *table, ifNotExists bool) {
	if ifNotExists && t.Phase != state.Gone && !t.Assumed {
		return
	}
	empty := !ifNotExists || t.Phase == state.Gone
	s.rereadShape(t, "it was created again")
	t.heldSinceEmpty = empty
	delete(s.txn.skip, t.SQL()) // the rows of CREATE … SELECT that an earlier run held were never published
}

func (s *sequencer) truncated(t *table) {
	switch {
	case !t.Captured:
	case t.known():
		s.tell(t, "truncated", "")
		s.announceTruncate(t)
		s.dropHeld(t)
		s.emptied(t)
	default:
		s.rereadShape(t, "")
		t.heldSinceEmpty = true
	}
}

// renamed treats the new name as another table, which has a topic and a target of its own.
func (s *sequencer) renamed(ctx context.Context, from, to schema.Name) error {
	if t := s.tables.find(from); t != nil {
		s.updateLinks()
		if err := s.editChildren(ctx, t, func(fk *schema.ForeignKey) { fk.Parent = s.tables.fold(to) }); err != nil {
			return err
		}
		s.retire(t)
	}
	if t := s.tables.find(to); t != nil {
		s.rereadShape(t, "another table took its name")
		if former := s.tables.get(from); former != nil && former.Unhooked != 0 {
			s.setUnhooked(t, former.Unhooked)
		}
	}
	return nil
}

// doubtChildren handles the ways in which a change of a table can alter, unseen, what its children's foreign keys do.
func (s *sequencer) doubtChildren(c ddl.Change, statement string) {
	t := s.tables.get(c.Table)
	if t == nil {
		return
	}
	if c.DropsIndex {
		for _, l := range t.children {
			if t.known() {
				s.askShape(l.child)
			} else {
				s.rereadShape(l.child, "its foreign key may have lost its index")
			}
		}
	}
	// A new foreign key may act, and be dropped again, before the shape is read.
	if !t.known() && strings.Contains(strings.ToUpper(statement), "REFERENCES") {
		s.resyncChildren(t)
	}
}

// editChildren updates the foreign keys that lead to a table, as MySQL does when it or its columns are renamed.
func (s *sequencer) editChildren(ctx context.Context, parent *table, edit func(*schema.ForeignKey)) error {
	for _, l := range parent.children {
		if l.child == parent || !l.child.known() {
			continue
		}
		shape := l.child.Shape.Clone()
		for i := range shape.ForeignKeys {
			if shape.ForeignKeys[i].Name == l.name {
				edit(&shape.ForeignKeys[i])
			}
		}
		if !shape.Equal(l.child.Shape) {
			if err := s.setShape(ctx, l.child, shape); err != nil {
				return err
			}
			s.askShape(l.child)
		}
	}
	return nil
}
