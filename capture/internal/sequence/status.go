package sequence

import (
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/schema"
)

// Status is a report on a run. Its counts start at 0 with the run.
type Status struct {
	Position source.Position
	// Lag is the age of the last transaction read, or 0 once the stream has nothing more.
	Lag time.Duration
	// Records counts what is committed to table topics.
	Records   int64
	ZeroDates int64
	// Snapshots lists the captured tables that wait for a snapshot, or are in one.
	Snapshots []Progress
	// SnapshotRows counts the rows that snapshots have read.
	SnapshotRows int64
}

// Progress is how far one table's snapshot has come.
type Progress struct {
	Table          schema.Name
	Rows, Estimate int64
}

func (s *Sequencer) report() {
	status := &Status{
		Position: s.Tracker.Position(), Records: s.Publisher.Records.Load(),
		ZeroDates: s.zeroDates + s.after.ZeroDates, SnapshotRows: s.snapshotRows,
	}
	if at := s.Tracker.Point(); (at != s.reportedAt || s.Tracker.InTxn) && s.Tracker.Txn.CommitMicros > 0 {
		s.reportedAt, status.Lag = at, max(time.Duration(s.txn.now-s.Tracker.Txn.CommitMicros)*time.Microsecond, 0)
	}
	for t := range s.unfinished {
		if t.Captured {
			status.Snapshots = append(status.Snapshots, Progress{t.Name, t.Snapshot.Rows, t.Snapshot.Estimate})
		}
	}
	s.Status.Store(status)
}
