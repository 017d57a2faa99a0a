package snapshot

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
)

// claim plans the next range: the keys after from, up to to. A nil bound is the table's edge.
// A keyless table or a repair is a single range.
func (w *worker) claim(ctx context.Context, l *Load) (from, to state.Bound, claimed bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, claimed = l.planned, !l.finished && !l.cancelled.Load()
	if claimed && !l.shape.Keyless() && l.repair == nil {
		size := int(l.rowBytes.Load())
		rows := w.throttle.Portion(min(w.settings.ChunkRows, chunkBytes*2/3/size), size)
		if start, counted := integerBound(l.shape, from); counted && l.dense.Load() {
			to = state.Bound{strconv.FormatInt(start+int64(rows), 10)} // it spares MySQL a second pass over the rows
		} else {
			err = w.persist(ctx, l, func() (err error) {
				to, err = w.split(l, from, nil, rows)
				return err
			})
		}
	}
	if l.planned, l.finished = to, to == nil; l.finished {
		w.remove(l)
	}
	return from, to, claimed && !l.cancelled.Load(), err
}

// split returns the key that lies so many rows after from, or to if there are fewer.
func (w *worker) split(l *Load, from, to state.Bound, rows int) (state.Bound, error) {
	found, err := w.conn.Query(boundSQL(l.shape, from, to, rows))
	if err != nil || len(found) == 0 {
		return to, err
	}
	return found[0], nil
}

// readRange reads a range until all of it is accepted. It does so in parts if the range turns
// out too large in bytes, or keeps being refused: a shorter read meets fewer changes.
func (w *worker) readRange(ctx context.Context, l *Load, from, to state.Bound) error {
	partRows, refusals, done := 0, 0, false
	for !done && !l.cancelled.Load() {
		if err := w.persist(ctx, l, func() (err error) {
			end := to
			if partRows > 0 {
				if end, err = w.split(l, from, to, partRows); err != nil {
					return err
				}
			}
			began := time.Now()
			c, full, err := w.readChunk(l, from, end)
			if err != nil {
				return err
			}
			defer w.throttle.Pay(ctx, began, c.Read, c.bytes)
			if full {
				partRows = max(c.Read/2, 1)
				w.abandon(c)
				return nil
			}
			if err := w.finish(ctx, c); err != nil {
				if refusals++; refusals%3 == 0 {
					partRows = max(c.Read/2, 1)
				}
				if refusals%100 == 0 {
					slog.Warn("a snapshot is held up by commits that are not visible yet, or by foreign-key actions", "table", l.Table().String())
				}
				return err
			}
			from, refusals, done = end, 0, slices.Equal(end, to)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// readChunk reads the keys after from, up to to, unless the chunk is full before that. It updates what claim plans by.
func (w *worker) readChunk(l *Load, from, to state.Bound) (c *Chunk, full bool, err error) {
	c = &Chunk{Load: l, From: from, To: to, Last: to == nil, Rows: publish.NewBatch()}
	rows, packet, err := w.begin(c, rangeSQL(l.shape, l.decoder.SelectList(), from, to))
	if err == nil {
		packet, err = w.fill(c, rows, packet)
	}
	if c.Read > 0 {
		l.rowBytes.Store(int64(max(c.Rows.Bytes/c.Read, 1)))
	}
	start, counted := integerBound(l.shape, from)
	end, bounded := integerBound(l.shape, to)
	l.dense.Store(counted && bounded && end-start <= 2*int64(c.Read))
	return c, packet != nil, err
}
