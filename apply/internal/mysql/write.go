package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	server "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// writing is the memory that a connection's writes reuse.
type writing struct {
	reader target.Reader
	item   []byte
	// lax takes the rows with an invalid ENUM value, and written the others. absent takes the keys to remove only if the ledger lists them.
	removed, absent, written, lax statement
}

// deadlockTries is how often a write is tried before the member starts again.
const deadlockTries = 5

// Write implements target.Database.
func (c *Conn) Write(ctx context.Context, parts []target.Part) (err error) {
	for _, part := range parts {
		if len(part.Changes) == 0 { // only its marks move, so its table stays free for DDL on another connection
			continue
		}
		for _, sink := range part.Table.Sinks {
			r := compiled(sink)
			c.use(r.name.SQL())
			if r.keyless() && !part.OnlyNew() {
				if err := c.ensureDigest(ctx, r.name, r.rows); err != nil {
					return fmt.Errorf("index %s: %w", r.name, err)
				}
			}
		}
	}
	for range deadlockTries { // a deadlock undoes the whole transaction, so only one of its own can be tried again
		if err = c.attempt(ctx, parts); c.depth > 0 || mysqlconn.Code(err) != server.ER_LOCK_DEADLOCK {
			break
		}
	}
	return err
}

func (c *Conn) attempt(ctx context.Context, parts []target.Part) error {
	defer c.shrink()
	err := c.beginAndWrite(ctx, parts)
	return cmp.Or(err, c.End(ctx, err == nil))
}

func (c *Conn) beginAndWrite(ctx context.Context, parts []target.Part) error {
	if err := c.move(ctx, parts); err != nil {
		return err
	}
	c.wrote = true
	for _, part := range parts {
		for _, sink := range part.Table.Sinks {
			if err := c.writeTo(ctx, compiled(sink), part); err != nil {
				return fmt.Errorf("write to %s: %w", part.Table.Target, err)
			}
		}
	}
	return nil
}

// move begins the transaction with the compare-and-set of its marks.
func (c *Conn) move(ctx context.Context, parts []target.Part) error {
	script := []byte(c.opening(false))
	for _, part := range parts {
		for _, m := range part.Moves {
			script = fmt.Appendf(script, `;UPDATE %s SET next_offset = %d WHERE consumer_group = %s AND topic = %s AND "partition" = %d AND next_offset = %d AND epoch >= %d`,
				c.job.Own("marks"), m.To, stringLiteral(c.job.Group), stringLiteral(part.Table.Topic), m.Partition, m.From, part.Table.Epoch)
		}
	}
	outcomes, err := c.run(ctx, string(script))
	if err == nil && slices.ContainsFunc(outcomes[1:], func(o mysqlconn.Outcome) bool { return o.Matched == 0 }) {
		return target.ErrMoved
	}
	return err
}

func (c *Conn) writeTo(ctx context.Context, r *relation, part target.Part) error {
	c.removed.reset(r.removal(), c.maxStatement, func(sql string) error { return c.exec(ctx, sql) })
	c.absent.reset(c.removed.frame, c.maxStatement, c.removed.send)
	if ledger := r.of.Ledger; ledger != nil {
		c.absent.tail += " AND " + ledger.HasKeyOf("t")
	}
	c.written.reset(r.insert, c.maxStatement, func(sql string) error { return c.insert(ctx, r, sql, 0) })
	c.lax.reset(r.lax, c.maxStatement, func(sql string) error { return c.insert(ctx, r, sql, c.lax.invalidEnums) })
	fill := c.fill
	if r.keyless() && !part.OnlyNew() {
		fill = c.fillMultiset
	}
	if err := fill(r, part); err != nil {
		return err
	}
	for _, s := range [...]*statement{&c.removed, &c.absent, &c.written, &c.lax} {
		if err := s.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writing) fill(r *relation, part target.Part) error {
	for _, change := range part.Changes {
		before, after, err := w.reader.Read(part.Table, change)
		if err != nil {
			return err
		}
		if after == nil {
			removal := &w.removed
			if w.reader.NeedsLedger(part.Table, r.of) {
				removal = &w.absent
			}
			w.item = appendKey(w.item[:0], r.key, before)
			err = removal.add(w.item, 0)
		} else {
			w.item = r.appendRow(w.item[:0], after)
			err = w.addRow(w.item, r.invalidEnums(after))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writing) addRow(row []byte, invalidEnums int) error {
	if invalidEnums > 0 {
		return w.lax.add(row, invalidEnums)
	}
	return w.written.add(row, 0)
}

// fillMultiset nets a keyless table's changes, and adds or removes as many copies of each row.
func (w *writing) fillMultiset(r *relation, part target.Part) error {
	// rows keeps a copy of each distinct row, since the reader reuses its memory.
	rows, all := map[string]schema.Row{}, make([]int, r.columns[len(r.columns)-1].index+1)
	for i := range all {
		all[i] = i
	}
	tallies, err := w.reader.Net(part, func(dst []byte, row schema.Row) []byte {
		if dst = r.appendRow(dst, row); rows[string(dst)] == nil {
			rows[string(dst)] = row.Pick(all)
		}
		return dst
	})
	for _, t := range tallies {
		row := rows[t.Encoded]
		if t.Copies < 0 && err == nil {
			err = w.removed.add(r.removeCopies(r.rows.finds("t", func(c *column) string { return c.literal(row[c.index]) }), -t.Copies), 0)
		}
		for i := int64(0); i < t.Copies && err == nil; i++ {
			err = w.addRow([]byte(t.Encoded), r.invalidEnums(row))
		}
	}
	return err
}

// keptBytes is the most that the buffers keep from one batch to the next.
const keptBytes = 4 << 20

func (w *writing) shrink() {
	if cap(w.item)+cap(w.removed.text)+cap(w.absent.text)+cap(w.written.text)+cap(w.lax.text) > keptBytes {
		*w = writing{}
	}
}
