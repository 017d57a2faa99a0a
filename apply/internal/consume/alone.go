package consume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// With whole transactions, one member reads every partition and the others stand by. The group only
// chooses that member, by giving it the cut topic. Safety does not rest on the choice, but on the marks.

// electing has a name of its own, so that Kafka refuses a group whose members disagree on target.consistency, or on their tables.
type electing struct {
	kgo.GroupBalancer
	subset string
}

func (e electing) ProtocolName() string { return "millrace-transaction" + e.subset }

var errReplaced = service.Passing(errors.New("another member has taken over"))

// beginAlone waits until this member is the one, and starts to read.
func (m *Member) beginAlone(ctx context.Context, controlTopic kafka.Topic) (err error) {
	if err := m.awaitElection(ctx); err != nil {
		return err
	}
	if err := m.resume(ctx, controlTopic); err != nil {
		return err
	}
	// A partition that was parked is asked for only after the fetch under way, and the goal waits for it.
	if m.client, err = kafka.Connect(ctx, m.Kafka, append(slices.Clip(reading), kgo.FetchMaxWait(100*time.Millisecond))...); err != nil {
		return err
	}
	if err := m.checkTopics(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	marks, err := m.catalog.Marks(ctx)
	m.cuts = &cutter{}
	m.consumeAlone(marks)
	return err
}

func (m *Member) awaitElection(ctx context.Context) error {
	cuts, elected := control.CutTopic(m.Target.Job), make(chan struct{})
	elect := sync.OnceFunc(func() { close(elected) })
	replaced := func(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
		if len(lost) > 0 {
			m.fail(errReplaced)
		}
	}
	m.evictDead(ctx)
	if err := m.join(ctx, kgo.ConsumeTopics(cuts), kgo.Balancers(electing{kgo.CooperativeStickyBalancer(), m.Target.Subset()}),
		kgo.OnPartitionsLost(replaced), kgo.OnPartitionsRevoked(replaced),
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, given map[string][]int32) {
			if client.PauseFetchTopics(cuts); len(given[cuts]) > 0 {
				elect()
			} else if m.Watch.Status.State() != status.Streaming {
				slog.Info("standing by: another member writes the transactions")
				m.Watch.Status.Enter(status.Standby)
			}
		})); err != nil {
		return err
	}
	go func() { // only polling tells of a refusal to join
		for ctx.Err() == nil {
			if err := kafka.Classify(kafka.Poll(ctx, m.member).Err()); err != nil && !service.IsPassing(err) {
				m.fail(fmt.Errorf("join the group %s: %w", m.Target.Group, err))
			}
		}
	}()
	select {
	case <-elected:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// consumeAlone reads the partitions that have these marks, if their tables are active and it does not yet.
func (m *Member) consumeAlone(marks map[target.Partition]int64) {
	starts := byPartition[kgo.Offset]{}
	for id, mark := range marks {
		if t := m.tables[id.Topic]; t == nil || !t.Active() || m.partitions[id] != nil {
			continue
		}
		starts.set(id, kgo.NewOffset().At(m.own(id, mark).fetched))
	}
	m.client.AddConsumePartitions(starts)
}
