package postgres

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// writing is the memory that a connection's writes reuse.
type writing struct {
	reader  target.Reader
	encoder encoder
	sets    sets
	// deadline closes the connection when a write has taken answerTimeout.
	deadline *time.Timer
	// queued are the statements of the next round trip, and open is set once one has begun a transaction.
	queued *pgconn.Batch
	open   bool
	// copied is set once the write has used COPY, and sliced once it has split a part.
	copied, sliced bool
	// settingsSQL and moveSQL begin every write.
	settingsSQL, moveSQL string
}

const (
	// copyRows is the least number of new rows for which COPY repays its round trips.
	copyRows = 200
	// copyRestBatches is how long a table goes without COPY once its new rows turned out to be there.
	copyRestBatches = 8
	// sliceRows is how many changes a lone writer encodes while the server works on those before.
	sliceRows = 4000
)

var binaryFormat = []int16{pgtype.BinaryFormatCode}

// Write implements target.Database.
func (c *Conn) Write(ctx context.Context, parts []target.Part) error {
	err := c.attempt(ctx, parts, true)
	if sqlState(err) == uniqueViolation && (c.copied || c.sliced) { // or a delete of a later slice frees the value
		for _, part := range parts {
			compiled(part.Table.Sinks[0]).copyRest.Store(copyRestBatches)
		}
		err = c.attempt(ctx, parts, false)
	}
	if err == nil {
		c.job.NULs.Add(c.encoder.nuls)
	}
	return err
}

// attempt runs a write. If hasty is set it may use COPY and slices, without which it takes one round trip.
func (c *Conn) attempt(ctx context.Context, parts []target.Part, hasty bool) (err error) {
	c.deadline = c.watch()
	defer c.deadline.Stop()
	c.queued, c.open, c.copied, c.sliced, c.encoder.nuls = &pgconn.Batch{}, false, false, false, 0
	defer func() {
		if err != nil && c.open && c.db.PgConn().TxStatus() != 'I' {
			_ = c.undo(ctx) // if this fails, the connection is closed
		}
		c.queued = nil
		c.sets.shrink()
	}()
	if err := c.queueMoves(ctx, parts); err != nil {
		return err
	}
	for _, part := range parts {
		rest := &compiled(part.Table.Sinks[0]).copyRest
		copying := hasty && len(part.Changes) >= copyRows && (rest.Load() <= 0 || rest.Add(-1) < 0)
		size := max(len(part.Changes), 1)
		if hasty && c.depth > 0 && size > sliceRows && !part.Table.Shape.Keyless() && slices.ContainsFunc(part.Changes, isOld) {
			size, c.sliced = sliceRows, true
		}
		for _, sink := range part.Table.Sinks {
			for changes := range slices.Chunk(part.Changes, size) {
				if err := c.writeTo(ctx, compiled(sink), target.Part{Table: part.Table, Changes: changes}, copying); err != nil {
					return fmt.Errorf("write to %s: %w", part.Table.Target, err)
				}
			}
		}
	}
	if c.depth > 0 {
		c.queue("RELEASE millrace", nil)
	} else {
		c.queue("COMMIT", nil)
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
	moving := !c.open && done < moveStatements
	if c.queued, c.open = (&pgconn.Batch{}), true; moving && sqlState(err) == divisionByZero {
		return target.ErrMoved
	}
	return Classify(err)
}

// byIndex has the transaction's statements find each row through an index,
// whatever their parameters. Statistics lag far behind a table that is being loaded.
const byIndex = `set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
	set_config('enable_seqscan', 'off', true), set_config('enable_hashjoin', 'off', true),
	set_config('enable_mergejoin', 'off', true), set_config('enable_material', 'off', true), set_config('enable_memoize', 'off', true)`

func (c *Conn) writeTo(ctx context.Context, r *relation, part target.Part, copying bool) error {
	s := &c.sets
	var sending errgroup.Group
	if c.sliced {
		sending.Go(func() error { return c.send(ctx) })
	}
	if err := cmp.Or(s.fill(&c.reader, &c.encoder, part, r, copying), sending.Wait()); err != nil {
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
			c.deadline.Reset(answerTimeout)
		}
		c.queue(r.remove, s.removed.parameters())
	}
	if s.copied >= copyRows {
		if fits, err := c.sendAndCheckCopy(ctx, r); err != nil {
			return err
		} else if c.copied = c.copied || fits; fits {
			if _, err := c.db.PgConn().CopyFrom(ctx, bytes.NewReader(append(s.stream, copyTrailer...)), r.copyIn); err != nil {
				return Classify(err)
			}
			s.copied = 0
		}
	}
	if s.mergeCopied(); s.written.rows > 0 {
		c.queue(r.upsert, s.written.parameters())
	}
	return nil
}

// sendAndCheckCopy reports whether a table is fit for COPY. That names no types, so another type
// of the same width would be silently wrong. And only a unique key notices that a row is not new after all.
func (c *Conn) sendAndCheckCopy(ctx context.Context, r *relation) (bool, error) {
	if err := c.send(ctx); err != nil {
		return false, err
	}
	result := c.db.PgConn().ExecParams(ctx, "SELECT "+list(r.columns, "%s")+" FROM "+r.name.SQL()+" LIMIT 0", nil, nil, nil, nil)
	fits := slices.EqualFunc(result.FieldDescriptions(), r.columns, func(f pgconn.FieldDescription, c column) bool { return f.DataTypeOID == c.wire.oid && !c.converted })
	if _, err := result.Close(); err != nil || !fits || r.keyless() {
		return fits, Classify(err)
	}
	return c.hasKey(ctx, r, "indisunique AND indimmediate AND indnkeyatts = cardinality($2::text[])")
}
