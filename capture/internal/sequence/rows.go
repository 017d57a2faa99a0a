package sequence

import (
	"bytes"
	"context"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// change is one row event of a table that matters.
type change struct {
	table  *table
	layout []byte
	rows   binlog.Rows
	txn    source.Point
	source envelope.Source
	// skip is the number of bytes of images that an earlier run published.
	skip int
}

// clone returns a change that outlives its batch of events.
func (c change) clone() change {
	c.rows.Images, c.source.GTID = bytes.Clone(c.rows.Images), bytes.Clone(c.source.GTID)
	return c
}

// size is about the memory that a clone takes.
func (c *change) size() int { return len(c.rows.Images) + 300 }

// scratch is the memory that rows are decoded and stamped in, so that none allocates.
type scratch struct {
	before, after decode.Buffer
	stamp         envelope.Stamp
}

// deliver handles rows that have committed. It skips what an earlier run published of them.
func (s *sequencer) deliver(ctx context.Context, c change) error {
	t := c.table
	if t.changed != c.txn {
		t.changed, t.done, s.txn.touched = c.txn, 0, append(s.txn.touched, t)
	}
	if s.txn.skip != nil {
		c.skip = int(min(max(s.txn.skip[t.SQL()]-t.done, 0), int64(len(c.rows.Images))))
	}
	t.done += int64(len(c.rows.Images))
	if c.skip > 0 {
		for loading := range s.tables.unfinished { // the skipped keys, and what they set off, are not tracked
			loading.raiseFloor(c.txn)
		}
		if c.skip == len(c.rows.Images) {
			return nil
		}
	}
	switch {
	case c.rows.Partial:
		s.miss(t, "a session logged partial row images")
	case t.heldSinceEmpty || t.Phase == state.Loading && t.Shape.Keyless():
		s.followKeys(&c)
		if err := s.hold(ctx, c); err != nil {
			return err
		}
	default:
		s.publish(&c)
		s.followKeys(&c)
	}
	return s.shipIfFull(ctx)
}

// publish adds a change's rows to the batch.
func (s *sequencer) publish(c *change) {
	t := c.table
	if !t.Flowing() {
		return
	}
	op := envelope.Update
	if !c.rows.Before {
		op = envelope.Create
	} else if !c.rows.After {
		op = envelope.Delete
	}
	c.source.NowMicros = s.clock.now
	counted := s.counted(c)
	if counted {
		s.Announcer.Place(s.batch, s.announcedID(), t.Name, &c.source)
	}
	t.out.Codec.Stamp(&s.scratch.stamp, &c.source)
	rows, records := int64(0), s.batch.Len()
	s.eachRow(c, func(index int, before, after schema.Row) bool {
		if rows++; len(t.Shape.ForeignKeys) > 0 {
			s.beforeChildRow(t, before, after, c.rows.Unchecked)
		}
		oldKey, newKey, err := s.batch.Add(t.out, publish.Change{Op: op, Before: before, After: after, Stamp: &s.scratch.stamp, Index: index})
		if err != nil {
			// A snapshot has no before-image, so the row may fit there. If not, it stops with this error.
			s.resync(t, service.Public(err))
			return false
		}
		if t.pass.load != nil {
			s.loads.seam.note(t, oldKey, c.txn)
			s.loads.seam.note(t, newKey, c.txn)
		}
		return true
	})
	s.reporting.progress.In += rows
	t.records += int64(s.batch.Len() - records)
	if counted {
		s.Announcer.Count(t.Name, s.scratch.stamp.Events())
	}
}

// eachRow decodes a change's rows until visit returns false. It reports whether they fit the table's shape.
func (s *sequencer) eachRow(c *change, visit func(index int, before, after schema.Row) bool) (fits bool) {
	t := c.table
	if t.logged == nil || !bytes.Equal(t.layout, c.layout) {
		var err error
		if t.logged, err = t.decoder.Bind(c.layout); err != nil {
			s.misfits(t, err)
			return false
		}
		t.layout = c.layout
	}
	images := c.rows.Images[c.skip:]
	var err error
	next := func(present bool, buffer *decode.Buffer) schema.Row {
		if !present || err != nil {
			return nil
		}
		images, err = t.logged.Row(buffer, images)
		return buffer.Row
	}
	for index := 0; len(images) > 0; index++ {
		before, after := next(c.rows.Before, &s.scratch.before), next(c.rows.After, &s.scratch.after)
		if err != nil {
			s.misfits(t, err)
			return false
		}
		if !visit(index, before, after) {
			break
		}
	}
	return true
}
