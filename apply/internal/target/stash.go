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
	if was.Keyless() || keyNames(was) != keyNames(now) {
		return nil, nil
	}
	step := Stash{Table: was, Ledger: r.Ledger(), Into: r.Target.Helper("stash", r.TopicID, text(k.b.Epochs[0].Number))}
	isFurther := func(name string) bool { return !k.has(now, name) && (k.OnDDL == KeepData || !k.has(was, name)) }
	columns, err := k.storedColumns(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	for _, name := range columns {
		needed := k.has(now, name) && !k.has(was, name) && !r.Form.Merge // in a merged table, it may be another shard's
		if renamed := aside(name, k.b.Epochs[0].Number); needed && !slices.Contains(columns, renamed) {
			step.Aside, name = append(step.Aside, Renaming{name, renamed}), renamed
		}
		step.Columns = append(step.Columns, name)
	}
	if !slices.ContainsFunc(step.Columns, isFurther) {
		return nil, nil
	}
	if err := k.steps(ctx, step); err != nil {
		return nil, err
	}
	k.tidying = append(k.tidying, Drop{step.Into})
	// Where DDL commits by itself, the stash may be an earlier attempt's, and the table empty and converted by now.
	stashed, err := k.storedColumns(ctx, step.Into)
	step.Columns = slices.DeleteFunc(step.Columns, func(name string) bool { return !isFurther(name) || !slices.Contains(stashed, name) })
	if len(step.Columns) == 0 {
		return nil, err
	}
	return &step, nil
}

// has reports whether a relation has a column, as the target compares names.
func (k *change) has(r *Relation, name string) bool {
	return slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Name == name || k.r.Form.MySQL && strings.EqualFold(c.Name, name) })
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
