package sequence

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// Start is what a run begins with.
type Start struct {
	*state.State
	// Tables are those that the server has and the job captures.
	Tables  []schema.Name
	Control kafka.Topic
	// Restart is set when the stream is at its end, and every table is to be sent again.
	Restart bool
	// Rewound is set when State was taken back to a savepoint.
	Rewound bool
	// Stored is called once the start is committed.
	Stored func()
}

// restore rebuilds a run from the stored state, and brings it in line with the configuration.
func (s *Sequencer) restore(ctx context.Context, start Start) error {
	if start.Job != nil {
		s.job = *start.Job
	} else if start.Restart {
		s.job.EpochBase = time.Now().UnixMilli()
	}
	s.batch.End.First = start.Job == nil && !start.Restart
	s.job.ControlTopicID, s.job.RequestTopicID, s.job.Requests = start.Control.ID, s.Requests.TopicID, s.Requests.Next
	asked := s.job.Stop
	if s.job.Stop, s.job.Stopped = nil, nil; asked != nil && asked.Run != "" && s.isFor(asked) {
		s.stopAt(asked)
	} else if s.Stop != nil {
		s.stopAt(s.Stop)
	}
	if err := s.replayTo.UnmarshalText([]byte(s.job.ReplayTo)); err != nil {
		s.job.ReplayTo = ""
	}
	var topicNames []string
	for _, saved := range start.State.Tables {
		if s.add(saved.Name, saved.Captured).Table = *saved; saved.Topic.Name != "" {
			topicNames = append(topicNames, saved.Topic.Name)
		}
	}
	topics, err := s.Publisher.Existing(ctx, topicNames)
	if err != nil {
		return err
	}
	if start.Restart {
		s.restart(start.Tables, topics)
	} else if err := s.resumeAll(ctx, topics); err != nil {
		return err
	}
	for xid := range s.prepared.byXID {
		if start.Restart || start.Rewound {
			s.prepared.remove(xid)
		}
	}
	s.addTables(start.Tables)
	s.resumeReport()
	if s.Requests.Next > 0 { // an earlier run may have read a request to sync, and not answered it
		s.Describer.ask(question{sync: s.Requests.Next})
	}
	for _, request := range s.Requests.Waiting {
		if request.Stop != nil && (start.Job == nil || !s.isFor(request.Stop)) { // without state, it may have been done long ago
			request.Stop = nil
		}
		s.request(request)
	}
	s.link()
	s.assuming = start.Job == nil && !start.Restart && !s.Startup.Snapshots()
	return s.assumeShapes(ctx)
}

// restart forgets everything that depends on the former position or topics.
func (s *Sequencer) restart(staying []schema.Name, topics map[string]kafka.Topic) {
	slog.Info("resyncing all tables")
	for _, t := range s.tables {
		if slices.Contains(staying, t.Name) || t.checkTopic(topics[t.Topic.Name]) != nil {
			t.Encoding = envelope.Encoding{} // it gets no End barrier
		}
		t.Phase, t.Captured = state.Gone, s.Matches(t.Name)
		s.retire(t)
	}
	s.addBarrier(&control.Barrier{Action: control.Restart, Answers: s.Requests.Next})
}

func (s *Sequencer) resumeAll(ctx context.Context, topics map[string]kafka.Topic) error {
	for _, t := range s.tables {
		if t.Captured && t.known() && (!s.Matches(t.Name) || t.Rule != s.Rules.Fingerprint(t.Name)) {
			// The new rules may be for columns that the table has only later in the binlog.
			if t.Phase = state.Unknown; s.Matches(t.Name) {
				s.tell(t, "resyncing", "its rules were changed")
			}
		} else if t.known() {
			if err := s.setShape(ctx, t, t.Shape); err != nil {
				return err
			}
		}
	}
	s.txn.inside = s.job.Inside
	s.resumeCascades(s.job.Cascades)
	for _, t := range s.tables {
		if err := s.resume(t, topics[t.Topic.Name]); err != nil {
			return err
		}
	}
	return nil
}

// checkTopic refuses a topic that is not the one which the table was published to.
func (t *table) checkTopic(found kafka.Topic) error {
	if t.Captured && t.Topic.Name != "" && found.ID != t.Topic.ID {
		return fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, t.Topic.Name)
	}
	return nil
}

func (s *Sequencer) resume(t *table, topic kafka.Topic) error {
	if err := t.checkTopic(topic); err != nil {
		return err
	}
	if s.reconsiderCapture(t) {
		return nil
	}
	if t.Flowing() && t.Encoding != t.encoding {
		s.barrier(t, layoutOnly(t.out.Shape))
	}
	switch {
	case t.Phase == state.Gone:
		return nil
	case t.Phase == state.Loading && (t.Shape.Keyless() || t.SecretKey):
		s.enter(t, state.Waiting) // its one read ended with the last run, or how far it came is not stored
	case t.Phase == state.Loading:
		s.continueLoad(t)
	case t.Phase != state.Live:
		s.enter(t, t.Phase)
	}
	s.describe(t) // also of a known shape, to notice DDL that was kept out of the binlog
	return nil
}

// layoutOnly returns a barrier that only announces a layout.
func layoutOnly(shape *schema.Table) *control.Barrier {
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
				if d.table == nil {
					continue
				}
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
