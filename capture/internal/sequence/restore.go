package sequence

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// restore rebuilds a run from the stored state, and brings it in line with the configuration.
func (s *Sequencer) restore(ctx context.Context, stored *state.State, existing []schema.Name) error {
	var topicNames []string
	for _, saved := range stored.Tables {
		s.add(saved.Name, saved.Captured).Table = *saved
		if saved.Epoch > 0 {
			topicNames = append(topicNames, saved.Topic.Name)
		}
	}
	topics, err := s.Publisher.Existing(ctx, topicNames)
	if err != nil {
		return err
	}
	if stored.Job != nil {
		s.txn.inside, s.nextRequest = stored.Job.Inside, stored.Job.Requests
	}
	for _, t := range s.tables {
		if t.known() {
			if err := s.setShape(ctx, t, t.Shape); err != nil {
				return err
			}
		}
	}
	if stored.Job != nil {
		s.resumeCascades(stored.Job.Cascades)
	}
	for _, t := range s.tables {
		if err := s.resume(t, topics[t.Topic.Name]); err != nil {
			return err
		}
	}
	for _, name := range existing {
		if t := s.find(name); t != nil && t.Phase == state.Gone {
			s.reshape(t, "")
			s.prepared.lose(t.Name)
		}
	}
	s.link()
	s.assuming = stored.Job == nil && !s.Startup.Snapshots()
	return s.assumeShapes(ctx)
}

func (s *Sequencer) resume(t *table, topic kafka.Topic) error {
	if captured := s.Matches(t.Name); captured != t.Captured {
		t.Captured = captured
		s.retire(t)
		return nil
	}
	if t.Captured && t.Phase != state.Gone && t.Epoch > 0 && topic.ID != t.Topic.ID {
		return fmt.Errorf("the topic %s was deleted, and with it changes of %s: start the job under a new name", t.Topic.Name, t.Name)
	}
	if t.flowing() && t.Format != s.Format {
		s.barrier(t, sameColumns(t.Shape))
	}
	switch {
	case t.Phase == state.Gone:
		return nil
	case t.Phase == state.Loading && t.Shape.Keyless():
		s.enter(t, state.Waiting) // its one read ended with the last run
	case t.Phase == state.Loading:
		s.continueLoad(t)
	case t.Phase != state.Live:
		s.enter(t, t.Phase)
	}
	s.describe(t) // also of a known shape, to notice DDL that was kept out of the binlog
	return nil
}

// sameColumns returns a barrier that only announces a layout.
func sameColumns(shape *schema.Table) *control.Barrier {
	b := &control.Barrier{Action: control.Alter, Fill: make(schema.Row, len(shape.Columns))}
	for i := range shape.Columns {
		b.From = append(b.From, i)
	}
	return b
}

// assumeShapes starts a job without a snapshot. Its stream may begin long before
// the shapes are read, so they count as assumed until it has caught up with them.
// DDL on a table before then resyncs it.
func (s *Sequencer) assumeShapes(ctx context.Context) error {
	for s.assuming && len(s.unfinished) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case found := <-s.Describer.results:
			s.descriptions = append(s.descriptions, found...)
			for _, d := range found {
				if err := s.adopt(ctx, d); err != nil {
					return err
				}
			}
		}
		s.link()
	}
	s.assuming = false
	return nil
}
