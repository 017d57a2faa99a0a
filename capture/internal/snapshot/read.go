package snapshot

import (
	"math"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// readRange reads a range, unless it is full before the end.
func (w *worker) readRange(l *Load, from, to state.Bound) (c *Chunk, full bool, err error) {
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
