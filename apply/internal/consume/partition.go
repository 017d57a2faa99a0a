package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// queueBytes bounds the records in memory, give or take one fetch.
const queueBytes = 32 << 20

type partition struct {
	target.Partition
	table *table
	// mark is the target's. position is ahead of it by markers only, and fetched by the queue too. end is the partition's own.
	mark, position, fetched, end int64
	queue                        []*kgo.Record
	// writing is the first record that a writer has taken.
	writing *kgo.Record
	// bytes is the size of the queue, and of what a writer has taken from it.
	bytes int

	scheduled bool // it is in Member.ready
	busy      bool // a writer has it
	overdue   bool // the mark should catch up with the position
	released  bool
}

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
	passes := func(offset int64) bool { return p.mark < offset && offset <= p.position }
	if writable || p.position > p.mark && (p.overdue || passes(p.table.nextOffset(p.Number)) || passes(limit)) {
		p.scheduled, m.ready = true, append(m.ready, p)
		m.changed.Broadcast()
	}
}

// fetch fills the queues.
func (m *Member) fetch(ctx context.Context) error {
	var paused map[string][]int32
	for {
		waiting, stopping := m.awaitRoom()
		if stopping {
			return nil
		}
		if len(paused)+len(waiting) > 0 {
			m.client.PauseFetchPartitions(waiting)
			m.client.ResumeFetchPartitions(without(paused, waiting))
		}
		paused = waiting
		if err := m.poll(ctx, len(paused) > 0); err != nil {
			return err
		}
	}
}

func without(all, some map[string][]int32) map[string][]int32 {
	for topic, numbers := range all {
		all[topic] = slices.DeleteFunc(numbers, func(n int32) bool { return slices.Contains(some[topic], n) })
	}
	return all
}

// awaitRoom waits until more may be fetched. If the queues are full of records that wait at
// barriers, it returns their partitions, to be paused while the others catch up.
func (m *Member) awaitRoom() (waiting map[string][]int32, stopping bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.queued-m.blockedBytes() >= queueBytes && !m.stopping {
		m.changed.Wait()
	}
	if m.queued < queueBytes || m.stopping {
		return nil, m.stopping
	}
	waiting = map[string][]int32{}
	for _, p := range m.partitions {
		if p.blocked() {
			waiting[p.Topic] = append(waiting[p.Topic], p.Number)
		}
	}
	return waiting, false
}

func (p *partition) blocked() bool { return len(p.queue) > 0 && !p.busy && !p.scheduled }

func (m *Member) blockedBytes() (total int) {
	if m.queued >= queueBytes {
		for _, p := range m.partitions {
			if p.blocked() {
				total += p.bytes
			}
		}
	}
	return total
}

func (m *Member) poll(ctx context.Context, briefly bool) error {
	pollCtx := ctx
	if briefly { // so that paused partitions are resumed in time
		var cancel context.CancelFunc
		pollCtx, cancel = context.WithTimeout(ctx, 20*time.Millisecond)
		defer cancel()
	}
	fetches := kafka.Poll(pollCtx, m.client)
	defer m.client.AllowRebalance()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, failed := range fetches.Errors() {
		_, lost := errors.AsType[*kgo.ErrDataLoss](failed.Err)
		switch {
		case errors.Is(failed.Err, context.DeadlineExceeded):
		case lost, errors.Is(failed.Err, kerr.OffsetOutOfRange):
			return fmt.Errorf("%w: partition %d of %s does not have the offset that comes next", control.ErrGap, failed.Partition, failed.Topic)
		default:
			return fmt.Errorf("read %s: %w", cmp.Or(failed.Topic, "as the group "+m.Target.Group), kafka.Classify(failed.Err))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		p := m.partitions[target.Partition{Topic: fetched.Topic, Number: fetched.Partition}]
		if p == nil || len(fetched.Records) == 0 {
			return
		}
		p.queue, p.end, p.fetched = append(p.queue, fetched.Records...), fetched.LastStableOffset, fetched.Records[len(fetched.Records)-1].Offset+1
		m.account(p, sizeOf(fetched.Records))
		m.schedule(p)
		m.Watch.in.Add(countData(fetched.Records))
	})
	return nil
}

func (m *Member) account(p *partition, bytes int) { p.bytes, m.queued = p.bytes+bytes, m.queued+bytes }
