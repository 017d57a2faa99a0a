package sequence

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

func (s *Sequencer) altered(ctx context.Context, t *table, c ddl.Change) error {
	if !t.known() || t.Assumed {
		empty := t.fresh && len(t.held) == 0
		s.reshape(t, "its earlier columns are not known")
		t.fresh = empty
		return nil
	}
	before, formerOut := t.Shape, t.out
	altered, err := c.Alter(before)
	if err != nil {
		if s.ruled(t.Name) { // the reason may quote a default
			err = errors.New("it was altered")
		}
		s.reshape(t, err.Error())
		return nil //nolint:nilerr // it only says that there is no fast path
	}
	defer s.describe(t) // the server has the last word on the shape
	after := altered.Table
	unmoved := slices.Equal(altered.From, layoutOnly(before).From)
	if unmoved && after.Equal(before) {
		return nil
	}
	s.link()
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
