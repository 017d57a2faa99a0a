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
func (s *Sequencer) statement(ctx context.Context, q *binlog.Query) error {
	session := q.Session()
	encoding, err := s.Server.Charset(ctx, s.Server.Collation(session.ClientCollation).Charset)
	if err != nil {
		return err
	}
	text := string(encoding.Convert(new([]byte), q.Text, false))
	changes := ddl.Parse(text, ddl.Session{
		DB: string(q.DB), SQLMode: session.SQLMode, ExplicitDefaultsForTimestamp: session.ExplicitTimestampDefaults,
		DefaultUTF8MB4Collation: s.Server.Collation(session.UTF8MB4Collation).Name,
	})
	for _, c := range changes {
		if err := s.guardHidden(c, text); err != nil {
			return err
		}
		s.unhook(c)
		if q.Temporary && (c.Kind == ddl.Truncate || c.Kind == ddl.Alter || c.Kind == ddl.Rename) {
			if t := s.find(c.To); c.Kind == ddl.Rename && t != nil {
				s.reshape(t, "another table may have taken its name")
			}
			c.Kind = ddl.Rewrite
		}
		if err := s.change(ctx, c, session.Databases); err != nil {
			return err
		}
		if t := s.tables[s.fold(c.Table)]; t != nil && c.DropsIndex {
			for _, l := range t.children {
				if t.known() {
					s.describe(l.child)
				} else {
					s.reshape(l.child, "its foreign key may have lost its index")
				}
			}
		}
		// A new foreign key may act, and be dropped again, before the shape is read.
		if t := s.tables[s.fold(c.Table)]; t != nil && !t.known() && strings.Contains(strings.ToUpper(text), "REFERENCES") {
			s.loseChildren(t)
		}
	}
	s.announceDDL(string(q.DB), text, changes)
	return nil
}

func (s *Sequencer) change(ctx context.Context, c ddl.Change, databases []string) error {
	switch c.Kind {
	case ddl.Write:
		s.written(databases, "a session logged a statement in place of its rows")
		return nil
	case ddl.DropDatabase:
		for name, t := range s.tables {
			if name.DB == s.fold(c.Table).DB && t.Phase != state.Gone {
				s.retire(t)
			}
		}
		return nil
	case ddl.Rename:
		return s.renamed(ctx, c.Table, c.To)
	default:
	}
	t := s.find(c.Table)
	switch {
	case t == nil:
	case c.Kind == ddl.Create:
		s.created(t, c.IfNotExists)
	case c.Kind == ddl.Drop:
		s.retire(t)
	case c.Kind == ddl.Truncate:
		s.truncated(t)
	case c.Kind == ddl.Alter:
		return s.altered(ctx, t, c)
	default:
		s.reshape(t, "a statement rewrote it")
	}
	return nil
}

// written handles writes that the binlog has no rows for. Through triggers and
// routines they can reach any table of the databases that they used; nil means all.
func (s *Sequencer) written(databases []string, reason string) {
	for name, t := range s.tables {
		used := func(db string) bool { return s.fold(schema.Name{DB: db}).DB == name.DB }
		if t.Phase != state.Gone && (databases == nil || slices.ContainsFunc(databases, used)) {
			s.miss(t, reason)
		}
	}
}

func (s *Sequencer) created(t *table, ifNotExists bool) {
	if ifNotExists && t.Phase != state.Gone && !t.Assumed {
		return
	}
	empty := !ifNotExists || t.Phase == state.Gone
	s.reshape(t, "it was created again")
	t.fresh = empty
	delete(s.txn.skip, t.SQL()) // the rows of CREATE … SELECT that an earlier run held were never published
}

func (s *Sequencer) truncated(t *table) {
	switch {
	case !t.Captured:
	case t.known():
		s.tell(t, "truncated", "")
		s.announceTruncate(t)
		s.dropHeld(t)
		s.emptied(t)
	default:
		s.reshape(t, "")
		t.fresh = true
	}
}

// renamed treats the new name as another table, which has a topic and a target of its own.
func (s *Sequencer) renamed(ctx context.Context, from, to schema.Name) error {
	if t := s.find(from); t != nil {
		s.link()
		if err := s.editChildren(ctx, t, func(fk *schema.ForeignKey) { fk.Parent = s.fold(to) }); err != nil {
			return err
		}
		s.retire(t)
	}
	if t := s.find(to); t != nil {
		s.reshape(t, "another table took its name")
		if former := s.tables[s.fold(from)]; former != nil && former.Unhooked != 0 {
			s.setUnhooked(t, former.Unhooked)
		}
	}
	return nil
}

// editChildren updates the foreign keys that lead to a table, as MySQL does when it or its columns are renamed.
func (s *Sequencer) editChildren(ctx context.Context, parent *table, edit func(*schema.ForeignKey)) error {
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
			s.describe(l.child)
		}
	}
	return nil
}
