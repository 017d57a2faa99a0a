package sequence

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// Start is what a run begins with.
type Start struct {
	*state.State
	Startup binlog.Startup
	// Stop is source.stop, or nil.
	Stop      *control.Stop
	Selection Selection
	// Selected are the tables of Selection that the server has.
	Selected []schema.Name
	Control  kafka.Topic
	// Restart is set when the stream is at its end, and every table is to be sent again.
	Restart bool
	// Rewound is set when State was taken back to a savepoint.
	Rewound bool
	// Stored is called once the start is committed.
	Stored func()
}

// first reports whether the job has never run.
func (s Start) first() bool { return s.Job == nil && !s.Restart }

// restore rebuilds a run from the stored state, and brings it in line with the configuration.
func (s *sequencer) restore(ctx context.Context, start Start) error {
	s.restoreJob(start)
	if err := s.restoreTables(ctx, start); err != nil {
		return err
	}
	if start.Restart || start.Rewound {
		for xid := range s.prepared.byXID {
			s.prepared.remove(xid)
		}
	}
	s.addTables(start.Selected)
	s.resumeReport()
	s.resumeRequests(start)
	s.updateLinks()
	if start.first() && !start.Startup.Snapshots() {
		return s.assumeShapes(ctx)
	}
	return nil
}

func (s *sequencer) restoreJob(start Start) {
	if start.Job != nil {
		s.job = *start.Job
	}
	if start.Restart && (start.Job == nil || start.Torn) {
		s.job.EpochBase = time.Now().UnixMilli()
	}
	s.batch.End.First = start.first()
	s.job.ControlTopicID, s.job.RequestTopicID, s.job.Requests = start.Control.ID, s.Requests.TopicID, s.Requests.Next
	s.resumeStop(start.Stop)
	s.Announcer.Resume(s.job.Statements)
	if err := s.asked.replayTo.UnmarshalText([]byte(s.job.ReplayTo)); err != nil {
		s.job.ReplayTo = ""
	}
}

func (s *sequencer) restoreTables(ctx context.Context, start Start) error {
	var topicNames []string
	for _, stored := range start.Tables {
		s.tables.add(stored.Name, stored.Captured).Table = *stored
		if stored.Topic.Name != "" {
			topicNames = append(topicNames, stored.Topic.Name)
		}
	}
	topics, err := s.Publisher.Existing(ctx, topicNames)
	if err != nil {
		return err
	}
	if start.Restart {
		s.restart(start.Selected, topics)
		return nil
	}
	return s.resumeAll(ctx, topics)
}

// restart forgets everything that depends on the former position or topics.
func (s *sequencer) restart(staying []schema.Name, topics map[string]kafka.Topic) {
	slog.Info("resyncing all tables")
	for _, t := range s.tables.byName {
		if slices.Contains(staying, t.Name) || t.checkTopic(topics[t.Topic.Name]) != nil {
			t.Encoding = envelope.Encoding{} // it gets no End barrier
		}
		t.Phase, t.Captured = state.Gone, s.tables.Matches(t.Name)
		if t.Epoch > 0 {
			t.Epoch = max(t.Epoch, s.job.EpochBase)
		}
		s.retire(t)
	}
	s.addBarrier(&control.Barrier{Action: control.Restart, Answers: s.Requests.Next})
}

// resumeAll goes on with each table where the last run left it.
func (s *sequencer) resumeAll(ctx context.Context, topics map[string]kafka.Topic) error {
	for _, t := range s.tables.byName {
		if t.Captured && t.known() && (!s.tables.Matches(t.Name) || t.Rule != s.Rules.Fingerprint(t.Name)) {
			// The new rules may be for columns that the table has only later in the binlog.
			if t.Phase = state.Unknown; s.tables.Matches(t.Name) {
				s.tell(t, "resyncing", "its rules were changed")
			}
		} else if t.known() {
			if err := s.setShape(ctx, t, t.Shape); err != nil {
				return err
			}
		}
	}
	s.resumed = s.job.Partial
	s.resumeCascades(s.job.Cascades)
	for _, t := range s.tables.byName {
		if err := s.resume(t, topics[t.Topic.Name]); err != nil {
			return err
		}
	}
	return nil
}

func (s *sequencer) resume(t *table, topic kafka.Topic) error {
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
	s.askShape(t) // also of a known shape, to notice DDL that was kept out of the binlog
	return nil
}

// checkTopic refuses a topic that is not the one which the table was published to.
func (t *table) checkTopic(found kafka.Topic) error {
	if t.Captured && t.Topic.Name != "" && found.ID != t.Topic.ID {
		return fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, t.Topic.Name)
	}
	return nil
}
