package verify

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
	"github.com/millrace-cdc/millrace/schema"
)

// plan finds out how to compare the table, or why it cannot be.
func (t *table) plan(ctx context.Context) error {
	name, result := t.name, t.result
	stored, unsettled := t.run.pipeline.table(name)
	if unsettled {
		result.Skipped = "its snapshot is not finished"
		return nil
	}
	t.stored = stored
	err := t.run.pool.with(ctx, func(w *worker) (err error) {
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
	case !t.run.Capture.Source.Tables.Match(name.String()):
		result.Skipped = "the job captures it, but source.tables does not match it"
	case t.actual == nil || t.actual.Columns == nil:
		result.Differences = []Difference{{Kind: MissingTable}}
	case stored.MaskedKey && !t.run.Capture.rules().HidesKey(stored.Shape): // the source's keys would be printed, and a repair would send them to Kafka
		result.Skipped = "capture masks its key, and the rules given here do not: give --source the file that capture runs with"
	default:
		return t.fit()
	}
	return nil
}

// describe returns the source table with the key that is published, and whether that has an index to read ranges by.
func (t *table) describe(ctx context.Context, w *worker) (described *schema.Table, walkable bool, err error) {
	var key []string
	if t.stored != nil {
		for _, i := range t.stored.Shape.KeyColumns() {
			key = append(key, t.stored.Shape.Columns[i].Name)
		}
	}
	if described, err = w.source.Describe(ctx, t.name); err == nil {
		walkable, err = w.source.FindKey(ctx, described, key)
	}
	return described, walkable, err
}

// checkUnchanged returns errChanged unless the plan still holds.
func (t *table) checkUnchanged(ctx context.Context) error {
	if now, unsettled := t.run.pipeline.table(t.name); unsettled || now == nil || !reflect.DeepEqual(now.Record, t.stored.Record) {
		return errChanged
	}
	return t.run.pool.with(ctx, func(w *worker) error {
		described, _, err := t.describe(ctx, w)
		if err == nil && !described.Equal(t.described) {
			return errChanged
		}
		return err
	})
}

// fit matches three lists of columns, and builds the forms and readers from them: those that are expected
// from the source and the rules, those that capture has published, and the target's.
func (t *table) fit() error {
	ruled, err := t.run.Capture.rules().Compile(t.described)
	if err != nil {
		return err
	}
	expected, published, relation := t.described, t.stored.Shape, t.stored.Table()
	if ruled != nil {
		expected = ruled.Shape
	}
	if t.result.Differences = t.misfits(expected, published, relation); t.result.Differences != nil {
		return nil
	}
	postgres := !t.run.Target.IsMySQL()
	t.form, t.topicForm = &form.Form{Postgres: postgres}, &form.Form{Postgres: postgres}
	t.source = &reader{
		View:  side.View{Name: t.described.Name, Columns: t.described.Columns},
		table: t, origin: form.Source, shape: t.described, rules: ruled, throttle: &t.run.sourceThrottle,
	}
	t.target = &reader{
		View:  side.View{Postgres: postgres, Name: t.actual.Name},
		table: t, origin: form.Target, shape: &t.form.Shape, throttle: &t.run.targetThrottle,
	}
	for i, c := range expected.Columns {
		written := relation.At(published.Find(c.Name))
		held, conversion, known := t.find(written.Name), form.Conversion{To: c}, true
		if written.Type != "" { // an override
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
		t.topicForm.Add(published, written.Index, conversion)
		t.target.Columns = append(t.target.Columns, *held)
	}
	if t.form.Shape.Columns == nil {
		t.result.Skipped = "what their types do to its columns is not known"
		return nil
	}
	t.fitKey(expected)
	t.filterTarget(relation)
	t.owned = t.ownRows()
	t.comparable = true
	return nil
}

// find returns a column of the target, or nil. MySQL ignores the letter case of its name, and PostgreSQL does not.
func (t *table) find(name string) *schema.Column {
	i := slices.IndexFunc(t.actual.Columns, func(c schema.Column) bool { return c.Name == name })
	if t.run.Target.IsMySQL() {
		i = t.actual.Find(name)
	}
	if i < 0 {
		return nil
	}
	return &t.actual.Columns[i]
}

// misfits returns the columns that keep the rows from being compared. Missing ones come first.
func (t *table) misfits(expected, published *schema.Table, relation *target.Relation) (all []Difference) {
	columns := map[Kind][]string{}
	for i, c := range expected.Columns {
		switch at := published.Find(c.Name); {
		case at < 0 || t.find(relation.At(at).Name) == nil:
			columns[MissingColumn] = append(columns[MissingColumn], c.Name)
		case !holds(&published.Columns[at], &c), slices.Index(expected.KeyColumns(), i) != slices.Index(published.KeyColumns(), at):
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

// holds reports whether a published column has the values of the expected one, in the same form.
func holds(published, expected *schema.Column) bool {
	if published.Kind() == schema.KindDecimal {
		return expected.Kind() == schema.KindDecimal && published.Scale == expected.Scale
	}
	return published.Kind() == expected.Kind() && published.Scale >= expected.Scale
}

// fitKey gives each side the columns by which it can find a key.
func (t *table) fitKey(expected *schema.Table) {
	for part, i := range expected.KeyColumns() {
		if t.source.rules != nil {
			i = t.source.rules.From[i]
		}
		var from *schema.Column // nil if a rule computes it
		if i >= 0 {
			from = &t.described.Columns[i]
		}
		to := &t.target.Columns[t.form.Shape.Key[part].Column]
		t.source.Key, t.target.Key = append(t.source.Key, from), append(t.target.Key, to)
		t.walkable = t.walkable && from != nil && t.searchable(from, to)
	}
}

// searchable reports whether each side can use its index on a key column for the values of the other.
func (t *table) searchable(from, to *schema.Column) bool {
	prefixIndex := t.run.Target.IsMySQL() && (to.Type == schema.Text || to.Type == schema.Blob)
	convertsBack := form.Exact(from.Charset) || from.Charset == "ascii" || from.Charset == "binary"
	return side.Ordered(from) && side.Ordered(to) && form.Family(from) == form.Family(to) && !prefixIndex && convertsBack
}

// filterTarget leaves out the rows of other shards, and those that are marked as deleted.
func (t *table) filterTarget(relation *target.Relation) {
	view := &t.target.View
	if shard := relation.Shard; shard != nil {
		view.KeepEqual(t.find(relation.Role(target.SourceDB).Name), shard.DB)
		view.KeepEqual(t.find(relation.Role(target.SourceTable).Name), shard.Table)
	}
	if deleted := relation.Role(target.Deleted); deleted != nil {
		view.KeepFalse(deleted.Name)
	}
}

// ownRows returns the reader of the target's rows that apply wrote. Without a key, they cannot be told from the others: see tolerates.
func (t *table) ownRows() *reader {
	ledger := t.stored.Ledger()
	if ledger == nil || ledger.Keyless() {
		return t.target
	}
	var key []string
	for _, c := range ledger.Key {
		key = append(key, c.Name)
	}
	owned := *t.target
	owned.KeepListed(schema.Name{DB: ledger.Name.Schema, Table: ledger.Name.Table}, key)
	return &owned
}
