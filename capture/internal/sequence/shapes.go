package sequence

import (
	"context"
	"fmt"
	"reflect"

	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/describe"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// shapes is what is under way in reading shapes from the server.
type shapes struct {
	// answers wait for the stream to reach their place, in the order in which they were read.
	answers []describe.Answer
	// assuming is set during assumeShapes.
	assuming bool
}

// askShape asks for a table's shape, and voids the answers to earlier requests.
// Every DDL statement on a table calls it. So an answer that still holds when
// the stream reaches its place is the shape from the request on.
func (s *sequencer) askShape(t *table) {
	t.ticket++
	q := describe.Question{Table: t.Name, Ticket: t.ticket, TopicName: t.Topic.Name, WantsTopic: t.Captured && !t.known()}
	if t.Shape != nil {
		q.KeyIndex = t.Shape.KeyIndex
	}
	s.Describer.Ask(q)
}

// takeAnswers uses the answers whose place the stream has reached.
func (s *sequencer) takeAnswers(ctx context.Context) error {
	for len(s.shapes.answers) > 0 && !s.Tracker.Point().Before(s.shapes.answers[0].At) {
		a := s.shapes.answers[0]
		s.shapes.answers = s.shapes.answers[1:]
		switch t := s.tables.get(a.Table); {
		case a.Sync > 0:
			s.asked.synced = a.Sync
		case a.Ticket != t.ticket:
		case !t.known():
			if err := s.adopt(ctx, t, a); err != nil {
				return err
			}
		case a.Shape == nil || !a.Shape.Equal(t.Shape):
			s.rereadShape(t, "its columns or keys are not what the binlog led to")
		case t.Assumed:
			t.Assumed = false
			s.save(t)
		}
	}
	return nil
}

// assumeShapes starts a job without a snapshot. Its stream may begin long before
// the shapes are read, so they count as assumed until it has caught up with them.
// DDL on a table before then resyncs it.
func (s *sequencer) assumeShapes(ctx context.Context) error {
	s.shapes.assuming = true
	for len(s.tables.unfinished) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case answers := <-s.Describer.Answers():
			s.shapes.answers = append(s.shapes.answers, answers...) // takeAnswers confirms them
			for _, a := range answers {
				if a.Sync > 0 {
					continue
				}
				if err := s.adopt(ctx, s.tables.get(a.Table), a); err != nil {
					return err
				}
			}
		}
		s.updateLinks()
	}
	s.shapes.assuming = false
	return nil
}

// adopt gives a table of unknown shape the one that was read.
func (s *sequencer) adopt(ctx context.Context, t *table, d describe.Answer) error {
	// While the shape was unknown, actions may have passed through the table by foreign keys that were not followed.
	if !s.shapes.assuming && (d.Shape == nil || len(d.Shape.ForeignKeys) > 0 && (t.Shape == nil || !reflect.DeepEqual(d.Shape.ForeignKeys, t.Shape.ForeignKeys))) {
		s.resyncChildren(t)
	}
	switch {
	case d.Shape == nil:
		s.retire(t)
		return nil
	case t.misfit != nil && d.Shape.Equal(t.Shape):
		return fmt.Errorf("cannot capture %s: %w", t.Name, t.misfit)
	case t.Topic.Name == "":
		t.Topic, t.Epoch = d.Topic, max(t.Epoch, s.job.EpochBase)
	}
	if err := t.checkTopic(d.Topic); err != nil {
		return err
	}
	if err := s.setShape(ctx, t, d.Shape); err != nil {
		return err
	}
	t.Assumed, t.misfit = s.shapes.assuming, nil
	t.Snapshot = state.Snapshot{Estimate: d.Rows, RowBytes: d.Bytes / max(d.Rows, 1)}
	if t.Captured {
		s.Announcer.SetShape(s.batch, t.Name, t.out.Shape)
	}
	switch {
	case !t.Captured:
		s.enter(t, state.Live)
	case s.shapes.assuming:
		s.enter(t, state.Live)
		s.barrier(t, &control.Barrier{Action: control.Replace})
	case t.heldSinceEmpty && (len(t.held) == 0 || len(t.Shape.ForeignKeys) == 0): // its foreign keys were not followed meanwhile
		s.tell(t, "new table", "")
		s.emptied(t)
		s.releaseHeld(t)
	default:
		s.enter(t, state.Waiting)
	}
	s.dropHeld(t)
	return nil
}

// setShape makes shape the one that rows are decoded and published with.
func (s *sequencer) setShape(ctx context.Context, t *table, shape *schema.Table) (err error) {
	s.releaseCascades() // they name columns by index
	t.Shape, t.layout, t.logged, t.layoutSent, s.linksStale = shape, nil, nil, false, true
	s.save(t)
	t.decoder, err = decode.Compile(shape, func(name string) (*charset.Charset, error) { return s.Server.Charset(ctx, name) })
	if err != nil || !t.Captured {
		return err
	}
	return s.setOutput(ctx, t)
}

// setOutput works out how a table's shape is published: its rules, its encoding and its topic.
func (s *sequencer) setOutput(ctx context.Context, t *table) error {
	plan, err := s.Rules.Compile(t.Shape)
	if err != nil {
		return err
	}
	if err := s.tables.claimTopic(t); err != nil {
		return err
	}
	out := publish.Table{Shape: t.Shape, Rules: plan, Topic: t.Topic, MaxBytes: int(s.Publisher.Limit(t.Topic.Name))}
	if plan != nil {
		out.Shape = plan.Shape
	}
	t.encoding, out.Codec = s.Encoding, s.Encoding.Codec(s.Job, out.Shape)
	if s.Encoding.Registry {
		key, value := out.Codec.AvroSchemas()
		if out.Shape.Keyless() {
			key = ""
		}
		if t.encoding.KeyID, t.encoding.ValueID, err = s.Registry.Register(ctx, t.Topic.Name, key, value); err != nil {
			return fmt.Errorf("publish %s: %w", t.Name, err)
		}
		out.Codec = t.encoding.Codec(s.Job, out.Shape)
	}
	t.out, t.Rule = out.InEpoch(t.Epoch), s.Rules.Fingerprint(t.Name)
	t.SecretKey = s.Rules.HidesKey(t.Shape)
	return nil
}

// misfits handles rows that the shape cannot explain: DDL that the binlog does not show, or a shape that was only assumed.
func (s *sequencer) misfits(t *table, cause error) {
	assumed := t.Assumed
	s.rereadShape(t, service.Public(cause))
	if !assumed {
		t.misfit = cause
	}
}
