package publish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Recover fences any earlier producer of the job, and returns the state that it last committed. The last transaction
// then has one outcome in all its partitions (see markers.go), or else the state is torn.
func (p *Publisher) Recover(ctx context.Context) (*state.State, error) {
	wasOpen, err := p.fence(ctx)
	if err != nil {
		return nil, err
	}
	// Markers and aborted records take offsets too, so only a record of our own marks the end for certain.
	ends := kafka.Offsets{}
	if err := p.transact(ctx, kgo.TryCommit, func(ctx context.Context) (kafka.Offsets, error) {
		return ends, p.writeLast(ctx, state.StartRecord(), ends)
	}); err != nil {
		return nil, err
	}
	end := ends[state.Topic(p.job)][0]
	stored, err := state.ReadTo(ctx, p.settings, p.job, end)
	if err == nil && !stored.Torn {
		if stored.Torn, err = p.reconcile(ctx, stored, end, wasOpen); err == nil && stored.Torn {
			err = p.storeTorn(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	p.torn = stored.Torn
	return stored, nil
}

// storeTorn keeps the finding, since the records that show it may expire before anyone acts.
func (p *Publisher) storeTorn(ctx context.Context) error {
	return kafka.Put(ctx, p.settings, p.stateRecord(state.TornRecord(true)))
}

// fence has the coordinator end the last producer's transaction. If that stays open in the state topic, fence ends it
// there as it has ended elsewhere. If it is open everywhere, no reader has seen it, so it is aborted.
func (p *Publisher) fence(ctx context.Context) (wasOpen bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if _, _, err := p.client.ProducerID(ctx); err != nil {
		return false, fmt.Errorf("commit to Kafka: %w", kafka.Classify(err))
	}
	topic := state.Topic(p.job)
	stable, ends, err := kafka.Bounds(ctx, p.client, topic)
	if err != nil || len(ends.Above(stable)) == 0 {
		return false, err
	}
	var found kafka.Outcomes
	last, err := state.LastCommit(ctx, p.settings, p.job, stable[topic][0], ends[topic][0])
	if last != nil { // or it never came as far as its commit
		found, err = kafka.ReadOutcomes(ctx, p.settings, p.client, last.Producer, last.Ends)
	}
	if err == nil && found.Expired && !found.Committed && !found.Aborted {
		err = p.storeTorn(ctx)
	}
	if err != nil {
		return true, err
	}
	return true, p.mark(ctx, ends, kgo.TransactionEndTry(found.Committed))
}

// reconcile commits the last transaction where it is open, if the state has it. It reports whether any partition has
// the other outcome, as after someone aborted it there by hand, or a fault cut the commit short.
func (p *Publisher) reconcile(ctx context.Context, stored *state.State, end int64, wasOpen bool) (torn bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if torn, err := p.overtaken(ctx, stored.Commit); err != nil || torn {
		return torn, err
	}
	aborted, err := stored.AbortedCommit(ctx, p.settings, p.job, end)
	switch {
	case err != nil:
		return false, err
	case aborted != nil:
		found, err := p.audit(ctx, aborted)
		return found.Committed, err
	case stored.Job == nil && stored.Commit == nil:
		return false, nil
	case stored.Commit == nil: // nothing tells how a partition that is open should end
		open, err := p.anyOpen(ctx, stored)
		return open || wasOpen, err
	}
	for {
		found, err := p.audit(ctx, stored.Commit)
		if err != nil || found.Aborted || len(found.Open) == 0 {
			return found.Aborted, err
		}
		if err := p.mark(ctx, found.Open, kgo.TryCommit); err != nil {
			return false, err
		}
	}
}

// overtaken reports whether a cut was committed after the state's own commit, if it has one. Compaction may have
// removed every other trace of a transaction that was aborted only in the state topic.
func (p *Publisher) overtaken(ctx context.Context, last *state.Commit) (found bool, err error) {
	topic := control.CutTopic(p.job)
	stable, err := kafka.List(ctx, p.client, kafka.StableEnds, topic)
	if err != nil || last == nil || stable[topic][0] <= last.Cuts+1 { // there is no room for a cut and its marker
		return false, err
	}
	err = kafka.Read(ctx, p.settings, []kafka.Span{{Topic: topic, From: last.Cuts, To: stable[topic][0]}}, func(r *kgo.Record) bool {
		found = r.Attrs.IsTransactional()
		return !found
	})
	return found, err
}

// audit reads a transaction's markers. If none is missing, it does without those that it may not read, or that do
// not come: Redpanda can remove them from a compacted topic.
func (p *Publisher) audit(ctx context.Context, c *state.Commit) (kafka.Outcomes, error) {
	limited, cancel := context.WithTimeout(ctx, commitTimeout/2)
	defer cancel()
	found, err := kafka.ReadOutcomes(limited, p.settings, p.client, c.Producer, c.Ends)
	unreadable := errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
	if unreadable && found.Open != nil && len(found.Open) == 0 {
		slog.Warn("cannot check that Kafka has the last commit whole", "cause", err.Error())
		return found, nil
	}
	return found, err
}

// anyOpen reports whether a transaction is open in any topic that apply reads.
func (p *Publisher) anyOpen(ctx context.Context, stored *state.State) (bool, error) {
	topics := []string{control.Topic(p.job), control.CutTopic(p.job)}
	for _, t := range stored.Tables {
		if t.Topic.Name != "" {
			topics = append(topics, t.Topic.Name)
		}
	}
	stable, ends, err := kafka.Bounds(ctx, p.client, topics...)
	return len(ends.Above(stable)) > 0, err
}
