package publish

import (
	"strconv"
	"sync"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/schema"
)

// Table is where and how one table's rows are published in one epoch. It is safe for concurrent use.
type Table struct {
	Codec *envelope.Codec
	// Shape is as it is published, and Rules, if there are any, make its rows from the source's.
	Shape *schema.Table
	Rules *rules.Plan
	Topic kafka.Topic
	// MaxBytes is the topic's limit for a batch.
	MaxBytes int
	headers  []kgo.RecordHeader
}

// InEpoch returns the table with another epoch on its records.
func (t Table) InEpoch(epoch int64) *Table {
	t.headers = []kgo.RecordHeader{{Key: control.EpochHeader, Value: strconv.AppendInt(nil, epoch, 10)}}
	return &t
}

// byKey hashes as Kafka's Java client does. It keeps no state for records that have a key.
var byKey = kgo.StickyKeyPartitioner(nil).ForTopic("")

const (
	slabBytes = 256 << 10
	// recordBytes is what a record costs in memory besides its key and value.
	recordBytes = int(unsafe.Sizeof(kgo.Record{}))
	// framingBytes leaves room for headers and the batch around a record.
	framingBytes = 16 << 10
)

type slab = [slabBytes]byte

var (
	slabs   = sync.Pool{New: func() any { return new(slab) }}
	batches = sync.Pool{New: func() any { return &Batch{tables: map[string]bool{}} }}
)

// Batch collects encoded records. Their bytes lie in slabs that later batches reuse.
type Batch struct {
	// Bytes is the memory that the batch holds.
	Bytes int
	// End is the cut after the batch, without its extents.
	End control.Cut

	records []kgo.Record
	// tables are the topics that have records, and last is the latest one's.
	tables   map[string]bool
	last     *Table
	barriers []placed
	sides    []*kgo.Record
	state    []state.Record
	slabs    []*slab
	scratch  [2]rules.Scratch
	free     []byte // the unused end of the last slab, with length 0
}

// placed is a barrier and the number of records before it.
type placed struct {
	*control.Barrier
	after int
	// alone is set if it lies between two source transactions.
	alone bool
}

// NewBatch returns an empty batch.
func NewBatch() *Batch { return batches.Get().(*Batch) }

// Release recycles a batch that is published or no longer wanted.
func (b *Batch) Release() {
	for _, s := range b.slabs {
		slabs.Put(s)
	}
	clear(b.records)
	clear(b.tables)
	*b = Batch{records: b.records[:0], tables: b.tables, scratch: b.scratch}
	batches.Put(b)
}

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.records) }

// Tables returns the number of tables whose changes were added.
func (b *Batch) Tables() int { return len(b.tables) }

// Empty reports whether the batch has nothing for consumers.
func (b *Batch) Empty() bool { return len(b.records) == 0 && len(b.barriers) == 0 && len(b.sides) == 0 }

// room returns a slice to append to.
func (b *Batch) room() []byte {
	if cap(b.free) < 2<<10 {
		s := slabs.Get().(*slab)
		b.slabs, b.free = append(b.slabs, s), s[:0]
	}
	return b.free
}

// keep claims what was appended to room. What did not fit has moved to memory of its own.
func (b *Batch) keep(encoded []byte) []byte {
	if len(encoded) <= cap(b.free) {
		b.free = b.free[len(encoded):len(encoded)]
	} else if len(encoded) < slabBytes/2 {
		b.Bytes, b.free = b.Bytes+cap(b.free), nil
	}
	b.Bytes += len(encoded)
	return encoded
}

func (b *Batch) key(t *Table, row schema.Row) []byte {
	if row == nil || t.Shape.Keyless() {
		return nil
	}
	return b.keep(t.Codec.AppendKey(b.room(), row))
}

// Take moves a chunk's records into b, in the table's current epoch, except
// those whose key is stale. The chunk is released.
func (b *Batch) Take(chunk *Batch, t *Table, stale func(key []byte) bool) {
	for i := range chunk.records {
		if record := &chunk.records[i]; !stale(record.Key) {
			record.Headers = t.headers
			b.records = append(b.records, *record)
		}
	}
	b.slabs, chunk.slabs = append(b.slabs, chunk.slabs...), nil
	b.Bytes += chunk.Bytes
	chunk.Release()
}

// AddBarrier places a barrier after the records so far. Its offsets are filled in when it is published.
func (b *Batch) AddBarrier(barrier *control.Barrier, betweenTransactions bool) {
	barrier.Version = control.Version
	b.barriers = append(b.barriers, placed{barrier, len(b.records), betweenTransactions})
	b.Bytes += 16 << 10
}

// AddState adds a record for the state topic.
func (b *Batch) AddState(record state.Record) { b.state = append(b.state, record) }
