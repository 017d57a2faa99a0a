package verify

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

const (
	// attempts bounds how often a table's comparison begins.
	attempts = 4
	// maxListed bounds the differences that a run keeps.
	maxListed = 100_000
)

// errChanged ends an attempt whose plan no longer holds. Its text is for the last one.
var errChanged = errors.New("DDL changed it during each attempt")

// table is one attempt to compare a table.
type table struct {
	run    *Run
	name   schema.Name
	result *Result

	// These are set by plan.

	// described and actual are the source and the target as their catalogs have them.
	described, actual *schema.Table
	// stored is what apply knows. Its Shape is the published one.
	stored *target.Table
	// comparable is set if the rows can be compared. If not, result says why.
	comparable bool
	// walkable is set if both sides can be read in ranges of the key, and by keys.
	walkable bool
	// form digests the rows of both sides, and topicForm those of the topic, whose columns can be in another order.
	form, topicForm *form.Form
	// If the target had rows before, owned reads only those that apply wrote. Otherwise it is target.
	source, target, owned *reader

	// These are filled by scan and judge.

	// rows counts the source's. rowBytes is their size in the last read, by which the next is sized.
	rows, rowBytes atomic.Int64
	suspects       suspects
	// differing are the keys of the rows that are found to differ.
	differing map[string]bool
}

// compare begins again when DDL or a lost connection gets in the way. What it finds wrong with
// the table's columns may be DDL on its way too, so it must find the same after the target has caught up.
func (r *Run) compare(ctx context.Context, name schema.Name) (*Result, error) {
	var former *table
	for attempt := 1; ; attempt++ {
		t := &table{run: r, name: name, result: newResult(name), differing: map[string]bool{}}
		err := t.plan(ctx)
		if err == nil && t.comparable {
			err = t.scan(ctx)
		}
		switch {
		case errors.As(err, new(pipelineError)) || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		case err == nil && (t.comparable || t.repeats(former)):
			return t.finish(), nil
		case attempt == attempts:
			result := newResult(name)
			result.Skipped = cmp.Or(err, errChanged).Error()
			return result, nil
		}
		former = t
		r.compared.Add(-t.rows.Load())
		if service.IsPassing(err) {
			service.Sleep(ctx, time.Duration(attempt)*time.Second)
		}
		if err := t.catchUp(ctx); err != nil {
			return nil, err
		}
	}
}

// repeats reports whether an attempt that could not compare rows ended as the one before it.
func (t *table) repeats(former *table) bool {
	return former != nil && reflect.DeepEqual(t.result, former.result) && reflect.DeepEqual(t.described, former.described)
}

// catchUp waits until the target has what the source has committed to this table by now.
func (t *table) catchUp(ctx context.Context) error {
	return t.run.pipeline.catchUp(ctx, func(name schema.Name) bool { return name == t.name })
}

// countRows counts rows of the source as compared.
func (t *table) countRows(rows int64) {
	t.rows.Add(rows)
	t.run.compared.Add(rows)
}

// finish completes the result, and cuts its list to what the run still has room for.
func (t *table) finish() *Result {
	result := t.result
	result.Rows, result.Count, result.repair = t.rows.Load(), int64(len(result.Differences)), t.request()
	earlier := t.run.found.Add(result.Count) - result.Count
	room := max(maxListed-earlier, 0)
	result.Differences = slices.Clone(result.Differences[:min(room, result.Count)]) // a copy, so that the rest is freed
	return result
}
