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
	"github.com/millrace-cdc/millrace/capture/internal/source"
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
			return fmt.Errorf("snapshot %s: %w", l.shape.Name, err)
		}
	}
	return ctx.Err()
}

func (w *worker) connect(ctx context.Context) (err error) {
	if w.conn == nil {
		if w.conn, err = w.server.Connect(ctx); err == nil {
			w.conn.SetPatience(readTimeout)
			err = w.conn.Exec("SET " + source.PromptReader)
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
	if l.shape.Keyless() {
		return w.readKeyless(ctx, l)
	} else if l.repair != nil {
		return w.readKeys(ctx, l, from)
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
			began := time.Now()
			c, full, err := w.readRange(l, from, end)
			if err != nil {
				return err
			}
			defer w.throttle.Pay(ctx, began, c.Read, c.bytes)
			if full {
				part = max(c.Read/2, 1)
				c.Rows.Release()
				w.disconnect()
				return nil
			}
			if err := w.submit(ctx, c, w.conn); err != nil {
				if refusals++; refusals%3 == 0 {
					part = max(c.Read/2, 1)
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
	return from, to, claimed && !l.cancelled(), err
}

// split returns the key that lies so many rows after from, or to if there are fewer.
func (w *worker) split(l *Load, from, to state.Bound, rows int) (state.Bound, error) {
	found, err := w.conn.Query(boundSQL(l.shape, from, to, rows))
	if err != nil || len(found) == 0 {
		return to, err
	}
	return found[0], nil
}
