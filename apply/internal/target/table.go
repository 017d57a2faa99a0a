package target

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
)

// Table is a source table as of one epoch in the target.
type Table struct {
	Epoch int64
	*plan
}

// Flowing reports whether the table has marks, from which its topic can be read. t may be nil.
func (t *Table) Flowing() bool { return t != nil && t.AdriftUntil == 0 }

// Active reports whether the table's topic is read. t may be nil.
func (t *Table) Active() bool { return t.Flowing() && !t.Ended }

// plan is a record, compiled. Epochs with equal records share one.
type plan struct {
	Record
	// text is the record as it is stored.
	text  string
	Codec *envelope.Codec
	// Sinks are where the epoch's rows go: a table, and maybe its ledger.
	Sinks []Sink
	// extended is set if the target has columns besides the source's.
	extended bool
}

// compile turns a stored record into a Table. known, which may be nil, lends its plan if it has the same record.
func (c *Conn) compile(epoch int64, text string, known *Table) (*Table, error) {
	if known != nil && known.text == text {
		return &Table{epoch, known.plan}, nil
	}
	p := &plan{text: text}
	if err := control.Unmarshal([]byte(text), Version, &p.Record); err != nil {
		return nil, fmt.Errorf("a row of %s cannot be read: %w", c.Own("tables"), err)
	}
	for _, r := range p.relations() {
		p.Sinks = append(p.Sinks, c.db.Compile(r))
	}
	p.Codec = p.Encoding.Codec(c.Job, p.Shape)
	p.extended = len(p.Sinks[0].Relation().Columns) > len(p.Shape.Columns)
	return &Table{epoch, p}, nil
}

// ReadTables returns the group's tables that this member takes.
func (c *Conn) ReadTables(ctx context.Context) ([]*Table, error) {
	tables, err := c.readTables(ctx, nil, "")
	return slices.DeleteFunc(tables, func(t *Table) bool { return !c.Takes(t.Shape.Name) }), err
}

// ReadTable returns the table of a topic, or nil.
func (c *Conn) ReadTable(ctx context.Context, topic string) (*Table, error) {
	return firstTable(c.readTables(ctx, nil, " AND topic = $2", topic))
}

// lockTable reads a table's row for a barrier. It returns nil if there is none.
func (c *Conn) lockTable(ctx context.Context, topic string, known *Table) (*Table, error) {
	return firstTable(c.readTables(ctx, known, " AND topic = $2 FOR UPDATE NOWAIT", topic))
}

func firstTable(tables []*Table, err error) (*Table, error) {
	if len(tables) == 0 {
		return nil, err
	}
	return tables[0], err
}

// readTables reads the group's tables that meet a condition, whose parameters begin at $2.
func (c *Conn) readTables(ctx context.Context, known *Table, condition string, args ...string) (tables []*Table, err error) {
	rows, err := c.db.Query(ctx, "SELECT epoch, record FROM "+c.Own("tables")+" WHERE consumer_group = $1"+condition, append([]string{c.Group}, args...)...)
	for _, row := range rows {
		table, err := c.compile(number(row[0]), row[1], known)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, err
}

// store writes a table's record in an epoch. was is the table as it was read, or nil for a new one.
func (c *Conn) store(ctx context.Context, r *Record, epoch int64, was *Table) (*Table, error) {
	r.Version = Version
	r.KeySchema, r.ValueSchema = "", "" // those are for other consumers, and large
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	claimed := r.Target.SQL()
	if r.Yielded {
		claimed = ""
	}
	args := []string{c.Group, r.Topic, text(epoch), claimed, string(encoded)}
	sql := "INSERT INTO " + c.Own("tables") + " VALUES ($1, $2, $3, $4, $5)"
	if was != nil { // compare-and-set, since DDL that commits by itself ends the lock on the row
		sql, args = "UPDATE "+c.Own("tables")+" SET epoch = $3, target = $4, record = $5 WHERE consumer_group = $1 AND topic = $2 AND epoch = $6", append(args, text(was.Epoch))
	}
	if matched, err := c.db.Exec(ctx, sql, args...); err != nil || matched == 0 {
		return nil, cmp.Or(err, ErrMoved)
	}
	return c.compile(epoch, string(encoded), was)
}
