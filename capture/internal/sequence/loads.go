package sequence

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// restTime is the least time between two snapshots of a table, for when changes keep calling for one.
const restTime = time.Second

// loads is what the snapshots under way have in common.
type loads struct {
	// chunks wait for the stream to reach their place.
	chunks []*snapshot.Chunk
	seam   seam
	// mayBegin is set when a table that waits may be able to begin its snapshot.
	mayBegin bool
}

// beginLoads starts the snapshots that can start.
func (s *sequencer) beginLoads() {
	if !s.loads.mayBegin {
		return
	}
	for t := range s.tables.unfinished {
		if t.Phase != state.Waiting || time.Since(t.pass.began) < restTime || !t.parentsReady() {
			continue
		}
		// The first snapshot goes straight into the target. A later one must also remove rows, so it is staged.
		action := control.Replace
		t.Snapshot = state.Snapshot{Estimate: max(t.Snapshot.Estimate, t.Snapshot.Rows), RowBytes: t.Snapshot.RowBytes, Staged: t.Epoch > 0}
		if t.Snapshot.Staged {
			action = control.Stage
		}
		t.Whole, t.Facts = false, state.Facts{}
		s.dropHeld(t)
		s.barrier(t, &control.Barrier{Action: action})
		s.continueLoad(t)
	}
	s.loads.mayBegin = false
	if len(s.tables.unfinished) == 0 {
		s.loads.seam.forget()
	}
}

// continueLoad reads a table on from its stored progress, in its current shape.
func (s *sequencer) continueLoad(t *table) {
	s.enter(t, state.Loading)
	t.pass.floor, t.pass.began, t.pass.rowsBefore = s.Tracker.Point(), time.Now(), t.Snapshot.Rows
	if s.Tracker.InTxn {
		t.raiseFloor(s.Tracker.Txn.Start)
	}
	t.pass.load = s.Snapshots.Start(t.Shape, t.decoder, t.out, t.Snapshot)
}

// finishLoad ends a pass whose last chunk is published.
func (s *sequencer) finishLoad(t *table) {
	repaired := t.Snapshot.Repair != nil
	if repaired {
		t.log().Info("repair finished", "keys", len(t.Snapshot.Repair))
	} else {
		t.log().Info("snapshot finished", "rows", t.Snapshot.Rows)
	}
	s.enter(t, state.Live)
	if t.Snapshot.Staged {
		s.barrier(t, &control.Barrier{Action: control.Swap})
	}
	t.Whole, t.Snapshot.Repair = !t.Snapshot.Again && (t.Whole || !repaired), nil
	s.releaseHeld(t)
	if t.Snapshot.Again && t.Phase == state.Live {
		s.enter(t, state.Waiting)
	}
}

// repair reads some rows again, as a snapshot that goes straight into the target. Where it cannot find them for certain, it reads all.
func (s *sequencer) repair(r *control.Repair) {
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
		s.resync(t, "a repair was asked for, and its rows cannot be read by themselves")
		return
	}
	t.log().Info("repairing", "keys", len(r.Keys))
	t.Snapshot = state.Snapshot{Repair: keys, Estimate: int64(len(keys)), RowBytes: t.Snapshot.RowBytes, Again: t.Phase == state.Loading && t.Snapshot.Again}
	s.continueLoad(t)
}
