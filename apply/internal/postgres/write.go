package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Part is one table's share of a write.
type Part struct {
	Table   *Table
	Changes []batch.Change
	Moves   []Move
}

// Move is a partition's mark before and after a write.
type Move struct {
	Partition int32
	From, To  int64
}

// writing is the memory that a connection's writes reuse.
type writing struct {
	reader  envelope.Reader
	encoder encoder
	sets    sets
	// deadline closes the connection when a write has taken writeTimeout.
	deadline *time.Timer
	// queued are the statements of the next round trip, and open is set once one has begun a transaction.
	queued *pgconn.Batch
	open   bool
	// settingsSQL and moveSQL begin every write.
	settingsSQL, moveSQL string
}

const (
	// writeTimeout is how a connection that has silently died is noticed.
	writeTimeout = time.Minute
	// copyRows is the least number of new rows for which COPY repays its round trips.
	copyRows = 200
	// copyRestBatches is how long a table goes without COPY once its new rows turned out to be there.
	copyRestBatches = 8
)

// ErrMoved means that a member must start again from the marks.
var ErrMoved = service.Passing(errors.New("the marks in the target are not where this member left them: another member has its partitions, or the database was restored"))

var binaryFormat = []int16{pgtype.BinaryFormatCode}

// Write writes parts and moves their marks, in one transaction.
func (c *Conn) Write(ctx context.Context, parts []Part) error {
	err := c.attempt(ctx, parts, true, "COMMIT")
	if sqlState(err) == uniqueViolation {
		for _, part := range parts {
			part.Table.copyRest.Store(copyRestBatches)
		}
		err = c.attempt(ctx, parts, false, "COMMIT")
	}
	switch {
	case err == nil:
		c.NULs.Add(c.encoder.nuls)
	case isRefusal(err):
		return c.blame(ctx, parts, err)
	case sqlState(err) == undefinedTable:
		return fmt.Errorf("%w: a target table was dropped or renamed: %w", control.ErrGap, err)
	}
	return err
}

// isRefusal reports whether the target refused a row: its data, a constraint, a size limit or a trigger.
func isRefusal(err error) bool { return hasState(err, "22", "23", "44", "54", "P0") }

// blame finds the first row that the target refuses, by trying shorter and shorter runs and rolling each back.
func (c *Conn) blame(ctx context.Context, parts []Part, cause error) error {
	for _, part := range parts {
		all := part.Changes
		refused := func(last int) bool {
			part.Changes = all[:last+1]
			err := c.attempt(ctx, []Part{part}, false, "SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK")
			if isRefusal(err) {
				cause = err
			}
			return isRefusal(err)
		}
		if len(all) == 0 || !refused(len(all)-1) {
			continue
		}
		change := all[sort.Search(len(all)-1, refused)]
		row, after, _ := c.reader.Read(part.Table.Codec, change.Value) // it was read before
		if after != nil {
			row = after
		}
		return fmt.Errorf("%s refuses the row of %s with key %s (%s, partition %d, offset %d); change the target so that it takes the row, and start again: %w",
			part.Table.Target, part.Table.Shape.Name, part.Table.Shape.KeyText(row), change.Topic, change.Partition, change.Offset, cause)
	}
	return cause
}

// attempt runs a write and ends it with end. Without a COPY it takes one round trip.
func (c *Conn) attempt(ctx context.Context, parts []Part, mayCopy bool, end string) (err error) {
	socket := c.db.PgConn().Conn()
	c.deadline = time.AfterFunc(writeTimeout, func() { _ = socket.Close() })
	defer c.deadline.Stop()
	c.queued, c.open, c.encoder.nuls = &pgconn.Batch{}, false, 0
	defer func() {
		if err != nil && c.db.PgConn().TxStatus() != 'I' {
			_ = c.exec(ctx, "ROLLBACK") // if this fails, the connection is closed
		}
		c.queued = nil
		c.sets.shrink()
	}()
	if err := c.queueMoves(ctx, parts); err != nil {
		return err
	}
	for _, part := range parts {
		copying := mayCopy && len(part.Changes) >= copyRows && (part.Table.copyRest.Load() <= 0 || part.Table.copyRest.Add(-1) < 0)
		for _, sink := range part.Table.sinks {
			if err := c.writeTo(ctx, sink, part, copying); err != nil {
				return fmt.Errorf("write to %s: %w", part.Table.Target, err)
			}
		}
	}
	for statement := range strings.SplitSeq(end, "; ") {
		c.queue(statement, nil)
	}
	return c.send(ctx)
}

// queue adds a statement to the next round trip. Its parameters are binary.
func (c *Conn) queue(sql string, parameters [][]byte) {
	c.queued.ExecParams(sql, parameters, nil, binaryFormat, nil)
}

// send runs the queued statements. They stop at the first error, so a COMMIT among them never hides one.
func (c *Conn) send(ctx context.Context) error {
	results := c.db.PgConn().ExecBatch(ctx, c.queued)
	done := 0
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil {
			done++
		}
	}
	err := results.Close()
	if sqlState(err) == divisionByZero && !c.open && done < moveStatements {
		return ErrMoved
	}
	c.queued, c.open = &pgconn.Batch{}, true
	return classify(err)
}

// byIndex has the transaction's statements find each row through an index,
// whatever their parameters. Statistics lag far behind a table that is being loaded.
const byIndex = `set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
	set_config('enable_seqscan', 'off', true), set_config('enable_hashjoin', 'off', true),
	set_config('enable_mergejoin', 'off', true), set_config('enable_material', 'off', true), set_config('enable_memoize', 'off', true)`

func (c *Conn) writeTo(ctx context.Context, r *relation, part Part, copying bool) error {
	s := &c.sets
	if err := s.fill(&c.reader, &c.encoder, part, r, copying); err != nil {
		return err
	}
	if s.removed.rows > 0 {
		if r.keyless() {
			if err := c.send(ctx); err != nil {
				return err
			}
			c.deadline.Stop() // a large table's index takes its time
			if err := c.ensureIndex(ctx, r.hashIndex()); err != nil {
				return err
			}
			c.deadline.Reset(writeTimeout)
		}
		c.queue(r.remove, s.removed.parameters())
	}
	if s.copied >= copyRows {
		if fits, err := c.sendAndCheckTypes(ctx, r); err != nil {
			return err
		} else if fits {
			if _, err := c.db.PgConn().CopyFrom(ctx, bytes.NewReader(append(s.stream, copyTrailer...)), r.copyIn); err != nil {
				return classify(err)
			}
			s.copied = 0
		}
	}
	if s.mergeCopied(); s.written.rows > 0 {
		c.queue(r.upsert, s.written.parameters())
	}
	return nil
}

// sendAndCheckTypes reports whether a table has the very types that COPY would send.
// Binary COPY names none, so another type of the same width would be silently wrong.
func (c *Conn) sendAndCheckTypes(ctx context.Context, r *relation) (bool, error) {
	if err := c.send(ctx); err != nil {
		return false, err
	}
	result := c.db.PgConn().ExecParams(ctx, "SELECT "+list(r.columns, "%s")+" FROM "+r.name.sql()+" LIMIT 0", nil, nil, nil, nil)
	fits := slices.EqualFunc(result.FieldDescriptions(), r.columns, func(f pgconn.FieldDescription, c column) bool { return f.DataTypeOID == c.wire.oid })
	_, err := result.Close()
	return fits, classify(err)
}
