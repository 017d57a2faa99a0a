package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// CheckDepth ends a chain of actions that goes in circles. Its limit is well above the source's own, which is 15.
func CheckDepth(depth int) error {
	if depth > 32 {
		return errors.New("foreign-key actions go deeper than MySQL allows: resync the table")
	}
	return nil
}

// Action is what a foreign key does to one table when parent rows are deleted, or else when their keys change.
// It is for the rows of the table's shard that are not marked as deleted and, if it has a ledger, that are listed there.
type Action struct {
	// Sinks are the child's: its table, and maybe its ledger, which must follow.
	Sinks []Sink
	// Columns refer to the parent, and their Index is the place in a parent key. Folded says for each whether the case of its ASCII letters is ignored.
	Columns []Column
	Folded  []bool
	// Deleted is set if the parent rows were. The child's rows then go, unless SetNull is set.
	Deleted, SetNull bool
	// Next are the actions that this one can set off. They may lead back to it.
	Next []Consequence
}

// Removes reports whether the action deletes rows, or marks them as deleted.
func (a *Action) Removes() bool { return a.Deleted && !a.SetNull }

// Erases reports whether the action deletes rows outright. Any other is an UPDATE.
func (a *Action) Erases() bool { return a.Removes() && !a.Sinks[0].Relation().SoftDeletes() }

// Consequence is an action whose parent keys are Keys, in the rows that another action removes or changes there.
type Consequence struct {
	Keys []Column
	*Action
}

// cascader plans a barrier's actions. A table that it cannot bring along is resynced.
type cascader struct {
	links   []control.Link
	tables  map[string]*Table // those that are at the barrier, by topic
	actions map[actionKey]*Action
	lost    map[string]bool // the topics to resync
}

type actionKey struct {
	link    int
	deleted bool
}

// cascade runs a Follow barrier.
func (c *Conn) cascade(ctx context.Context, b *control.Barrier, tables []*Table, due []int) error {
	k := cascader{links: b.Cascade.Links, tables: map[string]*Table{}, actions: map[actionKey]*Action{}, lost: map[string]bool{}}
	for _, i := range due {
		k.tables[tables[i].Topic] = tables[i]
	}
	for _, step := range b.Cascade.Steps {
		if action := k.plan(step.Link, len(step.New) == 0); action != nil {
			if err := c.steps(ctx, Follow{Action: action, Old: step.Old, New: step.New, CommitMicros: b.Cascade.CommitMicros}); err != nil {
				return err
			}
		}
	}
	var lost []schema.Name
	for topic, t := range k.tables {
		if k.lost[topic] {
			lost = append(lost, t.Shape.Name)
		}
	}
	if lost == nil {
		return nil
	}
	slog.Info("asking for a resync, since the routes or the subset of tables keep a foreign-key action from running here", "tables", fmt.Sprint(lost))
	return c.Resync(ctx, lost)
}

// plan returns a link's action, or nil if it cannot run.
func (k *cascader) plan(number int, deleted bool) *Action {
	if a, planned := k.actions[actionKey{number, deleted}]; planned {
		return a
	}
	link := &k.links[number]
	a := &Action{Columns: k.columns(link.Child, link.Columns), Folded: link.Folded, Deleted: deleted, SetNull: link.Action(deleted) == schema.SetNull}
	// A soft delete leaves a row under its former key, and one that it left may have the new key.
	if child := k.tables[link.Child]; a.Columns == nil || child.Form.SoftDelete && !a.Removes() && slices.ContainsFunc(a.Columns, func(c Column) bool { return c.Key }) {
		k.lose(link.Child)
		return nil
	}
	a.Sinks = k.tables[link.Child].Sinks
	k.actions[actionKey{number, deleted}] = a // before its consequences, which may lead back to it
	for i := range k.links {
		next := &k.links[i]
		if next.Parent != link.Child || next.Action(a.Removes()) == schema.NoAction {
			continue
		}
		if keys := k.columns(next.Parent, next.ParentColumns); keys == nil {
			k.lose(next.Child)
		} else if action := k.plan(i, a.Removes()); action != nil {
			a.Next = append(a.Next, Consequence{keys, action})
		}
	}
	return a
}

// columns returns some columns of a table, each with its place among them as its Index.
// It is nil if the table is not at hand, or one of them has not its usual type.
func (k *cascader) columns(topic string, indexes []int) (columns []Column) {
	if k.tables[topic] == nil {
		return nil
	}
	for i, index := range indexes {
		c := k.tables[topic].Sinks[0].Relation().At(index)
		if c == nil || c.Type != "" {
			return nil
		}
		columns = append(columns, *c)
		columns[i].Index = i
	}
	return columns
}

// lose notes that a table needs a resync, and so every table below it.
func (k *cascader) lose(topic string) {
	if k.lost[topic] {
		return
	}
	k.lost[topic] = true
	for _, l := range k.links {
		if l.Parent == topic {
			k.lose(l.Child)
		}
	}
}
