package snapshot

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// freeAttempts is how often a keyless read tries for a quiet moment before it makes one.
const freeAttempts = 10

// readKeyless reads a whole table in one query. Without a key, a change cannot
// be matched to a row of the read, so the read must begin at an exact place:
// the sequencer accepts its first, empty chunk only if the table did not change
// between the marks. Where writes never pause, commits are held while the query starts.
func (w *worker) readKeyless(ctx context.Context, l *Load) error {
	attempts := 0
	return w.persist(ctx, l, func() error {
		attempts++
		defer w.disconnect()
		// The query waits for Kafka and the throttle, so no timeout of its own can end it.
		if err := w.conn.Exec("SET " + source.Patient); err != nil {
			return err
		}
		dismiss, err := startWatchdog(ctx, w.server, w.conn)
		if err != nil {
			return err
		}
		defer dismiss()
		c := &Chunk{Load: l, Rows: publish.NewBatch()}
		rows, packet, err := w.beginKeyless(ctx, c, attempts > freeAttempts)
		if err != nil {
			return err
		}
		for began := time.Now(); ; {
			if err := w.submit(ctx, c); err != nil || c.Last {
				return err
			}
			w.throttle.Pay(ctx, began, c.Read, c.bytes)
			began, c = time.Now(), &Chunk{Load: l, Rows: publish.NewBatch(), Continued: true}
			if packet, err = w.fill(c, rows, packet); service.IsPassing(err) {
				// Part of the table is published, so the run must start again. Without its code, persist does not just repeat the read.
				return service.Passing(errors.New(err.Error()))
			} else if err != nil {
				return err
			}
			c.Last = packet == nil
		}
	})
}

// beginKeyless starts the query between the two marks of c, and returns its first row.
func (w *worker) beginKeyless(ctx context.Context, c *Chunk, mayLock bool) (rows *mysqlconn.Rows, first []byte, err error) {
	marker, err := w.server.Connect(ctx) // the worker's own connection is busy with the query
	if err != nil {
		return nil, nil, err
	}
	defer marker.Close()
	locked := mayLock && !longQueryRuns(marker)
	if locked {
		if err := w.holdCommits(ctx, c.Load, marker); err != nil {
			return nil, nil, err
		}
	}
	if rows, first, err = w.begin(c, rangeSQL(c.Load.shape, c.Load.decoder.SelectList(), nil, nil)); err != nil {
		return nil, nil, err
	}
	if locked { // those that are committing wait for the lock, and are not in the binlog yet
		c.Low.Committing = 0
	}
	head, err := w.server.Head(marker)
	c.High = head.Point()
	return rows, first, err
}

// longQueryRuns reports whether the lock would have to wait. Even after giving up, it would
// block that query's tables until the query ends. Without performance_schema there is no telling.
func longQueryRuns(conn *mysqlconn.Conn) bool {
	rows, _ := conn.Query("SELECT 1 FROM performance_schema.threads WHERE processlist_command IN ('Query', 'Execute') AND processlist_time > 0" +
		" AND processlist_state NOT IN ('User lock', 'User sleep') AND name = 'thread/sql/one_connection' LIMIT 1")
	return len(rows) > 0
}

// holdCommits takes MySQL's global read lock, which ends with the connection.
// It waits a second at most, because writers queue behind it.
func (w *worker) holdCommits(ctx context.Context, l *Load, conn *mysqlconn.Conn) error {
	slog.Info("holding commits for an instant, to start the snapshot of a busy table without a key", "table", l.shape.Name.String())
	err := cmp.Or(conn.Exec("SET "+source.Impatient), conn.Exec("FLUSH NO_WRITE_TO_BINLOG TABLES WITH READ LOCK"))
	switch mysqlconn.Code(err) {
	case mysql.ER_LOCK_WAIT_TIMEOUT:
		service.Sleep(ctx, 10*time.Second) // writers have just waited for nothing
	case mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, mysql.ER_ACCESS_DENIED_ERROR:
		return errors.New("the table has no key and is written all the time, so its snapshot needs a short lock: add a primary key, or " + w.server.GrantHint())
	}
	return err
}
