package sequence

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
)

// takeChunks judges the chunks whose turn has come: in key order, and once the stream has passed their high mark.
func (s *sequencer) takeChunks(ctx context.Context) error {
	for i := 0; i < len(s.loads.chunks); i++ {
		c := s.loads.chunks[i]
		t := s.tables.get(c.Load.Table())
		if t.pass.load == c.Load && (s.Tracker.Point().Before(c.High) || c.Err == nil && !slices.Equal(c.From, t.Snapshot.After)) {
			continue
		}
		if err := s.takeChunk(ctx, t, i); err != nil {
			return err
		}
		i = -1 // its successor may have been passed over
	}
	return nil
}

// takeChunk gives the chunk at an index its verdict.
func (s *sequencer) takeChunk(ctx context.Context, t *table, i int) error {
	c := s.loads.chunks[i]
	s.loads.chunks = slices.Delete(s.loads.chunks, i, i+1)
	if low, fits := s.judge(t, c); fits {
		s.publishChunk(t, c, low)
		c.Accept()
	} else {
		c.Refuse()
	}
	return s.shipIfFull(ctx)
}

// judge reports whether a chunk fits into the stream here, and returns the place before which its read saw everything.
func (s *sequencer) judge(t *table, c *snapshot.Chunk) (low source.Point, fits bool) {
	switch {
	case t.pass.load != c.Load:
		return low, false
	case c.Err != nil:
		s.misfits(t, c.Err)
		return low, false
	case c.Continued:
		return low, true
	}
	low, known := s.loads.seam.visible(c.Low)
	// beforeChunk can raise both floors, so they are looked at after it.
	if !known || s.beforeChunk(t, c, low) || low.Before(t.pass.floor) || low.Before(s.loads.seam.floor) {
		return low, false
	}
	return low, !t.Shape.Keyless() || s.placeRead(t, low, c.High)
}

// publishChunk adds a chunk's rows to the batch, except those that changed since low.
func (s *sequencer) publishChunk(t *table, c *snapshot.Chunk, low source.Point) {
	records, touched := s.batch.Len(), !t.Shape.Keyless() && !t.changed.Before(low)
	s.batch.Take(c.Rows, t.out, func(key []byte) bool { return touched && s.loads.seam.changedSince(t, key, low) })
	t.records += int64(s.batch.Len() - records)

	rows, progress := int64(c.Read), &s.reporting.progress
	progress.In += rows
	progress.SnapshotRows += rows
	progress.ZeroDates += c.ZeroDates

	t.Snapshot.After, t.Snapshot.Rows = c.To, t.Snapshot.Rows+rows
	t.Facts.Merge(c.Facts)
	s.save(t)
	if c.Last {
		s.finishLoad(t)
	}
}

// placeRead accepts the start of a keyless table's read if the table did not
// change between the marks. The changes before them are in the read, and those
// after them stay held until it ends.
func (s *sequencer) placeRead(t *table, low, high source.Point) bool {
	first := slices.IndexFunc(t.held, func(c change) bool { return !c.txn.Before(low) })
	if first >= 0 && t.held[first].txn.Before(high) {
		return false
	}
	var later []change
	if first >= 0 {
		t.held, later = t.held[:first], t.held[first:]
	}
	s.dropHeld(t)
	t.held, t.pass.reading = later, true
	return true
}

// finishReading stops the stream until a keyless table's read has ended.
func (s *sequencer) finishReading(ctx context.Context, t *table) error {
	for t.pass.reading {
		if i := slices.IndexFunc(s.loads.chunks, func(c *snapshot.Chunk) bool { return c.Load == t.pass.load }); i >= 0 {
			if err := s.takeChunk(ctx, t, i); err != nil {
				return err
			}
			continue
		}
		select {
		case c := <-s.Snapshots.Chunks():
			s.loads.chunks = append(s.loads.chunks, c)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
