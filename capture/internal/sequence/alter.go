package sequence

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// altered takes the fast path for an ALTER TABLE: a barrier that changes the target's columns and keeps its rows. Where there is none, it resyncs.
func (s *sequencer) altered(ctx context.Context, t *table, c ddl.Change) error {
	if !t.known() || t.Assumed {
		empty := t.heldSinceEmpty && len(t.held) == 0
		s.rereadShape(t, "its earlier columns are not known")
		t.heldSinceEmpty = empty
		return nil
	}
	before, formerOut := t.Shape, t.out
	altered, err := c.Alter(before)
	if err != nil {
		if s.ruled(t.Name) { // the reason may quote a default
			err = errors.New("it was altered")
		}
		s.rereadShape(t, err.Error())
		return nil // the error only says that there is no fast path
	}
	defer s.askShape(t) // the server has the last word on the shape
	after := altered.Table
	unmoved := slices.Equal(altered.From, layoutOnly(before).From)
	if unmoved && after.Equal(before) {
		return nil
	}
	s.updateLinks()
	if err := s.setShape(ctx, t, after); err != nil {
		return err
	}
	for i, column := range t.Facts.Odd {
		t.Facts.Odd[i] = slices.Index(altered.From, column)
	}
	if t.Flowing() && (!unmoved || !reflect.DeepEqual(before.Columns, after.Columns)) {
		if b := alterBarrier(formerOut, t.out, before, after, altered.From, altered.Fill); b == nil {
			s.tell(t, "resyncing", "a column that its rules use was changed")
			s.enter(t, state.Waiting)
		} else {
			s.tell(t, "columns changed", columnChanges(before, after, altered.From))
			s.barrier(t, b)
		}
	}
	if t.Phase == state.Loading && sameKeyOrder(before, after) {
		s.continueLoad(t)
	} else if t.Phase == state.Loading {
		s.enter(t, state.Waiting)
	}
	return s.editChildren(ctx, t, func(fk *schema.ForeignKey) {
		fk.ParentColumns = slices.Clone(fk.ParentColumns)
		for i, name := range fk.ParentColumns {
			if now := slices.Index(altered.From, before.Find(name)); now >= 0 && before.Find(name) >= 0 {
				fk.ParentColumns[i] = after.Columns[now].Name
			}
		}
	})
}

// alterBarrier translates a change of the source's columns into one of those that are published.
// It is nil if the rules may now give other rows or values.
func alterBarrier(before, after *publish.Table, was, is *schema.Table, from []int, fill schema.Row) *control.Barrier {
	b := &control.Barrier{Action: control.Alter}
	if before.Rules == nil || after.Rules == nil {
		if b.From, b.Fill = from, fill; before.Rules != after.Rules {
			return nil
		}
		return b
	}
	for i := range is.Columns {
		if after.Rules.Reads(i) && (from[i] < 0 || !reflect.DeepEqual(is.Columns[i], was.Columns[from[i]])) {
			return nil
		}
	}
	b.From, b.Fill = make([]int, len(after.Shape.Columns)), make(schema.Row, len(after.Shape.Columns))
	for i, source := range after.Rules.From {
		switch {
		case source < 0:
			b.From[i] = before.Shape.Find(after.Shape.Columns[i].Name)
		case from[source] >= 0:
			b.From[i] = before.Rules.Copy(from[source])
		default:
			b.From[i], b.Fill[i] = -1, fill[source]
			continue
		}
		if b.From[i] < 0 {
			return nil
		}
	}
	if !slices.EqualFunc(after.Shape.KeyColumns(), before.Shape.KeyColumns(), func(now, former int) bool { return b.From[now] == former }) {
		return nil
	}
	return b
}

// columnChanges spells an ALTER TABLE for a person.
func columnChanges(before, after *schema.Table, from []int) string {
	var changes []string
	for i, c := range after.Columns {
		switch {
		case from[i] < 0:
			changes = append(changes, fmt.Sprintf("added %s %s", c.Name, c.Type))
		case before.Columns[from[i]].Name != c.Name:
			changes = append(changes, "renamed "+before.Columns[from[i]].Name+" to "+c.Name)
		case !reflect.DeepEqual(before.Columns[from[i]], c):
			changes = append(changes, "modified "+c.Name)
		}
	}
	for i, c := range before.Columns {
		if !slices.Contains(from, i) {
			changes = append(changes, "dropped "+c.Name)
		}
	}
	return check.Some(changes)
}

// sameKeyOrder reports whether a snapshot's progress means the same after a change.
func sameKeyOrder(before, after *schema.Table) bool {
	return !before.Keyless() && slices.EqualFunc(before.Key, after.Key, func(a, b schema.KeyPart) bool {
		was, is := before.Columns[a.Column], after.Columns[b.Column]
		was.Name, was.Length = is.Name, is.Length
		return a.Descending == b.Descending && reflect.DeepEqual(was, is)
	})
}
