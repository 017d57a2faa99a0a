package envelope

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/millrace-cdc/millrace/schema"
)

// Op is an envelope's operation.
type Op byte

// The operations.
const (
	Read   Op = 'r'
	Create Op = 'c'
	Update Op = 'u'
	Delete Op = 'd'
	// Truncate has no images and no key.
	Truncate Op = 't'
)

// The headers on the two halves of a key change.
const (
	NewKeyHeader = "__debezium.newkey"
	OldKeyHeader = "__debezium.oldkey"
)

// field is a compiled column.
type field struct {
	column   int
	kind     schema.Kind
	optional bool // the schema allows null
	nullable bool // and so does the column
	text     bool // the schema has a string, which for a DECIMAL means digits
	point    bool
	scale    int
	label    []byte // what precedes the value in JSON
}

// millis reports whether Debezium sends the column in milliseconds.
func (f *field) millis() bool { return f.kind == schema.KindDateTime && f.scale <= 3 }

// Codec encodes the rows of one table shape. It is safe for concurrent use.
type Codec struct {
	Encoding
	frame
	job         string
	table       *schema.Table
	row, key    []field
	valueSchema func() *connectSchema // built on demand: it is large, and few callers need it
}

// Codec compiles a table's shape.
func (e Encoding) Codec(job string, table *schema.Table) *Codec {
	c := &Codec{Encoding: e, job: job, table: table}
	key, value := c.schemas()
	c.frame = e.frame(key, value)
	for i := range table.Columns {
		c.row = append(c.row, c.compile(i, &value.Fields[0].Fields[i], i == 0))
	}
	for i, part := range table.Key {
		c.key = append(c.key, c.compile(part.Column, &key.Fields[i], i == 0))
	}
	c.valueSchema = sync.OnceValue(func() *connectSchema {
		_, value := c.schemas()
		return value
	})
	return c
}

func (c *Codec) compile(i int, wire *connectSchema, first bool) field {
	column := &c.table.Columns[i]
	return field{
		column: i, kind: column.Kind(), optional: wire.Optional, nullable: c.table.Optional(i), text: wire.Type == "string",
		point: column.Type == schema.Point, scale: column.Scale, label: appendLabel(nil, column.Name, first),
	}
}

// AppendKey appends a row's key. The table must have one.
func (c *Codec) AppendKey(dst []byte, row schema.Row) []byte {
	dst = append(dst, c.keyPrefix...)
	if c.Format == Avro {
		return appendAvroRow(dst, c.key, row)
	}
	return append(appendJSONRow(dst, c.key, row), c.suffix...)
}

// AppendKeyHeader appends a row's key as NewKeyHeader and OldKeyHeader have it: plain JSON, whatever the format.
func (c *Codec) AppendKeyHeader(dst []byte, row schema.Row) []byte {
	return appendJSONRow(dst, c.key, row)
}

// AppendValue appends an envelope. index is the row's place in its binlog event.
func (c *Codec) AppendValue(dst []byte, op Op, before, after schema.Row, stamp *Stamp, index int) []byte {
	dst = append(dst, c.valuePrefix...)
	if c.Format == Avro {
		return c.appendAvroEnvelope(dst, op, before, after, stamp, index)
	}
	return append(c.appendJSONEnvelope(dst, op, before, after, stamp, index), c.suffix...)
}

// wkbPoint is the size of a POINT: SRID, byte order, type and two coordinates.
const wkbPoint = 4 + 1 + 4 + 16

// splitGeometry takes a value of KindGeometry apart. MySQL stores an empty one in a NOT NULL column without a value.
func splitGeometry(b []byte) (srid int32, wkb []byte) {
	if len(b) < 4 {
		return 0, nil
	}
	return int32(binary.LittleEndian.Uint32(b)), b[4:]
}

func coordinates(b []byte) (x, y float64) {
	if len(b) != wkbPoint {
		return 0, 0
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b[9:])), math.Float64frombits(binary.LittleEndian.Uint64(b[17:]))
}
