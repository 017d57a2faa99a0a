package snapshot

import (
	"context"
	"math"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// chunkBytes bounds a chunk's memory, give or take one row.
const chunkBytes = 8 << 20

// Chunk is a part of a table, encoded and waiting for a verdict.
type Chunk struct {
	Load *Load
	// The chunk holds the keys after From, up to To. Last is set for the table's end.
	From, To state.Bound
	Last     bool
	// The read saw everything before Low, and nothing after High.
	Low  source.LowMark
	High source.Point
	// Continued is set on the later chunks of a keyless table, which belong to the read that the first one began.
	Continued bool

	Rows *publish.Batch
	// Read counts the rows that were read, before any filter, and bytes their size.
	Read, bytes int
	// found collects the published keys, in a repair.
	found map[string]bool
	// Facts and References are gathered if the table has foreign-key actions.
	Facts      state.Facts
	References []Reference
	ZeroDates  int64
	// Err is a failure that a DDL statement before High would explain.
	Err error

	verdict chan bool
}

// Accept tells the worker to go on. The caller takes over the rows.
func (c *Chunk) Accept() { c.verdict <- true }

// Refuse drops the chunk. Unless its load is cancelled, it is read again.
func (c *Chunk) Refuse() {
	c.Rows.Release()
	c.verdict <- false
}

// begin takes the chunk's low mark, starts a query and returns its first row.
func (w *worker) begin(c *Chunk, sql string) (rows *mysqlconn.Rows, first []byte, err error) {
	if c.Low, err = w.server.LowMark(w.conn); err != nil {
		return nil, nil, err
	}
	now := time.Now().UnixMicro()
	c.Load.out.Codec.Stamp(&w.stamp, &envelope.Source{Snapshot: true, CommitMicros: now, NowMicros: now, File: c.Low.Head.File, Pos: c.Low.Head.Offset})
	if rows, err = w.conn.Select(sql); err == nil {
		first, err = rows.Next()
	}
	return rows, first, err
}

// fill encodes packet and the rows after it. It returns the first row that did not fit, or nil.
func (w *worker) fill(c *Chunk, rows *mysqlconn.Rows, packet []byte) (rest []byte, err error) {
	l := c.Load
	w.buffer.ZeroDates = 0
	most := math.MaxInt
	if l.shape.Keyless() { // a range was given its size beforehand
		most = w.throttle.Portion(most, len(packet))
	}
	for packet != nil && c.Rows.Bytes < chunkBytes && c.Read < most {
		c.Read, c.bytes = c.Read+1, c.bytes+len(packet)
		if err := l.decoder.Selected(&w.buffer, packet); err != nil {
			return nil, err
		}
		if len(l.foreignKeys) > 0 {
			c.Facts.Note(l.shape, w.buffer.Row)
		}
		for _, columns := range l.foreignKeys {
			c.References = append(c.References, ReferenceOf(w.buffer.Row, columns))
		}
		if _, key, err := c.Rows.Add(l.out, publish.Change{Op: envelope.Read, After: w.buffer.Row, Stamp: &w.stamp}); err != nil {
			return nil, err
		} else if c.found != nil {
			c.found[string(key)] = true
		}
		if packet, err = rows.Next(); err != nil {
			return nil, err
		}
	}
	c.ZeroDates = w.buffer.ZeroDates
	return packet, nil
}

// submit hands a chunk to the sequencer, and waits for the verdict. It returns errAgain for a refusal.
func (w *worker) submit(ctx context.Context, c *Chunk) error {
	c.verdict = make(chan bool, 1)
	w.chunks <- c // it has room for one chunk per worker
	select {
	case accepted := <-c.verdict:
		if !accepted {
			return errAgain
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// finish takes the high mark of a chunk whose query has ended, and submits it.
func (w *worker) finish(ctx context.Context, c *Chunk) error {
	head, err := w.server.Head(w.conn)
	if err != nil {
		return err
	}
	c.High = head.Point()
	return w.submit(ctx, c)
}

// abandon drops a chunk that was full before its query ended.
func (w *worker) abandon(c *Chunk) {
	c.Rows.Release()
	w.disconnect()
}
