package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// sentinel is the record of a transaction that has no other.
var sentinel = state.Record{Key: []byte("start")}

// Recover fences any earlier producer of the job, and returns the state that it last committed.
// If Kafka has left that commit open in some partitions, it is completed there (see markers.go).
func (p *Publisher) Recover(ctx context.Context) (*state.State, error) {
	if err := p.fence(ctx); err != nil {
		return nil, err
	}
	// Markers and aborted records take offsets too, so only a record of our own marks the end for certain.
	ends := kafka.Offsets{}
	if err := p.transact(ctx, kgo.TryCommit, func(ctx context.Context) (kafka.Offsets, error) { return ends, p.writeLast(ctx, sentinel, ends) }); err != nil {
		return nil, err
	}
	stored, err := state.ReadTo(ctx, p.settings, p.job, ends[state.Topic(p.job)][0])
	if err != nil {
		return nil, err
	}
	p.mending = stored.Mending != nil
	if stored.Torn, err = p.torn(ctx, stored); err != nil || stored.Torn || stored.Commit == nil {
		return stored, err
	}
	open, _, err := p.split(ctx, stored.Commit.Ends)
	if err == nil && len(open) > 0 {
		err = p.complete(ctx, open)
	}
	return stored, err
}

// fence has the coordinator end the last producer's transaction. If that then stays open in the state topic,
// fence ends it there as it has ended in its other partitions.
func (p *Publisher) fence(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if _, _, err := p.client.ProducerID(ctx); err != nil {
		return fmt.Errorf("commit to Kafka: %w", kafka.Classify(err))
	}
	topic := state.Topic(p.job)
	stable, ends, err := p.bounds(ctx, topic)
	if err != nil || len(ends.Above(stable)) == 0 {
		return err
	}
	last, err := state.ReadOpen(ctx, p.settings, kafka.Span{Topic: topic, From: stable[topic][0], To: ends[topic][0]})
	if err != nil {
		return err
	}
	if torn, err := p.torn(ctx, &state.State{Mending: last.Mending}); err != nil {
		return err
	} else if last.Commit == nil || torn { // without that record, it never came as far as its commit
		return p.mark(ctx, ends, kgo.TryAbort)
	}
	open, closed, err := p.split(ctx, last.Commit.Ends)
	if err != nil {
		return err
	}
	switch committed, err := p.committedIn(ctx, closed); {
	case errors.Is(err, kafka.ErrNoMarker): // since these are not open, the record makes the state count as torn
		if err := kafka.Put(ctx, p.settings, p.stateRecord(state.MendingRecord(closed))); err != nil {
			return err
		}
	case err != nil:
		return err
	case committed:
		open[topic] = ends[topic]
		return p.complete(ctx, open)
	}
	return p.mark(ctx, ends, kgo.TryAbort)
}

// committedIn reads a transaction's outcome from one of the partitions where it has ended. If it has ended in none,
// no reader has seen it, so it counts as aborted.
func (p *Publisher) committedIn(ctx context.Context, closed kafka.Offsets) (bool, error) {
	for _, topic := range []string{control.CutTopic(p.job), control.Topic(p.job)} {
		if closed[topic] != nil { // the job's own topics need no further ACL
			closed = kafka.Offsets{topic: closed[topic]}
		}
	}
	for at, end := range closed.All() {
		return kafka.Committed(ctx, p.settings, at, end-1)
	}
	return false, nil
}

// complete writes the commit markers that some partitions lack. If it is cut short, Kafka may abort there instead,
// so a record outside any transaction stands for as long as it takes.
func (p *Publisher) complete(ctx context.Context, open kafka.Offsets) error {
	if err := kafka.Put(ctx, p.settings, p.stateRecord(state.MendingRecord(open))); err != nil {
		return err
	}
	if err := p.mark(ctx, open, kgo.TryCommit); err != nil {
		return err
	}
	return kafka.Put(ctx, p.settings, p.stateRecord(state.MendingRecord(nil)))
}

// torn reports whether a transaction may be committed in some partitions and aborted in others.
func (p *Publisher) torn(ctx context.Context, stored *state.State) (bool, error) {
	switch {
	case stored.Mending != nil:
		_, closed, err := p.split(ctx, stored.Mending.Ends)
		return len(closed) > 0, err
	case stored.Commit == nil && stored.Job != nil: // nothing tells how a partition that is open should end
		topics := []string{control.Topic(p.job), control.CutTopic(p.job)}
		for _, t := range stored.Present() {
			topics = append(topics, t.Topic.Name)
		}
		stable, ends, err := p.bounds(ctx, slices.DeleteFunc(topics, func(name string) bool { return name == "" })...)
		return len(ends.Above(stable)) > 0, err
	}
	return false, nil
}

// split sorts the partitions of a transaction into those where it is open and those where it has ended.
// One that no longer has its records is in neither: that is a gap of its own.
func (p *Publisher) split(ctx context.Context, written kafka.Offsets) (open, closed kafka.Offsets, err error) {
	stable, ends, err := p.bounds(ctx, written.Topics()...)
	open, closed = kafka.Offsets{}, kafka.Offsets{}
	for at, end := range written.All() {
		switch {
		case end > ends.At(at):
		case end > stable.At(at):
			open.Raise(at.Topic, at.Number, end)
		default:
			closed.Raise(at.Topic, at.Number, end)
		}
	}
	return open, closed, err
}

// bounds returns where those of some topics that exist are open from, and where they end.
func (p *Publisher) bounds(ctx context.Context, topics ...string) (stable, ends kafka.Offsets, err error) {
	found, err := kafka.Topics(ctx, p.client, topics...)
	if err != nil {
		return nil, nil, err
	}
	topics = slices.Collect(maps.Keys(found))
	if ends, err = kafka.List(ctx, p.client, kafka.Ends, topics...); err != nil {
		return nil, nil, err
	}
	stable, err = kafka.List(ctx, p.client, kafka.StableEnds, topics...)
	return stable, ends, err
}
