package sequence

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// requested is what the operator has asked for, and the job has yet to do.
type requested struct {
	// until is job.Stop's place, and replayTo job.ReplayTo.
	until, replayTo binlog.Until
	// quietAt is a time by which the stream had brought everything.
	quietAt time.Time
	// answering is the offset after the requests to sync whose place the stream has passed.
	answering int64
	reloaded  *Selection
}

func (s *Sequencer) request(request publish.Request) {
	for _, name := range request.Resync {
		if t := s.requestedTable(name); t != nil && request.Patient {
			s.reload(t, "apply cannot repeat a foreign-key action on it")
		} else if t != nil {
			t.began = time.Time{}
			s.reshape(t, "it was asked for")
		}
	}
	if request.Repair != nil {
		s.repair(request.Repair)
	}
	if request.Sync {
		s.Describer.ask(question{sync: request.Next})
	}
	if stop := request.Stop; stop != nil {
		s.stopAt(stop)
	}
	s.job.Requests, s.urgent = request.Next, true
}

func (s *Sequencer) requestedTable(name schema.Name) *table {
	if t := s.tables[s.fold(name)]; t != nil && t.Captured && t.Phase != state.Gone {
		return t
	}
	slog.Warn("cannot resync a table that the job does not capture", "table", name.String())
	return nil
}

// repair reads some rows again, as a snapshot that goes straight into the target. Where it cannot find them for certain, it reads all.
func (s *Sequencer) repair(r *control.Repair) {
	t := s.requestedTable(r.Table)
	if t == nil || !t.Flowing() || len(r.Keys) == 0 { // a resync is on its way
		return
	}
	keys := slices.Concat(t.Snapshot.Repair, r.Keys)
	sameKey := !t.Shape.Keyless() && !t.rekeyed() && slices.EqualFunc(t.Shape.KeyColumns(), r.Columns, func(i int, c schema.Column) bool {
		own := &t.Shape.Columns[i]
		return own.Name == c.Name && own.Kind() == c.Kind() && own.Scale == c.Scale
	})
	if t.Phase == state.Loading && t.Snapshot.Repair == nil || !sameKey || len(keys) > control.MaxRepairKeys ||
		slices.ContainsFunc(r.Keys, func(key schema.Row) bool { return !snapshot.Findable(t.Shape, key) }) {
		s.reload(t, "a repair was asked for, and its rows cannot be read by themselves")
		return
	}
	t.log().Info("repairing", "keys", len(r.Keys))
	t.Snapshot = state.Snapshot{Repair: keys, Estimate: int64(len(keys)), RowBytes: t.Snapshot.RowBytes, Again: t.Phase == state.Loading && t.Snapshot.Again}
	s.continueLoad(t)
}

// answer has the next cut answer the requests to sync, once no repair is under way.
func (s *Sequencer) answer() {
	if s.answering == 0 {
		return
	}
	var unsettled []schema.Name
	for t := range s.unfinished {
		if t.Phase == state.Loading && t.Snapshot.Repair != nil {
			return
		} else if t.Captured {
			unsettled = append(unsettled, t.Name)
		}
	}
	s.releaseCascades()
	s.batch.End.Answers, s.batch.End.Unsettled, s.answering, s.urgent = s.answering, unsettled, 0, true
}

// endReplay notices that the stream is back where it was before going back to a savepoint.
func (s *Sequencer) endReplay() {
	if s.job.ReplayTo != "" && s.Tracker.Reached(&s.replayTo, time.Time{}) {
		s.job.ReplayTo = ""
	}
}

// isFor reports whether a request to stop that was left waiting is for this process. A place to stop at is for whichever gets there.
func (s *Sequencer) isFor(stop *control.Stop) bool {
	return stop.At != "" || stop.Run == s.Recorder.Run()
}

// errReached ends the loop at the place to stop at.
var errReached = errors.New("the place to stop at is reached")

func (s *Sequencer) stopAt(stop *control.Stop) {
	var until binlog.Until
	if err := until.UnmarshalText([]byte(stop.At)); err != nil {
		slog.Warn("ignoring a request to stop", "cause", "its place "+err.Error())
		return
	}
	s.job.Stop, s.until = stop, until
	if stop.At != "" {
		slog.Info("the job will stop", "at", stop.At)
	}
}

// reached is asked between two transactions, or at the first event of one.
func (s *Sequencer) reached() bool {
	return (s.job.Stop.At == "" || s.Tracker.Reached(&s.until, s.quietAt)) && (!s.job.Stop.Complete || len(s.unfinished) == 0)
}

func (s *Sequencer) finish(ctx context.Context) error {
	slog.Info("stopping as asked", "position", s.Tracker.Position().String())
	if s.job.Stop.At != "" && len(s.unfinished) > 0 {
		slog.Warn("snapshots are not finished, so the target is not complete; the next start goes on with them", "tables", len(s.unfinished))
	}
	s.job.Stopped, s.job.Stop = s.job.Stop, nil
	s.job.Stopped.Done = time.Now()
	return s.drain(ctx)
}

// Selection says which tables are captured.
type Selection struct {
	// Matches reports whether a table is, and List returns those that the server has.
	Matches func(schema.Name) bool
	List    func(*mysqlconn.Conn) ([]schema.Name, error)
}

// reselect follows a new list of tables. They are listed now, so one that is created meanwhile is in the list or in the stream.
func (s *Sequencer) reselect(ctx context.Context) error {
	if s.reloaded == nil {
		return nil
	}
	s.Selection, s.reloaded = *s.reloaded, nil
	conn, err := s.Server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	names, err := s.List(conn)
	for _, t := range s.tables {
		s.reconsiderCapture(t)
	}
	s.addTables(names)
	clear(s.byEvent)
	return err
}

// reconsiderCapture retires a table that was captured and is no longer, or the other way round. It reports whether it did.
func (s *Sequencer) reconsiderCapture(t *table) bool {
	captured := s.Matches(t.Name)
	if captured == t.Captured {
		return false
	}
	s.retire(t)
	t.Captured, t.sought = captured, false
	return true
}

// addTables takes up those of the tables that are new to the job.
func (s *Sequencer) addTables(names []schema.Name) {
	for _, name := range names {
		if t := s.find(name); t != nil && t.Phase == state.Gone {
			s.reshape(t, "")
			s.prepared.lose(t.Name)
		}
	}
}
