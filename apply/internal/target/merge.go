package target

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// A merged table has the union of its shards' columns, each in a type that holds the values of all.
// So a change that reaches the shards one by one adds a column with the first, and drops one with the last.

// shards returns the merged table as each of its other shards writes it.
func (k *change) shards(ctx context.Context) (all []*Relation, err error) {
	builds, err := k.builds(ctx)
	for _, build := range builds {
		all = append(all, build.Relation(k.r.Target))
	}
	return all, err
}

func (k *change) builds(ctx context.Context) (all []*Build, err error) {
	if err := k.db.Lock(ctx, "target "+k.r.Target.SQL()); err != nil {
		return nil, err
	}
	rows, err := k.db.Query(ctx, "SELECT record FROM "+k.Own("tables")+" WHERE consumer_group = $1 AND target = $2 AND topic <> $3 ORDER BY topic",
		k.Group, k.r.Target.SQL(), k.r.Topic)
	for _, row := range rows {
		var stored struct{ Built *Build }
		if err := json.Unmarshal([]byte(row[0]), &stored); err != nil {
			return nil, err
		}
		all = append(all, stored.Built)
	}
	return all, err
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
			if had.Source, had.Type = wide, cmp.Or(had.Type, c.Type); c.Key && !kin {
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

// wholeDigits gives the digits that the values of each integer kind can have.
var wholeDigits = map[schema.Kind]int{schema.KindInt16: 5, schema.KindYear: 5, schema.KindInt32: 10, schema.KindInt64: 19}

// Widest returns a column that holds the values of two, and whether they are of one family. If not, it is text, or bytes if one of them is.
func Widest(a, b *schema.Column) (_ *schema.Column, kin bool) {
	if storage(a, true) == storage(b, true) {
		return a, true
	}
	digits := func(c *schema.Column) int {
		if c.Kind() == schema.KindDecimal {
			return max(c.Precision()-c.Scale, 1)
		}
		return wholeDigits[c.Kind()]
	}
	wide, kindA, kindB := *a, a.Kind(), b.Kind()
	switch scale := max(a.Scale, b.Scale); {
	case wholeDigits[kindA] > 0 && wholeDigits[kindB] > 0:
		wide = schema.Column{Type: map[int]schema.Type{5: schema.SmallInt, 10: schema.Int, 19: schema.BigInt}[max(digits(a), digits(b))]}
	case digits(a) > 0 && digits(b) > 0 && max(digits(a), digits(b))+scale <= 65:
		wide = schema.Column{Type: schema.Decimal, Length: int64(max(digits(a), digits(b)) + scale), Scale: scale}
	case min(kindA, kindB) == schema.KindFloat32 && max(kindA, kindB) == schema.KindFloat64:
		wide = schema.Column{Type: schema.Double}
	case a.Type == schema.Binary && b.Type == schema.Binary: // the longer would pad the shorter's values
		wide.Type, wide.Length = schema.VarBinary, max(a.Length, b.Length)
	case a.Type == b.Type && a.Collation == b.Collation && a.Labels == nil && a.Type != schema.Bit && a.Type != schema.Decimal:
		wide.Length, wide.Scale = max(a.Length, b.Length), scale
	case kindA == schema.KindBytes && kindB == kindA:
		wide = schema.Column{Type: schema.Blob, Length: math.MaxUint32}
	default:
		wide = schema.Column{Type: schema.Text, Length: math.MaxUint32, Charset: "utf8mb4", Collation: "utf8mb4_bin"}
		return &wide, kindA == schema.KindText && kindB == kindA
	}
	return &wide, true
}

// join adds a shard to a merged table, which is created again if it was dropped.
func (k *change) join(ctx context.Context) error {
	builds, err := k.builds(ctx)
	if err != nil {
		return err
	}
	r := k.r
	if len(builds) == 0 {
		return k.steps(ctx, Create{r.Table()})
	}
	var others []*Relation
	r.Form, r.Types = builds[0].Form, map[string]string{}
	for _, build := range builds {
		others = append(others, build.Relation(r.Target))
		maps.Copy(r.Types, build.Types)
	}
	r.retype(func(i int) string { return r.Types[r.Form.column(r.Shape.Columns[i].Name)] })
	if r.Built = r.current(); r.Built.validate() != nil {
		return r.Built.validate()
	}
	step, err := k.conversion(others, append(others, k.r.Table()))
	if err != nil {
		return err
	}
	return k.steps(ctx, Create{step.To}, step)
}

// remerge follows a shard that has no rows from one set of columns to another.
func (k *change) remerge(ctx context.Context, from, to *Relation) error {
	others, err := k.shards(ctx)
	if err != nil {
		return err
	}
	step, err := k.conversion(append(slices.Clip(others), from), append(others, to))
	if err != nil {
		return err
	}
	return k.steps(ctx, step)
}

func (k *change) conversion(before, after []*Relation) (step Convert, err error) {
	step = Convert{Rows: Converted, KeepDropped: k.OnDDL == KeepData}
	if step.From, err = union(before...); err == nil {
		step.To, err = union(after...)
	}
	return step, err
}

// alterShard follows an Alter barrier in one shard's rows, while the table has the columns of before and after.
func (k *change) alterShard(ctx context.Context, was *Record) error {
	others, err := k.shards(ctx)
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
	assign, merged := Assign{Table: widen.To}, widen.To
	for _, c := range to.Columns[:len(k.b.From)] {
		switch origin := from.At(k.b.From[c.Index]); {
		case origin == nil && (!k.b.Fill[c.Index].Null || from.Named(c.Name) != nil || k.OnDDL == KeepData):
			assign.Set = append(assign.Set, Assignment{Column: *merged.Named(c.Name), Of: c, Value: k.b.Fill[c.Index]})
		case origin != nil && origin.Name != c.Name:
			assign.Set = append(assign.Set, Assignment{Column: *merged.Named(c.Name), From: merged.Named(origin.Name)})
		}
	}
	for _, c := range from.Columns {
		// In MySQL, a crash can leave the column that narrow drops.
		stays := slices.ContainsFunc(to.Columns, func(now Column) bool {
			return now.Name == c.Name || k.r.Form.MySQL && strings.EqualFold(now.Name, c.Name)
		})
		if !stays && k.OnDDL != KeepData && (narrow.To.Named(c.Name) != nil || k.r.Form.MySQL) {
			assign.Set = append(assign.Set, Assignment{Column: *merged.Named(c.Name), Of: c, Value: schema.Value{Null: true}})
		}
	}
	if k.tidying = append(k.tidying, narrow); assign.Set == nil {
		return k.steps(ctx, widen)
	}
	return k.steps(ctx, widen, assign)
}
