package sequence

import (
	"context"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/describe"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
)

// asked is what the operator or apply has asked for, and the job has yet to do.
type asked struct {
	// stopAt is the place of job.Stop, and replayTo that of job.ReplayTo.
	stopAt, replayTo binlog.Until
	// synced is the offset after the requests to sync whose place the stream has passed, or 0.
	synced int64
	// selection is the one that SIGHUP brought, or nil.
	selection *Selection
}

// resumeRequests takes up the requests that came while no run was reading them.
func (s *sequencer) resumeRequests(start Start) {
	if s.Requests.Next > 0 { // an earlier run may have read a request to sync, and not answered it
		s.Describer.Ask(describe.Question{Sync: s.Requests.Next})
	}
	for _, request := range s.Requests.Waiting {
		if request.Stop != nil && (start.Job == nil || !s.isFor(request.Stop)) { // without state, it may have been done long ago
			request.Stop = nil
		}
		s.request(request)
	}
}

func (s *sequencer) request(request publish.Request) {
	for _, name := range request.Resync {
		if t := s.requestedTable(name); t != nil && request.Patient {
			s.resync(t, "apply cannot repeat a foreign-key action on it")
		} else if t != nil {
			t.pass.began = time.Time{} // it need not rest
			s.rereadShape(t, "it was asked for")
		}
	}
	if request.Repair != nil {
		s.repair(request.Repair)
	}
	if request.Sync {
		s.Describer.Ask(describe.Question{Sync: request.Next})
	}
	if stop := request.Stop; stop != nil {
		s.stopAt(stop)
	}
	s.job.Requests, s.shipping.urgent = request.Next, true
}

func (s *sequencer) requestedTable(name schema.Name) *table {
	if t := s.tables.get(name); t != nil && t.Present() {
		return t
	}
	slog.Warn("cannot resync a table that the job does not capture", "table", name.String())
	return nil
}

// answerSyncs has the next cut answer the requests to sync, once no repair is under way.
func (s *sequencer) answerSyncs() {
	if s.asked.synced == 0 {
		return
	}
	var unsettled []schema.Name
	for t := range s.tables.unfinished {
		if t.Phase == state.Loading && t.Snapshot.Repair != nil {
			return
		} else if t.Captured {
			unsettled = append(unsettled, t.Name)
		}
	}
	s.releaseCascades()
	s.batch.End.Answers, s.batch.End.Unsettled = s.asked.synced, unsettled
	s.asked.synced, s.shipping.urgent = 0, true
}

// endReplay notices that the stream is back where it was before going back to a savepoint.
func (s *sequencer) endReplay() {
	if s.job.ReplayTo != "" && s.Tracker.Reached(&s.asked.replayTo, time.Time{}) {
		s.job.ReplayTo = ""
	}
}

// reselect follows a new list of tables. They are listed now, so one that is created meanwhile is in the list or in the stream.
func (s *sequencer) reselect(ctx context.Context) error {
	if s.asked.selection == nil {
		return nil
	}
	s.tables.Selection, s.asked.selection = *s.asked.selection, nil
	conn, err := s.Server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	names, err := s.tables.List(conn)
	for _, t := range s.tables.byName {
		s.reconsiderCapture(t)
	}
	s.addTables(names)
	clear(s.tables.byEvent)
	return err
}
