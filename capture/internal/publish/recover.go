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

// sentinel is the record of a transaction that has no other.
var sentinel = state.Record{Key: []byte("start")}

// Recover fences any earlier producer of the job, and returns the state that it last committed. The last transaction
// then has one outcome in all its partitions (see markers.go), or else the state is torn.
func (p *Publisher) Recover(ctx context.Context) (*state.State, error) {
	if err := p.fence(ctx); err != nil {
		return nil, err
	}
	// Markers and aborted records take offsets too, so only a record of our own marks the end for certain.
	ends := kafka.Offsets{}
	if err := p.transact(ctx, kgo.TryCommit, func(ctx context.Context) (kafka.Offsets, error) { return ends, p.writeLast(ctx, sentinel, ends) }); err != nil {
		return nil, err
	}
	end := ends[state.Topic(p.job)][0]
	stored, err := state.ReadTo(ctx, p.settings, p.job, end)
	if err == nil && !stored.Torn {
		if stored.Torn, err = p.reconcile(ctx, stored, end); err == nil && stored.Torn {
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
func (p *Publisher) fence(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if _, _, err := p.client.ProducerID(ctx); err != nil {
		return fmt.Errorf("commit to Kafka: %w", kafka.Classify(err))
	}
	topic := state.Topic(p.job)
	stable, ends, err := kafka.Bounds(ctx, p.client, topic)
	if err != nil || len(ends.Above(stable)) == 0 {
		return err
	}
	last, err := state.LastCommit(ctx, p.settings, p.job, stable[topic][0], ends[topic][0])
	if err != nil {
		return err
	}
	var found kafka.Outcomes
	if last != nil { // or it never came as far as its commit
		if found, err = kafka.ReadOutcomes(ctx, p.settings, p.client, last.Ends); err != nil {
			return err
		}
	}
	if found.Expired && !found.Committed && !found.Aborted {
		if err := p.storeTorn(ctx); err != nil {
			return err
		}
	}
	return p.mark(ctx, ends, kgo.TransactionEndTry(found.Committed))
}

// reconcile commits the last transaction where it is open, if the state has it. It reports whether any partition has
// the other outcome, as after someone aborted it there by hand, or a crash cut the commit short.
func (p *Publisher) reconcile(ctx context.Context, stored *state.State, end int64) (torn bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	aborted, err := stored.AbortedCommit(ctx, p.settings, p.job, end)
	switch {
	case err != nil:
		return false, err
	case aborted != nil:
		found, err := p.audit(ctx, aborted.Ends)
		return found.Committed, err
	case stored.Commit == nil:
		return p.anyOpen(ctx, stored)
	}
	for {
		found, err := p.audit(ctx, stored.Commit.Ends)
		if err != nil || found.Aborted || len(found.Open) == 0 {
			return found.Aborted, err
		}
		if err := p.mark(ctx, found.Open, kgo.TryCommit); err != nil {
			return false, err
		}
	}
}

// audit reads a transaction's markers. It does without them if it may not read them and none is missing.
func (p *Publisher) audit(ctx context.Context, written kafka.Offsets) (kafka.Outcomes, error) {
	found, err := kafka.ReadOutcomes(ctx, p.settings, p.client, written)
	if errors.Is(err, kerr.TopicAuthorizationFailed) && len(found.Open) == 0 {
		slog.Warn("cannot check that Kafka has the last commit whole", "cause", err.Error())
		return found, nil
	}
	return found, err
}

// anyOpen is for a state that does not say where its transaction lies. Nothing then tells how an open partition should end.
func (p *Publisher) anyOpen(ctx context.Context, stored *state.State) (bool, error) {
	if stored.Job == nil {
		return false, nil
	}
	topics := []string{control.Topic(p.job), control.CutTopic(p.job)}
	for _, t := range stored.Tables {
		if t.Topic.Name != "" {
			topics = append(topics, t.Topic.Name)
		}
	}
	stable, ends, err := kafka.Bounds(ctx, p.client, topics...)
	return len(ends.Above(stable)) > 0, err
}
