package sequence

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
)

// followKeys notes the actions that a parent's deletes or updates set off.
func (s *sequencer) followKeys(c *change) {
	parent := c.table
	if len(parent.children) == 0 || !c.rows.Before || c.rows.Unchecked {
		return
	}
	deleted := !c.rows.After
	for _, l := range parent.children {
		if l.Action(deleted) == schema.NoAction {
			continue
		}
		if !parent.known() || !s.followLink(c, l, deleted) {
			s.resyncChild(l)
		}
	}
}

// resyncChild is for an action that the target cannot run.
func (s *sequencer) resyncChild(l *link) {
	s.resyncWithChildren(l.child, fmt.Sprintf("the target cannot repeat the action of the foreign key %s of %s", l.name, l.child.Name))
}

// resyncChildren resyncs the tables below one that actions may have passed through unseen.
func (s *sequencer) resyncChildren(t *table) {
	for _, l := range t.children {
		s.resyncChild(l)
	}
}

// followLink gathers the keys that a change takes away from under a link. It reports whether the target can act on all of them.
func (s *sequencer) followLink(c *change, l *link, deleted bool) (followed bool) {
	shape, columns := l.parent.Shape, l.ParentColumns
	if !l.comparable { // ParentColumns may be incomplete
		columns = nil
		for _, name := range l.parentNames {
			if columns = append(columns, shape.Find(name)); shape.Find(name) < 0 {
				return false
			}
		}
	}
	var planned *reach
	followed = true
	return s.eachRow(c, func(_ int, before, after schema.Row) bool {
		if !deleted && sameValues(before, after, columns) {
			return true
		}
		if followed = l.comparable && plain(shape, before, columns) && plain(shape, after, columns); !followed {
			return false
		}
		old := before.Pick(columns)
		if slices.ContainsFunc(old, func(v schema.Value) bool { return v.Null }) {
			return true
		}
		if planned == nil {
			planned = s.reachOf(l, deleted)
		}
		if len(planned.links) == 0 {
			return false
		}
		s.gather(planned, old, after.Pick(columns), c.txn)
		return true
	}) && followed
}

func sameValues(a, b schema.Row, columns []int) bool {
	return !slices.ContainsFunc(columns, func(i int) bool {
		return a[i].Null != b[i].Null || a[i].Int != b[i].Int || !bytes.Equal(a[i].Bytes, b[i].Bytes)
	})
}

// plain reports whether the texts at columns are all state.Plain.
func plain(shape *schema.Table, row schema.Row, columns []int) bool {
	return row == nil || !slices.ContainsFunc(columns, func(i int) bool {
		return shape.Columns[i].Kind() == schema.KindText && !state.Plain(&shape.Columns[i], row[i].Bytes)
	})
}

// reach is everything that one action can set off.
type reach struct {
	// links starts with the action's own, unless the target cannot run even that.
	links []*link
	// strict is set when no later row of these tables may be published before the action.
	strict bool
}

// reachOf works out an action's reach, and resyncs the tables where the target cannot follow it.
func (s *sequencer) reachOf(first *link, deleted bool) *reach {
	type visit struct {
		link              *link
		deleted, indirect bool
	}
	r := &reach{}
	var lost []*link
	queue := []visit{{first, deleted, false}}
	for i := 0; i < len(queue); i++ {
		l, deleted, child := queue[i].link, queue[i].deleted, queue[i].link.child
		removes := deleted && l.OnDelete == schema.Cascade
		if !l.repeatable(removes, queue[i].indirect) {
			lost = append(lost, l)
			continue
		}
		// Where a parent's columns are not its key, another of its rows can keep a removed value in use.
		shared := queue[i].indirect && !slices.Equal(l.ParentColumns, l.parent.Shape.KeyColumns())
		r.links, r.strict = append(r.links, l), r.strict || !deleted || child.Shape.Keyless() || shared || child.rekeyed()
		if !removes && overlap(l.Columns, child.Shape.KeyColumns()) {
			child.Facts.Highest = math.MaxInt64 // the action changes its keys, unseen
			s.save(child)
		}
		for _, next := range child.children {
			if v := (visit{next, removes, true}); next.Action(removes) != schema.NoAction && !slices.Contains(queue, v) &&
				(removes || !next.comparable || overlap(next.ParentColumns, l.Columns)) {
				queue = append(queue, v)
			}
		}
	}
	for _, l := range lost {
		s.resyncChild(l)
	}
	if r.links = slices.DeleteFunc(r.links, func(l *link) bool { return !l.child.Flowing() }); len(r.links) > 0 && r.links[0] != first {
		r.links = nil
	}
	return r
}

// repeatable reports whether the target can run the link's action as MySQL did. removes is set if
// the action deletes the child's rows, and indirect when the parent's keys must come from the target too.
func (l *link) repeatable(removes, indirect bool) bool {
	child, parent := l.child, l.parent
	switch {
	case !l.comparable || !child.Flowing() || overlap(l.Columns, child.Facts.Odd):
		return false // the target would not match the rows that MySQL did
	case indirect && (parent.Phase != state.Live || !parent.Whole || overlap(l.ParentColumns, parent.Facts.Odd)):
		return false // the target may lack some of the parent's rows, or match others
	case indirect && parent.rules() != nil && (parent.rules().Filters() || slices.Contains(parent.published(l.ParentColumns), -1)):
		return false // a rule keeps some of the parent's keys from the target
	case !removes && child.rules() != nil && (child.rekeyed() || slices.ContainsFunc(l.Columns, child.rules().Reads)):
		return false // a rule would have to run on the changed rows
	case child.Phase == state.Loading && (child.Shape.Keyless() || !removes && overlap(l.Columns, child.Shape.KeyColumns())):
		return false // a row could move into a part that the snapshot has passed
	}
	// A virtual column may be computed from the one that changes.
	return removes || !slices.ContainsFunc(child.Shape.Columns, func(c schema.Column) bool { return c.Generated })
}

func overlap(a, b []int) bool {
	return slices.ContainsFunc(a, func(column int) bool { return slices.Contains(b, column) })
}
