// Package batch reduces a run of a table's records to the changes that decide
// its outcome. It does no I/O.
package batch

import (
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/envelope"
)

// Change is a record that must be written.
type Change struct {
	*kgo.Record
	// New is set when the batch's first record for the key has no before-image, so the target probably lacks the row.
	New bool
}

// Reducer reuses its memory, and is for one goroutine.
type Reducer struct {
	slots map[string]int
	sized int
}

// Reduce appends to dst the last change of each key, or every change of a keyless table.
// Tombstones, markers and truncate events, for which there is a barrier, are left out.
func (r *Reducer) Reduce(dst []Change, codec *envelope.Codec, keyless bool, records []*kgo.Record) []Change {
	// Clearing costs as much as the largest batch did, which small ones must not pay.
	if r.slots == nil || len(records) < r.sized/16 {
		r.slots, r.sized = map[string]int{}, 0
	}
	slots := r.slots
	r.sized = max(r.sized, len(records))
	defer clear(slots)
	for _, record := range records {
		if record.Value == nil || record.Attrs.IsControl() || record.Key == nil && codec.IsTruncate(record.Value) {
			continue
		}
		if !keyless {
			key := unsafe.String(unsafe.SliceData(record.Key), len(record.Key))
			if slot, seen := slots[key]; seen {
				dst[slot].Record = record
				continue
			}
			slots[key] = len(dst)
		}
		dst = append(dst, Change{record, codec.IsNew(record.Value)})
	}
	return dst
}
