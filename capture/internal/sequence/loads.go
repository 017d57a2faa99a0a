package sequence

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// restTime is the least time between two snapshots of a table, for when changes keep calling for one.
const restTime = time.Second

// beginLoads starts the snapshots that can start.
func (s *Sequencer) beginLoads() {
	if !s.reconsider {
		return
	}
	for t := range s.unfinished {
		if t.Phase != state.Waiting || time.Since(t.began) < restTime || !t.parentsReady() {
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
	if s.reconsider = false; len(s.unfinished) == 0 {
		s.seam.forget()
	}
}

// continueLoad reads a table on from its stored progress, in its current shape.
func (s *Sequencer) continueLoad(t *table) {
	s.enter(t, state.Loading)
	t.floor, t.began, t.beganAt = s.Tracker.Point(), time.Now(), t.Snapshot.Rows
	if s.Tracker.InTxn {
		t.raiseFloor(s.Tracker.Txn.Start)
	}
	t.load = s.Snapshots.Start(t.Shape, t.decoder, t.out, t.Snapshot)
}

// takeChunks judges the chunks whose turn has come: in key order, and once the stream has passed their high mark.
func (s *Sequencer) takeChunks(ctx context.Context) error {
	for i := 0; i < len(s.chunks); i++ {
		c := s.chunks[i]
		t := s.tables[s.fold(c.Load.Table())]
		if t.load == c.Load && (s.Tracker.Point().Before(c.High) || c.Err == nil && !slices.Equal(c.From, t.Snapshot.After)) {
			continue
		}
		if err := s.takeChunk(ctx, t, i); err != nil {
			return err
		}
		i = -1 // its successor may have been passed over
	}
	return nil
}

func (s *Sequencer) takeChunk(ctx context.Context, t *table, i int) error {
	c := s.chunks[i]
	if s.chunks = slices.Delete(s.chunks, i, i+1); s.judge(t, c) {
		c.Accept()
	} else {
		c.Refuse()
	}
	return s.shipIfFull(ctx)
}

// judge publishes a chunk if it fits into the stream here.
func (s *Sequencer) judge(t *table, c *snapshot.Chunk) bool {
	if t.load != c.Load {
		return false
	}
	if c.Err != nil {
		s.misfits(t, c.Err)
		return false
	}
	var low source.Point
	if !c.Continued {
		var known bool
		if low, known = s.seam.visible(c.Low); !known || s.beforeChunk(t, c, low) || low.Before(t.floor) || low.Before(s.seam.floor) {
			return false
		}
		if t.Shape.Keyless() && !s.placeRead(t, low, c.High) {
			return false
		}
	}
	rows, records, touched := int64(c.Read), s.batch.Len(), !t.Shape.Keyless() && !t.changed.Before(low)
	s.batch.Take(c.Rows, t.out, func(key []byte) bool { return touched && s.seam.changedSince(t, key, low) })
	t.Snapshot.After, t.Snapshot.Rows = c.To, t.Snapshot.Rows+rows
	t.Facts.Merge(c.Facts)
	t.records += int64(s.batch.Len() - records)
	s.progress.In, s.progress.SnapshotRows, s.progress.ZeroDates = s.progress.In+rows, s.progress.SnapshotRows+rows, s.progress.ZeroDates+c.ZeroDates
	s.save(t)
	if c.Last {
		s.finishLoad(t)
	}
	return true
}

// placeRead accepts the start of a keyless table's read if the table did not
// change between the marks. The changes before them are in the read, and those
// after them stay held until it ends.
func (s *Sequencer) placeRead(t *table, low, high source.Point) bool {
	first := slices.IndexFunc(t.held, func(c change) bool { return !c.txn.Before(low) })
	if first >= 0 && t.held[first].txn.Before(high) {
		return false
	}
	var later []change
	if first >= 0 {
		t.held, later = t.held[:first], t.held[first:]
	}
	s.dropHeld(t)
	t.held, t.reading = later, true
	return true
}

// finishReading stops the stream until a keyless table's read has ended.
func (s *Sequencer) finishReading(ctx context.Context, t *table) error {
	for t.reading {
		if i := slices.IndexFunc(s.chunks, func(c *snapshot.Chunk) bool { return c.Load == t.load }); i >= 0 {
			if err := s.takeChunk(ctx, t, i); err != nil {
				return err
			}
			continue
		}
		select {
		case c := <-s.Snapshots.Chunks():
			s.chunks = append(s.chunks, c)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Sequencer) finishLoad(t *table) {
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
	if s.releaseHeld(t); t.Snapshot.Again && t.Phase == state.Live {
		s.enter(t, state.Waiting)
	}
}
