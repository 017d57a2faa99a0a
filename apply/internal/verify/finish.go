package verify

import (
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// maxListed bounds the differences that a run keeps.
const maxListed = 100_000

// finish completes the result, with the request that repairs it.
func (t *table) finish() *Result {
	result := t.result
	result.Rows, result.Count = t.rows.Load(), int64(len(result.Differences))
	switch {
	case result.Count == 0:
	case t.comparable:
		result.repair = t.repairOfRows()
	case len(result.Differences) == 1 && result.Differences[0].Kind == OtherShape,
		result.Differences[0].Kind == MissingColumn && t.stored.Shape.Find(result.Differences[0].Columns[0]) < 0:
		result.repair = &control.Request{Resync: []schema.Name{result.name}}
	}
	room := maxListed - (t.listed.Add(result.Count) - result.Count)
	result.Differences = slices.Clone(result.Differences[:max(min(room, result.Count), 0)])
	return result
}

// repairOfRows asks for the rows that differ, or for all where the key of one is not the published key.
func (t *table) repairOfRows() *control.Request {
	resync := &control.Request{Resync: []schema.Name{t.result.name}}
	var keys []schema.Row
	for key := range t.differing {
		values := t.form.Key(key)
		for part, v := range values {
			if !t.form.Plain(part, v) {
				return resync
			}
		}
		keys = append(keys, values)
	}
	if t.result.Cut {
		return resync
	}
	return new(t.stored.Repair(keys))
}
