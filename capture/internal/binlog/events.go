package binlog

import (
	"fmt"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/schema"
)

// Event is one binlog event without its header and checksum.
type Event struct {
	Type     replication.EventType
	Seconds  uint32
	ServerID uint32
	Flags    uint16
	// Start and End are offsets in the current file. The events inside a
	// compressed transaction all have those of the whole.
	Start, End int64
	Body       []byte
}

// TableMap announces the table of the row events that follow.
type TableMap struct {
	ID uint64
	// Key is the table's name as the event spells it, for a look-up that does not allocate.
	Key []byte
	// Layout is the rest of the event: equal bytes mean equal columns.
	Layout    []byte
	db, table []byte
}

// ParseTableMap reads the head of a table map event.
func ParseTableMap(body []byte) (TableMap, error) {
	in := reader{rest: body}
	m := TableMap{ID: in.number(6)}
	in.take(2) // flags
	names := in.rest
	m.db = in.take(int(in.packed()))
	in.take(1)
	m.table = in.take(int(in.packed()))
	in.take(1)
	m.Key, m.Layout = names[:len(names)-len(in.rest)], in.rest
	return m, in.err()
}

// Name returns the table's name.
func (m *TableMap) Name() schema.Name { return schema.Name{DB: string(m.db), Table: string(m.table)} }

// Layout is what a table map says of the columns, whatever binlog_row_metadata is.
type Layout struct {
	Types    []byte // a byte for each column
	Meta     []byte // up to two bytes for each, as its type needs
	Nullable []byte // a bit for each
}

// ParseLayout reads TableMap.Layout.
func ParseLayout(layout []byte) (Layout, error) {
	in := reader{rest: layout}
	l := Layout{Types: in.take(int(in.packed()))}
	l.Meta = in.take(int(in.packed()))
	l.Nullable = in.take((len(l.Types) + 7) / 8)
	return l, in.err()
}

// Rows is a row event. Its JSON is part of the stored state, for prepared XA transactions.
type Rows struct {
	TableID uint64 `json:"-"`
	// Before and After say which images each row has.
	Before bool `json:"before"`
	After  bool `json:"after"`
	// Partial is set when the images lack columns, or hold differences of JSON.
	Partial bool `json:"partial,omitempty"`
	// Unchecked is set when the session had foreign_key_checks off.
	Unchecked bool   `json:"unchecked,omitempty"`
	Images    []byte `json:"images"`
}

// IsRows reports whether ParseRows reads the event.
func (e *Event) IsRows() bool {
	return e.Type >= replication.WRITE_ROWS_EVENTv1 && e.Type <= replication.DELETE_ROWS_EVENTv1 ||
		e.Type >= replication.WRITE_ROWS_EVENTv2 && e.Type <= replication.DELETE_ROWS_EVENTv2 ||
		e.Type == replication.PARTIAL_UPDATE_ROWS_EVENT
}

// ParseRows reads the head of a row event.
func ParseRows(e *Event) (Rows, error) {
	in := reader{rest: e.Body}
	rows := Rows{
		TableID: in.number(6),
		Before:  e.Type != replication.WRITE_ROWS_EVENTv1 && e.Type != replication.WRITE_ROWS_EVENTv2,
		After:   e.Type != replication.DELETE_ROWS_EVENTv1 && e.Type != replication.DELETE_ROWS_EVENTv2,
		Partial: e.Type == replication.PARTIAL_UPDATE_ROWS_EVENT,
	}
	const noForeignKeyChecks = 2
	rows.Unchecked = in.number(2)&noForeignKeyChecks != 0
	if e.Type >= replication.WRITE_ROWS_EVENTv2 {
		in.take(int(in.number(2)) - 2) // extra data, whose length counts itself
	}
	columns := int(in.packed())
	for _, present := range [...]bool{rows.Before, rows.After} {
		if !present {
			continue
		}
		logged := 0
		for i, b := range in.take((columns + 7) / 8) { // a bit for each column; the last byte may be padded with ones
			logged += bits.OnesCount8(b & (0xff >> max(0, i*8+8-columns)))
		}
		rows.Partial = rows.Partial || logged < columns
	}
	rows.Images = in.rest
	return rows, in.err()
}

// PreparedXID returns the name of the transaction that an XA_prepare event
// ends, spelled as XA COMMIT spells it, and whether the event also commits it.
func PreparedXID(body []byte) (xid string, onePhase bool, err error) {
	in := reader{rest: body}
	onePhase = in.number(1) != 0
	xid = in.xid(4)
	return xid, onePhase, in.err()
}

// xid reads the name of an XA transaction, whose two lengths have so many bytes each.
func (r *reader) xid(lengthSize int) string {
	format, global, branch := int32(r.number(4)), int(r.number(lengthSize)), int(r.number(lengthSize))
	return fmt.Sprintf("X'%x',X'%x',%d", r.take(global), r.take(branch), format)
}
