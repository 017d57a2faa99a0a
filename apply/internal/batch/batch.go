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
	// Gone is set when an absence followed the record, in a table with soft deletes.
	Gone bool
}

// Reducer reuses its memory, and is for one goroutine.
type Reducer struct {
	slots  map[string]int
	sized  int
	reader envelope.Reader
}

// Reduce appends to dst the last change of each key, or every change of a keyless table.
// Tombstones, markers and truncate events, for which there is a barrier, are left out.
// With soft deletes, an absence does not replace a change, since that has the row's last values.
func (r *Reducer) Reduce(dst []Change, codec *envelope.Codec, keyless, soft bool, records []*kgo.Record) []Change {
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
				change := &dst[slot]
				if change.Gone = soft && r.isAbsence(codec, record.Value); !change.Gone {
					change.Record = record
				}
				continue
			}
			slots[key] = len(dst)
		}
		dst = append(dst, Change{Record: record, New: codec.IsNew(record.Value)})
	}
	return dst
}

func (r *Reducer) isAbsence(codec *envelope.Codec, value []byte) bool {
	_, after, err := r.reader.Read(codec, value)
	return err == nil && after == nil && r.reader.FromSnapshot(codec)
}
