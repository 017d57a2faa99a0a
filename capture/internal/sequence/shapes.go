package sequence

import (
	"context"
	"fmt"
	"reflect"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// describe asks for a table's shape, and voids the answers to earlier requests.
// Every DDL statement on a table calls it. So an answer that still holds when
// the stream reaches its place is the shape from the request on.
func (s *Sequencer) describe(t *table) {
	t.ticket++
	q := question{table: t, ticket: t.ticket, name: t.Name, topicName: t.Topic.Name, wantsTopic: t.Captured && !t.known()}
	if t.Shape != nil {
		q.keyIndex = t.Shape.KeyIndex
	}
	s.Describer.ask(q)
}

// takeDescriptions uses the answers whose place the stream has reached.
func (s *Sequencer) takeDescriptions(ctx context.Context) error {
	// They come in the order in which they were read.
	for len(s.descriptions) > 0 && !s.Tracker.Point().Before(s.descriptions[0].At) {
		d := s.descriptions[0]
		s.descriptions = s.descriptions[1:]
		switch t := d.table; {
		case t == nil:
			s.answering = d.sync
		case d.ticket != t.ticket:
		case !t.known():
			if err := s.adopt(ctx, d); err != nil {
				return err
			}
		case d.Shape == nil || !d.Shape.Equal(t.Shape):
			s.reshape(t, "its columns or keys are not what the binlog led to")
		case t.Assumed:
			t.Assumed = false
			s.save(t)
		}
	}
	return nil
}

// adopt gives a table of unknown shape the one that was read.
func (s *Sequencer) adopt(ctx context.Context, d description) error {
	t := d.table
	if !s.assuming && (d.Shape == nil || len(d.Shape.ForeignKeys) > 0 && (t.Shape == nil || !reflect.DeepEqual(d.Shape.ForeignKeys, t.Shape.ForeignKeys))) {
		s.loseChildren(t)
	}
	switch {
	case d.Shape == nil:
		s.retire(t)
		return nil
	case t.misfit != nil && d.Shape.Equal(t.Shape):
		return fmt.Errorf("cannot capture %s: %w", t.Name, t.misfit)
	case t.Topic.Name == "":
		t.Topic, t.Epoch = d.topic, max(t.Epoch, s.job.EpochBase)
	}
	if err := t.checkTopic(d.topic); err != nil {
		return err
	}
	if err := s.setShape(ctx, t, d.Shape); err != nil {
		return err
	}
	t.Assumed, t.misfit = s.assuming, nil
	t.Snapshot = state.Snapshot{Estimate: d.Rows, RowBytes: d.Bytes / max(d.Rows, 1)}
	switch {
	case !t.Captured:
		s.enter(t, state.Live)
	case s.assuming:
		s.enter(t, state.Live)
		s.barrier(t, &control.Barrier{Action: control.Replace})
	case t.fresh && (len(t.held) == 0 || len(t.Shape.ForeignKeys) == 0): // its foreign keys were not followed meanwhile
		s.tell(t, "new table", "")
		s.emptied(t)
		s.releaseHeld(t)
	default:
		s.enter(t, state.Waiting)
	}
	s.dropHeld(t)
	return nil
}

// misfits handles rows that the shape cannot explain: DDL that the binlog does not show, or a shape that was only assumed.
func (s *Sequencer) misfits(t *table, cause error) {
	assumed := t.Assumed
	if s.reshape(t, service.Public(cause)); !assumed {
		t.misfit = cause
	}
}
