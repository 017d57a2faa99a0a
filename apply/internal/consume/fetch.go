package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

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
	if m.queued < queueBytes && m.parked == 0 || m.stopping {
		return nil, m.stopping
	}
	m.park()
	waiting = map[string][]int32{}
	for _, p := range m.partitions {
		if p.parked || p.blocked() && m.queued >= queueBytes {
			waiting[p.Topic] = append(waiting[p.Topic], p.Number)
		}
	}
	return waiting, false
}

// park is for whole transactions, where every partition can hold a fetch of records past the goal. When they
// take too much memory it drops them, and has them fetched again once the goal has come that far.
func (m *Member) park() {
	if m.cuts == nil {
		return
	}
	back := byPartition[kgo.EpochOffset]{}
	for _, p := range m.partitions {
		switch {
		case p.parked && p.fetched < max(m.limit(p), p.table.nextOffset(p.Number)):
			p.parked, m.parked = false, m.parked-1
		case m.queued >= 2*queueBytes && !p.parked && p.blocked() && p.queue[0].Offset >= m.limit(p):
			m.account(p, -sizeOf(p.queue))
			p.parked, m.parked, p.fetched, p.queue = true, m.parked+1, p.queue[0].Offset, nil
			back.set(p.Partition, kgo.EpochOffset{Epoch: -1, Offset: p.fetched})
		}
	}
	m.client.SetOffsets(back)
}

// blocked reports whether the queue waits at a barrier or the goal.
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
