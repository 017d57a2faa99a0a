package sequence

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// InnoDB runs foreign-key actions below the binlog, which has only the parent's row. So the parent's keys go to apply
// in a barrier, and the target runs the action on its own rows. Where it cannot do just what MySQL did, the child is resynced.
//
// This file keeps the graph of foreign keys. fk_follow.go finds the actions that rows set off,
// fk_gather.go collects them, and fk_release.go publishes them.

// link is a foreign key with an action, between two tables that matter.
type link struct {
	control.Link
	name          string
	parent, child *table
	parentNames   []string
	// comparable is set when the target can match the columns as MySQL does, given plain values.
	comparable bool
}

// updateLinks rebuilds the graph if it is stale. It watches every table from which an action can reach a captured one.
func (s *sequencer) updateLinks() {
	if !s.linksStale {
		return
	}
	var needed []*table
	for _, t := range s.tables.byName {
		if t.parents, t.children = nil, nil; t.Captured && !s.Server.LogsCascades {
			needed = append(needed, t)
		}
	}
	for i := 0; i < len(needed); i++ {
		child := needed[i]
		if child.Shape == nil {
			continue
		}
		for _, fk := range child.Shape.ForeignKeys {
			parent := s.tables.get(fk.Parent)
			if parent == nil {
				parent = s.tables.add(fk.Parent, s.tables.Matches(fk.Parent))
			}
			if !parent.Captured && len(parent.children) == 0 {
				needed = append(needed, parent)
			}
			// A parent can be missing for good, so it is looked for once. Its CREATE or its rows would bring it back.
			if parent.Phase == state.Gone && !parent.sought {
				parent.sought = true
				s.rereadShape(parent, "")
				s.prepared.lose(parent.Name)
			}
			l := newLink(fk, parent, child)
			// A rule must neither hide the parent's keys, which would go to Kafka, nor keep the child's from the target.
			l.comparable = l.comparable && child.Unhooked == 0 && !slices.Contains(child.published(l.Columns), -1) &&
				!slices.ContainsFunc(fk.ParentColumns, func(name string) bool { return s.Rules.Hides(parent.Name, name) })
			parent.children, child.parents = append(parent.children, l), append(child.parents, l)
		}
	}
	for _, t := range s.tables.byName {
		if !t.Captured && len(t.children) == 0 && t.Phase != state.Gone {
			s.retire(t)
			t.sought = false
		}
	}
	s.linksStale = false
	clear(s.tables.byEvent)
}

func newLink(fk schema.ForeignKey, parent, child *table) *link {
	l := &link{name: fk.Name, parentNames: fk.ParentColumns, parent: parent, child: child, comparable: parent.Shape != nil}
	l.Link = control.Link{Child: child.Topic.Name, OnDelete: fk.OnDelete, OnUpdate: fk.OnUpdate}
	if parent.Captured {
		l.Parent = parent.Topic.Name
	}
	for i := 0; i < len(fk.Columns) && l.comparable; i++ {
		own, other := child.Shape.Find(fk.Columns[i]), parent.Shape.Find(fk.ParentColumns[i])
		if l.comparable = own >= 0 && other >= 0; l.comparable {
			var folded bool
			folded, l.comparable = comparison(&child.Shape.Columns[own], &parent.Shape.Columns[other])
			l.Columns, l.ParentColumns, l.Folded = append(l.Columns, own), append(l.ParentColumns, other), append(l.Folded, folded)
		}
	}
	return l
}

// The collations that, on printable ASCII, ignore letter case and nothing else, or nothing at all.
var (
	foldingCollations = []string{"general_ci", "unicode_ci", "unicode_520_ci", "0900_ai_ci", "0900_as_ci", "uca1400_ai_ci", "uca1400_as_ci", "swedish_ci"}
	exactCollations   = []string{"bin", "0900_bin", "0900_as_cs", "uca1400_as_cs", "general_cs"}
)

// comparison reports whether the target can match two columns as MySQL does, and whether it must ignore letter case for that.
func comparison(child, parent *schema.Column) (folded, ok bool) {
	if child.Kind() != parent.Kind() || child.Scale != parent.Scale || child.Collation != parent.Collation {
		return false, false
	}
	switch child.Type {
	case schema.Char, schema.VarChar:
		_, variant, _ := strings.Cut(child.Collation, "_")
		folded = slices.Contains(foldingCollations, variant)
		return folded, folded || slices.Contains(exactCollations, variant) || child.Charset == "binary"
	case schema.Binary, schema.VarBinary:
		return false, child.Type == parent.Type && (child.Type == schema.VarBinary || child.Length == parent.Length)
	case schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt, schema.Decimal, schema.Year, schema.Time:
		return false, true
	default: // a zero date is NULL on one side and not on the other, and ENUMs match by number
		return false, false
	}
}

// published returns the link as apply knows the columns.
func (l *link) published() control.Link {
	published := l.Link
	published.Columns, published.ParentColumns = l.child.published(l.Columns), l.parent.published(l.ParentColumns)
	return published
}

// ancestors adds to seen each table from which an action can reach t.
func (t *table) ancestors(seen map[*table]bool) map[*table]bool {
	for _, l := range t.parents {
		if !seen[l.parent] {
			seen[l.parent] = true
			l.parent.ancestors(seen)
		}
	}
	return seen
}

// parentsReady reports whether the actions that reach t can be followed, so that
// its snapshot is not in vain. An action passes through a table by that table's
// rows in the target, so they must be there first.
func (t *table) parentsReady() bool {
	if len(t.parents) == 0 {
		return true
	}
	for a := range t.ancestors(map[*table]bool{}) {
		loading := a.Phase == state.Waiting || a.Phase == state.Loading
		if a.Phase == state.Unknown || loading && len(a.parents) > 0 && !a.ancestors(map[*table]bool{})[t] {
			return false
		}
	}
	return true
}
