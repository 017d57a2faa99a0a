package verify

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/schema"
)

var errChanged = errors.New("DDL changed it during each attempt")

// table is one attempt to compare a table.
type table struct {
	*Run
	result *Result
	// described and actual are the source and the target as their catalogs have them. stored is what apply knows.
	described, actual *schema.Table
	stored            *target.Table
	// comparable is set if the rows can be compared. If not, result says why.
	comparable bool
	// walkable is set if both sides can be read in ranges of the key, and by keys.
	walkable bool
	rules    *rules.Plan
	// form is for the rules' columns, and published for the same in the topic's order.
	form, published *form.Form
	// In a shared target, owned has the rows that apply wrote. Otherwise it is target.
	source, target, owned *reader

	rows, rowBytes atomic.Int64
	suspects       suspects
	// differing are the keys of the rows that are found to differ.
	differing map[string]bool
}

func (t *table) describe(ctx context.Context, w *worker) (described *schema.Table, walkable bool, err error) {
	var key []string
	for i := 0; t.stored != nil && i < len(t.stored.Shape.Key); i++ {
		key = append(key, t.stored.Shape.Columns[t.stored.Shape.Key[i].Column].Name)
	}
	if described, err = w.source.Describe(ctx, t.result.name); err == nil {
		walkable, err = w.source.FindKey(ctx, described, key)
	}
	return described, walkable, err
}

// plan finds out how to compare the table, or why it cannot be.
func (t *table) plan(ctx context.Context) error {
	name, result := t.result.name, t.result
	stored, unsettled := t.pipeline.table(name)
	if unsettled {
		result.Skipped = "its snapshot is not finished"
		return nil
	}
	t.stored = stored
	err := t.with(ctx, func(w *worker) (err error) {
		if t.described, t.walkable, err = t.describe(ctx, w); err == nil && stored.Active() {
			result.Target = stored.Target.String()
			t.actual, err = w.target.Describe(ctx, schema.Name{DB: stored.Target.Schema, Table: stored.Target.Table})
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case t.described.Columns == nil:
		result.Skipped = "the source has no such table, or its user cannot see it"
	case !t.Capture.Source.Tables.Match(name.String()):
		result.Skipped = "the job captures it, but source.tables does not match it"
	case t.actual == nil || t.actual.Columns == nil:
		result.Differences = []Difference{{Kind: MissingTable}}
	case stored.MaskedKey && !t.Capture.rules().HidesKey(stored.Shape): // the source's keys would be printed, and a repair would send them to Kafka
		result.Skipped = "capture masks its key, and the rules given here do not: give --source the file that capture runs with"
	default:
		return t.fit()
	}
	return nil
}

// repeats reports whether an attempt that could not compare rows ended as the one before it.
func (t *table) repeats(former *table) bool {
	return former != nil && reflect.DeepEqual(t.result, former.result) && reflect.DeepEqual(t.described, former.described)
}

// fit matches the columns that the source and the rules give with those that are published, and with the target's.
func (t *table) fit() (err error) {
	expected, published, relation := t.described, t.stored.Shape, t.stored.Table()
	if t.rules, err = t.Capture.rules().Compile(t.described); err != nil {
		return err
	} else if t.rules != nil {
		expected = t.rules.Shape
	}
	if t.result.Differences = t.misfits(expected, published, relation); t.result.Differences != nil {
		return nil
	}
	postgres := !t.Target.IsMySQL()
	t.form, t.published = &form.Form{Postgres: postgres}, &form.Form{Postgres: postgres}
	t.source = &reader{t, side.View{Name: t.described.Name, Columns: t.described.Columns}, form.Source, t.described}
	t.target = &reader{t, side.View{Postgres: postgres, Name: t.actual.Name}, form.Target, &t.form.Shape}
	for i, c := range expected.Columns {
		written := relation.At(published.Find(c.Name))
		held, conversion, known := t.find(written.Name), form.Conversion{To: c}, true
		if written.Type != "" {
			conversion, known = t.form.Convert(c, *held)
		}
		if !known && written.Key {
			t.result.Skipped = fmt.Sprintf("what the type %s does to its key column %s is not known", written.Type, c.Name)
			return nil
		} else if !known {
			t.result.Uncompared = append(t.result.Uncompared, c.Name)
			continue
		}
		t.form.Add(expected, i, conversion)
		t.published.Add(published, written.Index, conversion)
		t.target.Columns = append(t.target.Columns, *held)
	}
	if t.form.Shape.Columns == nil {
		t.result.Skipped = "what their types do to its columns is not known"
		return nil
	}
	t.fitKey(expected)
	t.narrow(relation)
	t.comparable = true
	return nil
}

// find returns a column of the target, or nil. MySQL ignores the letter case of its name, and PostgreSQL does not.
func (t *table) find(name string) *schema.Column {
	i := slices.IndexFunc(t.actual.Columns, func(c schema.Column) bool { return c.Name == name })
	if t.Target.IsMySQL() {
		i = t.actual.Find(name)
	}
	if i < 0 {
		return nil
	}
	return &t.actual.Columns[i]
}

func (t *table) misfits(expected, published *schema.Table, relation *target.Relation) (all []Difference) {
	columns := map[Kind][]string{}
	for i, c := range expected.Columns {
		at := published.Find(c.Name)
		if at < 0 || t.find(relation.At(at).Name) == nil {
			columns[MissingColumn] = append(columns[MissingColumn], c.Name)
		} else if p := &published.Columns[at]; p.Kind() != c.Kind() || p.Scale < c.Scale || p.Kind() == schema.KindDecimal && p.Scale != c.Scale ||
			slices.Index(expected.KeyColumns(), i) != slices.Index(published.KeyColumns(), at) {
			columns[OtherShape] = append(columns[OtherShape], c.Name)
		}
	}
	for _, c := range relation.Columns {
		if c.Role == target.Data && expected.Find(c.Source.Name) < 0 {
			columns[OtherShape] = append(columns[OtherShape], c.Source.Name)
		} else if c.Role != target.Data && t.find(c.Name) == nil {
			columns[MissingColumn] = append(columns[MissingColumn], c.Name)
		}
	}
	for _, kind := range []Kind{MissingColumn, OtherShape} {
		if columns[kind] != nil {
			all = append(all, Difference{Kind: kind, Columns: columns[kind]})
		}
	}
	return all
}

// fitKey gives each side the columns by which it can find a key.
func (t *table) fitKey(expected *schema.Table) {
	for part, i := range expected.KeyColumns() {
		if t.rules != nil {
			i = t.rules.From[i]
		}
		var from *schema.Column
		if i >= 0 {
			from = &t.described.Columns[i]
		}
		to := &t.target.Columns[t.form.Shape.Key[part].Column]
		t.source.Key, t.target.Key = append(t.source.Key, from), append(t.target.Key, to)
		t.walkable = t.walkable && from != nil && side.Ordered(from) && side.Ordered(to) && (t.form.Postgres || to.Type != schema.Text && to.Type != schema.Blob) && // of those, MySQL indexes a prefix
			form.Family(from) == form.Family(to) && (form.Exact(from.Charset) || from.Charset == "ascii" || from.Charset == "binary")
	}
}

// narrow leaves out the rows of other shards and those that are marked as deleted, and tells apart those that apply wrote.
func (t *table) narrow(relation *target.Relation) {
	view := &t.target.View
	if shard := relation.Shard; shard != nil {
		for i, name := range []string{shard.DB, shard.Table} {
			c := t.find(relation.Role(target.SourceDB + target.Role(i)).Name)
			view.Filters = append(view.Filters, view.Column(c.Name)+" = "+view.Text(c, name))
		}
	}
	if deleted := relation.Role(target.Deleted); deleted != nil && view.Postgres {
		view.Filters = append(view.Filters, "NOT "+view.Column(deleted.Name)+"::text::boolean")
	} else if deleted != nil {
		view.Filters = append(view.Filters, view.Column(deleted.Name)+" = 0")
	}
	t.owned = t.target
	if ledger := t.stored.Ledger(); ledger != nil && !ledger.Keyless() {
		var same []string
		for _, c := range ledger.Key {
			same = append(same, "l."+view.Quote(c.Name)+" = "+view.Column(c.Name))
		}
		t.owned = new(*t.target)
		t.owned.Filters = append(slices.Clip(view.Filters), "EXISTS (SELECT 1 FROM "+view.Table(schema.Name{DB: ledger.Name.Schema, Table: ledger.Name.Table})+
			" l WHERE "+strings.Join(same, " AND ")+")")
	}
}
