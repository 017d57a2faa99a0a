package target

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Reader turns a table's records into the rows that its relations take. It reuses its memory, and is for one goroutine.
type Reader struct {
	envelopes     envelope.Reader
	before, after schema.Row
	// names backs the text of the added columns: the operation's letter, the database and the table.
	names []byte
}

// Read returns the row that a change removes or replaces, and the one that it writes. With soft deletes, a delete writes one,
// unless it is an absence, which has only the key: then the row that is there is to be marked.
func (r *Reader) Read(t *Table, change batch.Change) (before, after schema.Row, err error) {
	before, after, err = r.envelopes.Read(t.Codec, change.Value)
	if err == nil && t.extended {
		before, after, err = r.extend(t, before, after, change.Gone)
	}
	if err != nil {
		err = fmt.Errorf("%w: %s, partition %d, offset %d: %w; only capture may write to that topic", control.ErrGap, change.Topic, change.Partition, change.Offset, err)
	}
	return before, after, err
}

// NeedsLedger reports whether the delete that Read has just returned may remove a row of a sink only if its ledger lists that.
// So it is with an absence: a repair reaches every group, and the source may never have had the key.
func (r *Reader) NeedsLedger(t *Table, sink *Relation) bool {
	return sink.Ledger != nil && r.envelopes.FromSnapshot(t.Codec)
}

// extend appends a value for each Role after Data to both rows.
func (r *Reader) extend(t *Table, before, after schema.Row, gone bool) (_, _ schema.Row, err error) {
	var op envelope.Op
	var commit, deleted int64
	if t.Form.Op || t.Form.CommitTime {
		op, commit, err = r.envelopes.Origin(t.Codec)
	}
	if after == nil && t.Form.SoftDelete && !r.envelopes.FromSnapshot(t.Codec) {
		after, deleted = before, 1
	} else if gone {
		op, commit, deleted = envelope.Delete, time.Now().UnixMicro(), 1
	}
	name := t.Shape.Name
	r.names = append(append(append(r.names[:0], byte(op)), name.DB...), name.Table...)
	values := [...]schema.Value{{Bytes: r.names[1 : 1+len(name.DB)]}, {Bytes: r.names[1+len(name.DB):]}, {Int: deleted}, {Bytes: r.names[:1]}, {Int: commit}}
	extended := func(buffer *schema.Row, row schema.Row) schema.Row {
		if row == nil {
			return nil
		}
		*buffer = append(append((*buffer)[:0], row...), values[:]...)
		return *buffer
	}
	return extended(&r.before, before), extended(&r.after, after), err
}

// Tally is how many copies of a keyless row come, or if negative go.
type Tally struct {
	Encoded string
	Copies  int64
}

// Net sums up a keyless table's changes. Rows are the same if encode appends the same for them.
func (r *Reader) Net(part Part, encode func(dst []byte, row schema.Row) []byte) (tallies []Tally, err error) {
	var encoded []byte
	slots := make(map[string]int, len(part.Changes))
	count := func(row schema.Row, copies int64) {
		if row == nil {
			return
		}
		encoded = encode(encoded[:0], row)
		slot, seen := slots[string(encoded)]
		if !seen {
			slot, tallies = len(tallies), append(tallies, Tally{Encoded: string(encoded)})
			slots[tallies[slot].Encoded] = slot
		}
		tallies[slot].Copies += copies
	}
	for _, change := range part.Changes {
		before, after, err := r.Read(part.Table, change)
		if err != nil {
			return nil, err
		}
		count(before, -1)
		count(after, 1)
	}
	return tallies, nil
}

// Origin returns the operation of a record of the table's epoch, and when the source committed it. For any other, it returns when that was published.
func (r *Reader) Origin(t *Table, record *kgo.Record) (envelope.Op, time.Time) {
	if t != nil {
		if _, _, err := r.envelopes.Read(t.Codec, record.Value); err == nil {
			if op, micros, err := r.envelopes.Origin(t.Codec); err == nil {
				return op, time.UnixMicro(micros)
			}
		}
	}
	return 0, record.Timestamp
}
