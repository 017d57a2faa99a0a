package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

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
	// copied is set once the write has used COPY.
	copied bool
	// settingsSQL and moveSQL begin every write.
	settingsSQL, moveSQL string
}

const (
	// COPY repays its round trips from so many new rows on, or so many bytes of them.
	copyRows, copyBytes = 200, 256 << 10
	// largeRow is the size from which PostgreSQL stores a row's values apart from it.
	largeRow = 2 << 10
	// copyRestBatches is how long a table goes without COPY once its new rows turned out to be there.
	copyRestBatches = 8
)

var binaryFormat = []int16{pgtype.BinaryFormatCode}

// Write implements target.Database.
func (c *Conn) Write(ctx context.Context, parts []target.Part) error {
	err := c.attempt(ctx, parts, true)
	if sqlState(err) == uniqueViolation && c.copied { // a row was not new after all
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

// attempt runs a write. Its statements go in one round trip, unless COPY or a look at the catalog comes between them.
func (c *Conn) attempt(ctx context.Context, parts []target.Part, mayCopy bool) (err error) {
	c.deadline = c.watch()
	defer c.deadline.Stop()
	c.queued, c.open, c.copied, c.encoder.nuls = &pgconn.Batch{}, false, false, 0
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
		copying := mayCopy && worthCopying(part)
		for _, sink := range part.Table.Sinks {
			if err := c.writeTo(ctx, compiled(sink), part, copying); err != nil {
				return fmt.Errorf("write to %s: %w", part.Table.Target, err)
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

// worthCopying reports whether a part is large enough for COPY, and its table is not resting from it.
func worthCopying(part target.Part) bool {
	size := 0
	for _, change := range part.Changes[:min(len(part.Changes), copyRows)] {
		size += len(change.Value)
	}
	rest := &compiled(part.Table.Sinks[0]).copyRest
	return (len(part.Changes) >= copyRows || size >= copyBytes) && (rest.Load() <= 0 || rest.Add(-1) < 0)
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

// writeTo writes a part to one relation. Deletes go first, since they may free a value in a unique index of the user's.
func (c *Conn) writeTo(ctx context.Context, r *relation, part target.Part, copying bool) error {
	s := &c.sets
	if err := s.fill(&c.reader, &c.encoder, part, r, copying); err != nil {
		return err
	}
	if err := c.queueRemovals(ctx, r); err != nil {
		return err
	}
	if s.copied >= copyRows || len(s.stream) >= copyBytes {
		if err := c.copyNew(ctx, r); err != nil {
			return err
		}
	}
	if s.mergeCopied(); s.written.rows == 0 {
		return nil
	}
	upsert, value := r.upsert, newValue
	if s.written.bytes() > s.written.rows*largeRow {
		upsert, value = r.upsertLarge, storedIfSame
	}
	limits, err := c.limits(ctx, r)
	if len(limits) > 0 {
		upsert = r.upsertFrom(r.uncutArrays(limits), lookUp(r.key), "", value)
	}
	c.queue(upsert, s.written.parameters())
	return err
}

// queueRemovals queues the statements that remove rows.
func (c *Conn) queueRemovals(ctx context.Context, r *relation) error {
	s, remove := &c.sets, r.remove
	if s.absent.rows > 0 {
		c.queue(remove+" AND "+r.of.Ledger.HasKeyOf("t"), s.absent.parameters())
	}
	if s.removed.rows == 0 {
		return nil
	}
	if r.keyless() {
		if err := c.indexMultiset(ctx, r); err != nil {
			return err
		}
		if limits, err := c.limits(ctx, r); err != nil {
			return err
		} else if len(limits) > 0 {
			remove = r.removeFitting(limits)
		}
	}
	c.queue(remove, s.removed.parameters())
	return nil
}

// indexMultiset gives a keyless table the index that its deletes need.
func (c *Conn) indexMultiset(ctx context.Context, r *relation) error {
	if err := c.send(ctx); err != nil {
		return err
	}
	c.deadline.Stop() // a large table's index takes its time
	defer c.deadline.Reset(answerTimeout)
	return c.ensureIndex(ctx, r.hashIndex())
}

// copyNew writes the new rows by COPY, if the table is fit for that.
func (c *Conn) copyNew(ctx context.Context, r *relation) error {
	if err := c.send(ctx); err != nil {
		return err
	}
	if fit, err := c.fitForCopy(ctx, r); err != nil || !fit {
		return err
	}
	c.copied, c.sets.copied = true, 0
	_, err := c.db.PgConn().CopyFrom(ctx, io.MultiReader(bytes.NewReader(c.sets.stream), strings.NewReader(copyTrailer)), r.copyIn)
	return Classify(err)
}

// fitForCopy checks a table's types and key. COPY names no types, so another type of the same
// width would be silently wrong. And only a unique key notices that a row is not new after all.
func (c *Conn) fitForCopy(ctx context.Context, r *relation) (bool, error) {
	result := c.db.PgConn().ExecParams(ctx, "SELECT "+list(r.columns, "%s")+" FROM "+r.name.SQL()+" LIMIT 0", nil, nil, nil, nil)
	fits := slices.EqualFunc(result.FieldDescriptions(), r.columns, func(f pgconn.FieldDescription, c column) bool { return f.DataTypeOID == c.wire.oid && !c.converted })
	if _, err := result.Close(); err != nil || !fits || r.keyless() {
		return fits, Classify(err)
	}
	return c.hasKey(ctx, r, "indisunique AND indimmediate AND indnkeyatts = cardinality($2::text[])")
}
