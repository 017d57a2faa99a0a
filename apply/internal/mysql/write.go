package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	server "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// writing is the memory that a connection's writes reuse.
type writing struct {
	reader                target.Reader
	item                  []byte
	removed, written, odd statement
}

// deadlockTries is how often a write is tried before the member starts again.
const deadlockTries = 5

// Write implements target.Database.
func (c *Conn) Write(ctx context.Context, parts []target.Part) (err error) {
	for _, part := range parts {
		for _, sink := range part.Table.Sinks {
			r := compiled(sink)
			if c.use(r.name.SQL()); r.keyless() && slices.ContainsFunc(part.Changes, func(c batch.Change) bool { return !c.New }) {
				if err := c.ensureDigest(ctx, r.name, r.rows); err != nil {
					return fmt.Errorf("index %s: %w", r.name, err)
				}
			}
		}
	}
	for range deadlockTries {
		if err = c.attempt(ctx, parts); c.depth > 0 || mysqlconn.Code(err) != server.ER_LOCK_DEADLOCK {
			break
		}
	}
	return err
}

func (c *Conn) attempt(ctx context.Context, parts []target.Part) error {
	defer c.shrink()
	err := c.move(ctx, parts)
	c.wrote = true
	for _, part := range parts {
		for i := 0; i < len(part.Table.Sinks) && err == nil; i++ {
			if err = c.writeTo(ctx, compiled(part.Table.Sinks[i]), part); err != nil {
				err = fmt.Errorf("write to %s: %w", part.Table.Target, err)
			}
		}
	}
	return cmp.Or(err, c.End(ctx, err == nil))
}

// move begins the transaction with the compare-and-set of its marks.
func (c *Conn) move(ctx context.Context, parts []target.Part) error {
	script := []byte(c.opening(false))
	for _, part := range parts {
		for _, m := range part.Moves {
			script = fmt.Appendf(script, `;UPDATE %s SET next_offset = %d WHERE consumer_group = %s AND topic = %s AND "partition" = %d AND next_offset = %d AND epoch >= %d`,
				c.job.Own("marks"), m.To, text(c.job.Group), text(part.Table.Topic), m.Partition, m.From, part.Table.Epoch)
		}
	}
	outcomes, err := c.run(ctx, string(script))
	if err == nil && slices.ContainsFunc(outcomes[1:], func(o mysqlconn.Outcome) bool { return o.Matched == 0 }) {
		return target.ErrMoved
	}
	return err
}

func (c *Conn) writeTo(ctx context.Context, r *relation, part target.Part) error {
	c.removed.reset(r.remove, c.maxStatement, func(sql string) error { return c.exec(ctx, sql) })
	c.written.reset(r.insert, c.maxStatement, func(sql string) error { return c.insert(ctx, r, sql, false) })
	c.odd.reset(r.lax, c.maxStatement, func(sql string) error { return c.insert(ctx, r, sql, true) })
	fill := c.fill
	if r.keyless() && slices.ContainsFunc(part.Changes, func(c batch.Change) bool { return !c.New }) {
		fill = c.fillMultiset
	}
	err := fill(r, part)
	for _, s := range [...]*statement{&c.removed, &c.written, &c.odd} {
		if err == nil {
			err = s.flush()
		}
	}
	return err
}

func (w *writing) fill(r *relation, part target.Part) error {
	for _, change := range part.Changes {
		before, after, err := w.reader.Read(part.Table, change)
		if err == nil && after == nil {
			w.item = appendKey(w.item[:0], r.key, before)
			err = w.removed.add(w.item, 0)
		} else if err == nil {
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
		return w.odd.add(row, invalidEnums)
	}
	return w.written.add(row, 0)
}

// fillMultiset nets a keyless table's changes, and adds or removes as many copies of each row.
func (w *writing) fillMultiset(r *relation, part target.Part) error {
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

func (r *relation) removeCopies(condition string, copies int64) []byte {
	return strconv.AppendInt([]byte("DELETE "+byIndex+" FROM "+r.name.SQL()+" t WHERE "+condition+" LIMIT "), copies, 10)
}

func (r *relation) appendRow(dst []byte, row schema.Row) []byte {
	dst = append(dst, '(')
	for i := range r.columns {
		dst = append(r.columns[i].appendLiteral(dst, &row[r.columns[i].index]), ',')
	}
	dst[len(dst)-1] = ')'
	return dst
}

func (r *relation) invalidEnums(row schema.Row) (count int) {
	for _, i := range r.enums {
		if !row[i].Null && len(row[i].Bytes) == 0 {
			count++
		}
	}
	return count
}

// insert runs an INSERT, and refuses it if it changed a value. Even a strict session cuts trailing spaces with
// just a note, and only a lax one stores the invalid ENUM value, with a warning for each.
func (c *Conn) insert(ctx context.Context, r *relation, sql string, lax bool) error {
	outcome, err := c.one(ctx, sql)
	if err != nil || outcome.Warnings == 0 {
		return err
	}
	warnings, err := c.query(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	expected := 0
	if lax {
		expected = c.odd.weight
	}
	// Rounding to a type that the user chose can leave a note for every row.
	if len(warnings) < outcome.Warnings && (lax || !slices.ContainsFunc(r.columns, func(c column) bool { return c.converted })) {
		return target.Refused(errors.New("it has more warnings than the server shows: raise max_error_count"), "too many warnings")
	}
	for _, warning := range warnings {
		level, code, message := warning[0], number(warning[1]), warning[2]
		about := func(is func(column) bool) bool {
			return slices.ContainsFunc(r.columns, func(c column) bool {
				return is(c) && strings.Contains(strings.ToLower(message), "'"+strings.ToLower(c.name)+"' at row")
			})
		}
		switch {
		case code != server.WARN_DATA_TRUNCATED && (!lax || level == "Note"):
		case level == "Note" && about(func(c column) bool { return c.converted && !c.key }): // the type that the user chose rounds it
		case expected > 0 && about(func(c column) bool { return slices.Contains(r.enums, c.index) }):
			expected--
		default:
			return target.Refused(errors.New(message), fmt.Sprint("MySQL's warning ", code))
		}
	}
	return nil
}

// keptBytes is the most that the buffers keep from one batch to the next.
const keptBytes = 4 << 20

func (w *writing) shrink() {
	if cap(w.item)+cap(w.removed.text)+cap(w.written.text)+cap(w.odd.text) > keptBytes {
		*w = writing{}
	}
}
