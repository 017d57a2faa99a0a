package consume

import (
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// queueBytes bounds the records in memory, give or take one fetch.
const queueBytes = 32 << 20

// partition is one that the member has. Member.mu guards it.
type partition struct {
	target.Partition
	table *table
	// Four offsets, in rising order.
	mark     int64 // the next to write, as the target has it
	position int64 // likewise, but past the transaction markers that follow
	fetched  int64 // after the queue
	end      int64 // after the last committed record in Kafka

	queue []*kgo.Record
	// writing is the first record that a writer has taken.
	writing *kgo.Record
	// bytes is the size of the queue, and of what a writer has taken from it.
	bytes int

	scheduled bool // it is in Member.ready
	busy      bool // a writer has it
	overdue   bool // the mark should catch up with the position
	released  bool
	parked    bool // its queue lay past the goal and was dropped, to be fetched again
}

// size is what a record takes in memory.
func size(r *kgo.Record) int { return len(r.Key) + len(r.Value) + int(unsafe.Sizeof(*r)) + 64 }

func sizeOf(records []*kgo.Record) (total int) {
	for _, r := range records {
		total += size(r)
	}
	return total
}

func countData(records []*kgo.Record) (count int64) {
	for _, r := range records {
		if !r.Attrs.IsControl() {
			count++
		}
	}
	return count
}

// schedule offers a partition to the writers if it has something to write.
func (m *Member) schedule(p *partition) {
	if p.busy || p.scheduled || p.released {
		return
	}
	for len(p.queue) > 0 && p.queue[0].Attrs.IsControl() {
		p.position = p.queue[0].Offset + 1
		m.account(p, -size(p.queue[0]))
		p.queue[0], p.queue = nil, p.queue[1:]
	}
	limit := m.limit(p)
	writable := len(p.queue) > 0 && control.EpochOf(p.queue[0]) <= p.table.Epoch && p.queue[0].Offset < limit
	if len(p.queue) > 0 && !writable {
		p.position = p.queue[0].Offset // whatever lies between was aborted
	}
	// A write without rows moves the mark, which a barrier or the goal may be waiting for.
	passes := func(offset int64) bool { return p.mark < offset && offset <= p.position }
	if writable || p.position > p.mark && (p.overdue || passes(p.table.nextOffset(p.Number)) || passes(limit)) {
		p.scheduled, m.ready = true, append(m.ready, p)
		m.changed.Broadcast()
	}
}

func (m *Member) account(p *partition, bytes int) { p.bytes, m.queued = p.bytes+bytes, m.queued+bytes }

// byPartition is how the Kafka client takes a value for each of some partitions.
type byPartition[V kgo.Offset | kgo.EpochOffset] map[string]map[int32]V

func (b byPartition[V]) set(id target.Partition, value V) {
	if b[id.Topic] == nil {
		b[id.Topic] = map[int32]V{}
	}
	b[id.Topic][id.Number] = value
}
