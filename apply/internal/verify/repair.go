package verify

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// repair has capture send what differs again, waits for it, and compares those tables once more.
func (r *Run) repair(ctx context.Context, report *Report, estimates map[schema.Name]int64) error {
	mendable := slices.DeleteFunc(slices.Clone(report.Tables), func(t *Result) bool { return t.repair == nil })
	if len(mendable) == 0 {
		return nil
	}
	if r.pipeline.lacksCapture() {
		report.Notes = append(report.Notes, "Nothing was repaired, since it is capture that sends the rows again.")
		return nil
	}
	again := map[schema.Name]int64{}
	for _, t := range mendable {
		if err := t.repair.Send(ctx, r.Target.Job, r.Kafka); err != nil {
			return err
		}
		again[t.name] = estimates[t.name]
	}
	if err := r.pipeline.settle(ctx, func(name schema.Name) bool { _, sent := again[name]; return sent }); err != nil {
		return err
	}
	results, err := r.compareAll(ctx, again)
	for i, result := range results {
		mendable[i].After = result
	}
	return err
}

// request returns what makes capture mend the table's differences, or nil if nothing that it can send would.
func (t *table) request() *control.Request {
	differences := t.result.Differences
	switch {
	case len(differences) == 0:
		return nil
	case t.comparable:
		return t.requestRows()
	case differences[0].Kind == OtherShape,
		differences[0].Kind == MissingColumn && t.stored.Shape.Find(differences[0].Columns[0]) < 0: // it was never published, so not dropped in the target
		return t.requestResync()
	}
	return nil
}

func (t *table) requestResync() *control.Request {
	return &control.Request{Resync: []schema.Name{t.name}}
}

// requestRows asks for the rows that differ. It takes a resync if not all are known, or capture could not find one by the key that verify has.
func (t *table) requestRows() *control.Request {
	if t.result.Cut {
		return t.requestResync()
	}
	var keys []schema.Row
	for key := range t.differing {
		values := t.form.Key(key)
		for part, v := range values {
			if !t.form.Plain(part, v) {
				return t.requestResync()
			}
		}
		keys = append(keys, values)
	}
	return new(control.RepairOf(t.stored.Shape, keys))
}
