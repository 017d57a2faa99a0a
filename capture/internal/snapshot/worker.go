package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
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

// worker reads one chunk at a time, on a connection of its own.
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

// work takes on the next part of a load.
func (w *worker) work(ctx context.Context, l *Load) error {
	from, to, claimed, err := w.claim(ctx, l)
	switch {
	case err != nil || !claimed:
		return err
	case l.shape.Keyless():
		return w.readKeyless(ctx, l)
	case l.repair != nil:
		return w.readKeys(ctx, l, from)
	}
	return w.readRange(ctx, l, from, to)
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
	for !l.cancelled.Load() {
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
			if err := w.finish(ctx, &Chunk{Load: l, Rows: publish.NewBatch(), Err: err}); !errors.Is(err, errAgain) {
				return err
			}
		}
		if !service.Sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
	return nil
}
