package target

import (
	"context"
	"slices"
	"strings"
)

// A table's further columns are those that the source lacks: the user's own, and those kept after a drop.
// Nothing could bring their values back, so these wait in a stash while a resync rebuilds the table.

// stash saves the values of the further columns. It returns nil if there are none, or no key to put them back by.
func (k *change) stash(ctx context.Context) (*Stash, error) {
	r := k.r
	was, now := r.Table(), r.current().Relation(r.Target)
	// The name outlasts the barrier: in MySQL, a resync that is refused leaves the table empty until the next.
	step := Stash{Table: was, Ledger: r.Ledger(), Into: r.Target.Helper("stash", r.Topic)}
	for _, c := range now.Key {
		if old := k.named(was, c.Name); old != nil && old.Key {
			step.Key = append(step.Key, *old)
		}
	}
	if was.Keyless() || len(step.Key) != len(was.Key) || len(step.Key) != len(now.Key) {
		return nil, nil
	}
	columns, err := k.storedColumns(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	for _, name := range columns {
		needed := k.named(now, name) != nil && k.named(was, name) == nil && !r.Form.Merge // in a merged table, it may be another shard's
		if renamed := aside(name, k.b.Epochs[0].Number); needed && !slices.Contains(columns, renamed) {
			step.Aside, name = append(step.Aside, Renaming{name, renamed}), renamed
		}
		step.Columns = append(step.Columns, name)
	}
	further, err := k.further(ctx, step.Columns, was, now)
	if err != nil || len(further) == 0 {
		return nil, err
	}
	if err := k.steps(ctx, step); err != nil {
		return nil, err
	}
	k.tidying = append(k.tidying, Drop{step.Into})
	// Where DDL commits by itself, the stash may be an earlier attempt's, and the table empty and converted by now.
	stashed, err := k.storedColumns(ctx, step.Into)
	if step.Columns = slices.DeleteFunc(further, func(name string) bool { return !slices.Contains(stashed, name) }); len(step.Columns) == 0 {
		return nil, err
	}
	return &step, nil
}

// further returns those of the target's columns that stay through a rebuild, and that the source does not fill.
func (k *change) further(ctx context.Context, columns []string, was, now *Relation) (_ []string, err error) {
	var shards []*Relation
	if k.r.Form.Merge {
		_, shards, err = k.otherShards(ctx)
	}
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		shared := slices.ContainsFunc(shards, func(shard *Relation) bool { return k.named(shard, name) != nil })
		switch old := k.named(was, name); {
		case k.named(now, name) != nil:
			return true
		case old != nil: // What a rule now hides must not stay. A column of other shards is about to get their type.
			return k.OnDDL != KeepData || slices.Contains(k.r.Withheld, old.Source.Name) || shared
		default:
			return shared && k.OnDDL != KeepData
		}
	}), err
}

// storedColumns returns the columns that a table really has, but for generated ones, or nil if there is no such table.
func (c *Conn) storedColumns(ctx context.Context, table Name) (names []string, err error) {
	rows, err := c.db.Query(ctx, `SELECT column_name FROM information_schema.columns
		WHERE table_schema = $1 AND table_name = $2 AND COALESCE(generation_expression, '') = '' ORDER BY ordinal_position`, table.Schema, table.Table)
	for _, row := range rows {
		names = append(names, row[0])
	}
	return names, err
}

// List returns the quoted names of Columns, each after a prefix, with commas.
func (s *Stash) List(prefix string) string {
	parts := make([]string, len(s.Columns))
	for i, name := range s.Columns {
		parts[i] = prefix + Quote(name)
	}
	return strings.Join(parts, ", ")
}
