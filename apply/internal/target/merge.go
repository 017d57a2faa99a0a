package target

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// A merged table has the union of its shards' columns, each in a type that holds the values of all.
// So a change that reaches the shards one by one adds a column with the first, and drops one with the last.

// otherShards locks a merged table, and returns the builds of its other shards, and the table as each of those writes it.
func (k *change) otherShards(ctx context.Context) (builds []*Build, shards []*Relation, err error) {
	if err := k.lockTarget(ctx); err != nil {
		return nil, nil, err
	}
	rows, err := k.db.Query(ctx, "SELECT record FROM "+k.Own("tables")+" WHERE consumer_group = $1 AND target = $2 AND topic <> $3 ORDER BY topic",
		k.Group, k.r.Target.SQL(), k.r.Topic)
	for _, row := range rows {
		var stored struct{ Built *Build } // there can be thousands, so they are not compiled
		if err := json.Unmarshal([]byte(row[0]), &stored); err != nil {
			return nil, nil, err
		}
		builds, shards = append(builds, stored.Built), append(shards, stored.Built.Relation(k.r.Target))
	}
	return builds, shards, err
}

// union returns the table that takes the rows of all shards.
func union(shards ...*Relation) (*Relation, error) {
	u := &Relation{Name: shards[0].Name, Key: shards[0].Key, Shard: shards[len(shards)-1].Shard}
	for _, shard := range shards {
		if keyNames(shard) != keyNames(u) {
			return nil, fmt.Errorf("%s has another key than the shard %s: give it a route of its own, and run `capture resync --all`", shard.Shard, shards[0].Shard)
		}
		for _, c := range shard.Columns {
			had := u.Named(c.Name)
			if had == nil {
				u.Columns = append(u.Columns, c)
				continue
			}
			wide, kin := Widest(had.Source, c.Source)
			had.Source, had.Type = wide, cmp.Or(had.Type, c.Type)
			if c.Key && !kin {
				return nil, fmt.Errorf("the key column %s of %s has another kind of type than in the other shards: give it a route of its own, and run `capture resync --all`", c.Name, shard.Shard)
			}
		}
	}
	u.Key = slices.Clone(u.Key)
	for i, c := range u.Key {
		u.Key[i] = *u.Named(c.Name)
	}
	return u, nil
}

// join adds a shard to a merged table, which is created again if it was dropped.
func (k *change) join(ctx context.Context) error {
	builds, others, err := k.otherShards(ctx)
	if err != nil {
		return err
	}
	r := k.r
	if len(builds) == 0 {
		return k.steps(ctx, Create{r.Table()})
	}
	r.Form, r.Types = builds[0].Form, map[string]string{}
	for _, build := range builds {
		maps.Copy(r.Types, build.Types)
	}
	r.retype(func(i int) string { return r.Types[r.Form.column(r.Shape.Columns[i].Name)] })
	r.Built = r.current()
	if err := r.Built.validate(); err != nil {
		return err
	}
	step, err := k.conversion(others, append(others, k.r.Table()))
	if err != nil {
		return err
	}
	return k.steps(ctx, Create{step.To}, step)
}

// remerge follows a shard that has no rows from one set of columns to another.
func (k *change) remerge(ctx context.Context, from, to *Relation) error {
	_, others, err := k.otherShards(ctx)
	if err != nil {
		return err
	}
	step, err := k.conversion(append(slices.Clip(others), from), append(others, to))
	if err != nil {
		return err
	}
	return k.steps(ctx, step)
}

// conversion returns the step from the union of some shards to that of others.
func (k *change) conversion(before, after []*Relation) (step Convert, err error) {
	step = Convert{Rows: Converted, KeepDropped: k.OnDDL == KeepData}
	if step.From, err = union(before...); err == nil {
		step.To, err = union(after...)
	}
	return step, err
}

// alterShard follows an Alter barrier in one shard. It widens the table to the columns of both before and after, moves
// the shard's values between those, and then narrows the table to the columns that some shard still has.
func (k *change) alterShard(ctx context.Context, was *Record) error {
	_, others, err := k.otherShards(ctx)
	if err != nil {
		return err
	}
	from, to := was.Table(), k.r.Table()
	if keyNames(from) != keyNames(to) {
		return errors.New("a shard's key column was renamed, and the shards of a merged table must have one key: " +
			"once all shards have the new name, give their route another table, and run `capture resync --all`")
	}
	both := slices.Concat(others, []*Relation{from, to})
	widen, err := k.conversion(both[:len(both)-1], both)
	if err != nil {
		return err
	}
	narrow, err := k.conversion(both, append(others, to))
	if err != nil {
		return err
	}
	k.tidying = append(k.tidying, narrow)
	if set := k.shardAssignments(from, to, widen.To, narrow.To); set != nil {
		return k.steps(ctx, widen, Assign{Table: widen.To, Set: set})
	}
	return k.steps(ctx, widen)
}

// shardAssignments returns what takes a shard's rows from one set of columns to another, in the widened table.
func (k *change) shardAssignments(from, to, widened, narrowed *Relation) (set []Assignment) {
	for _, c := range to.Columns[:len(k.b.From)] {
		switch origin := from.At(k.b.From[c.Index]); {
		// A NULL needs writing only over the values of a former column with that name.
		case origin == nil && (!k.b.Fill[c.Index].Null || from.Named(c.Name) != nil || k.OnDDL == KeepData):
			set = append(set, Assignment{Column: *widened.Named(c.Name), Of: c, Value: k.b.Fill[c.Index]})
		case origin != nil && origin.Name != c.Name:
			set = append(set, Assignment{Column: *widened.Named(c.Name), From: widened.Named(origin.Name)})
		}
	}
	for _, c := range from.Columns {
		// A dropped column is emptied if it outlives the narrowing: for another shard, or in MySQL after a crash.
		if k.named(to, c.Name) == nil && k.OnDDL != KeepData && (narrowed.Named(c.Name) != nil || k.r.Form.MySQL) {
			set = append(set, Assignment{Column: *widened.Named(c.Name), Of: c, Value: schema.Value{Null: true}})
		}
	}
	return set
}
