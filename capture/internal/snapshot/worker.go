package snapshot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	// retryPause is the wait before a chunk is read again.
	retryPause = 20 * time.Millisecond
	// readTimeout leaves MySQL time to sort a table whose key is a prefix, and so gives no order.
	readTimeout = 5 * time.Minute
)

type worker struct {
	*Pool
	conn   *mysqlconn.Conn // nil while there is no work
	buffer decode.Buffer
	stamp  envelope.Stamp
}

func (w *worker) run(ctx context.Context) error {
	defer w.disconnect()
	for ctx.Err() == nil {
		l, wake := w.next()
		if l == nil {
			w.disconnect()
			select {
			case <-wake:
			case <-ctx.Done():
			}
			continue
		}
		if err := w.work(ctx, l); err != nil {
			return fmt.Errorf("snapshot %s: %w", l.out.Shape.Name, err)
		}
	}
	return ctx.Err()
}

func (w *worker) connect(ctx context.Context) (err error) {
	if w.conn == nil {
		if w.conn, err = w.server.Connect(ctx); err == nil {
			w.conn.SetPatience(readTimeout)
		}
	}
	return err
}

// disconnect is also the only way out of a result that is not read to its end.
func (w *worker) disconnect() {
	if w.conn != nil {
		w.conn.Close()
		w.conn = nil
	}
}

// errAgain makes persist repeat a step.
var errAgain = errors.New("read again")

// persist repeats a step until it succeeds or the load is cancelled. A failure
// that DDL may have caused goes to the sequencer, which sees the binlog.
func (w *worker) persist(ctx context.Context, l *Load, step func() error) error {
	for !l.cancelled() {
		if err := w.connect(ctx); err != nil {
			return err
		}
		err := step()
		switch code := mysqlconn.Code(err); {
		case errors.Is(err, errAgain), code == mysql.ER_LOCK_WAIT_TIMEOUT, code == mysql.ER_TABLE_DEF_CHANGED, code == mysql.ER_NEED_REPREPARE:
		case err == nil, service.IsPassing(err), ctx.Err() != nil:
			return err
		default:
			w.disconnect()
			if err := w.connect(ctx); err != nil {
				return err
			}
			if err := w.submit(ctx, &Chunk{Load: l, Rows: publish.NewBatch(), Err: err}, w.conn); !errors.Is(err, errAgain) {
				return err
			}
		}
		if !service.Sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
	return nil
}

// submit takes the chunk's high mark on conn, if there is one, and waits for the verdict.
func (w *worker) submit(ctx context.Context, c *Chunk, conn *mysqlconn.Conn) error {
	if conn != nil {
		head, err := w.server.Head(conn)
		if err != nil {
			return err
		}
		c.High = head.Point()
	}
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

// work reads the load's next range of keys.
func (w *worker) work(ctx context.Context, l *Load) error {
	from, to, claimed, err := w.claim(ctx, l)
	if err != nil || !claimed {
		return err
	}
	if l.out.Shape.Keyless() {
		return w.readKeyless(ctx, l)
	}
	// A range is read in parts of so many rows if it turns out too large in bytes, or keeps being refused: a shorter read meets fewer changes.
	part, refusals, done := 0, 0, false
	for !done && !l.cancelled() {
		if err := w.persist(ctx, l, func() (err error) {
			end := to
			if part > 0 {
				if end, err = w.split(l, from, to, part); err != nil {
					return err
				}
			}
			c, full, err := w.readRange(l, from, end)
			if err != nil {
				return err
			}
			if full {
				part = max(c.Rows.Len()/2, 1)
				c.Rows.Release()
				w.disconnect()
				return nil
			}
			rows := c.Rows.Len()
			if err := w.submit(ctx, c, w.conn); err != nil {
				if refusals++; refusals%3 == 0 {
					part = max(rows/2, 1)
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

// claim plans the next range: the keys after from, up to to. A nil bound is the table's edge.
func (w *worker) claim(ctx context.Context, l *Load) (from, to state.Bound, claimed bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, claimed = l.planned, !l.finished && !l.cancelled()
	if claimed && !l.out.Shape.Keyless() {
		rows := max(min(w.settings.ChunkRows, chunkBytes*2/3/int(l.rowBytes.Load())), 1)
		if start, counted := integerBound(l.out.Shape, from); counted && l.dense.Load() {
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
	return from, to, claimed && !l.cancelled(), err
}

// split returns the key that lies so many rows after from, or to if there are fewer.
func (w *worker) split(l *Load, from, to state.Bound, rows int) (state.Bound, error) {
	found, err := w.conn.Query(boundSQL(l.out.Shape, from, to, rows))
	if err != nil || len(found) == 0 {
		return to, err
	}
	return found[0], nil
}

// readRange reads a range, unless it is full before the end.
func (w *worker) readRange(l *Load, from, to state.Bound) (c *Chunk, full bool, err error) {
	c = &Chunk{Load: l, From: from, To: to, Last: to == nil, Rows: publish.NewBatch()}
	rows, packet, err := w.begin(c, rangeSQL(l.out.Shape, l.decoder.SelectList(), from, to))
	if err == nil {
		packet, err = w.fill(c, rows, packet)
	}
	if n := c.Rows.Len(); n > 0 {
		l.rowBytes.Store(int64(c.Rows.Bytes / n))
	}
	start, counted := integerBound(l.out.Shape, from)
	end, bounded := integerBound(l.out.Shape, to)
	l.dense.Store(counted && bounded && end-start <= 2*int64(c.Rows.Len()))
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
	for packet != nil && c.Rows.Bytes < chunkBytes {
		if err := l.decoder.Selected(&w.buffer, packet); err != nil {
			return nil, err
		}
		if len(l.foreignKeys) > 0 {
			c.Facts.Note(l.out.Shape, w.buffer.Row)
		}
		for _, columns := range l.foreignKeys {
			c.References = append(c.References, ReferenceOf(w.buffer.Row, columns))
		}
		if _, _, err := c.Rows.Add(l.out, publish.Change{Op: envelope.Read, After: w.buffer.Row, Stamp: &w.stamp}); err != nil {
			return nil, err
		}
		if packet, err = rows.Next(); err != nil {
			return nil, err
		}
	}
	c.ZeroDates = w.buffer.ZeroDates
	return packet, nil
}
