// Package envelope writes and reads Debezium's change envelopes, in Avro and JSON.
// A table's shape is compiled once; after that a row costs no allocation.
package envelope

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/schema"
)

// Format is the encoding of a topic's keys and values.
type Format string

// The formats.
const (
	Avro           Format = "avro" // single-object encoding
	JSON           Format = "json" // {schema, payload}
	JSONSchemaless Format = "json_schemaless"
)

// UnmarshalText parses a format's name.
func (f *Format) UnmarshalText(text []byte) error {
	return config.Choose(f, text, Avro, JSON, JSONSchemaless)
}

// Op is an envelope's operation.
type Op byte

// The operations.
const (
	Read   Op = 'r'
	Create Op = 'c'
	Update Op = 'u'
	Delete Op = 'd'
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
	optional bool
	point    bool
	scale    int
	label    []byte // what precedes the value in JSON
}

// millis reports whether Debezium sends the column in milliseconds.
func (f *field) millis() bool { return f.kind == schema.KindDateTime && f.scale <= 3 }

// Codec encodes the rows of one table shape. It is safe for concurrent use.
type Codec struct {
	format      Format
	job         string
	table       *schema.Table
	row, key    []field
	keyPrefix   []byte
	valuePrefix []byte
	suffix      string
}

// New compiles a table's shape.
func New(format Format, job string, table *schema.Table) *Codec {
	c := &Codec{format: format, job: job, table: table}
	for i := range table.Columns {
		c.row = append(c.row, compile(table, i, i == 0))
	}
	for i, part := range table.Key {
		c.key = append(c.key, compile(table, part.Column, i == 0))
	}
	key, value := connectSchemas(job, table)
	switch format {
	case Avro:
		c.keyPrefix, c.valuePrefix = singleObjectPrefix(key), singleObjectPrefix(value)
	case JSON:
		c.keyPrefix = fmt.Appendf(nil, `{"schema":%s,"payload":`, mustJSON(key))
		c.valuePrefix = fmt.Appendf(nil, `{"schema":%s,"payload":`, mustJSON(value))
		c.suffix = "}"
	}
	return c
}

func compile(table *schema.Table, i int, first bool) field {
	column := &table.Columns[i]
	label := []byte(",")
	if first {
		label = []byte("{")
	}
	return field{
		column: i, kind: column.Kind(), optional: table.Optional(i), point: column.Type == schema.Point,
		scale: column.Scale, label: append(schema.AppendJSONString(label, []byte(column.Name)), ':'),
	}
}

// AppendKey appends a row's key. The table must have one.
func (c *Codec) AppendKey(dst []byte, row schema.Row) []byte {
	dst = append(dst, c.keyPrefix...)
	if c.format == Avro {
		return appendAvroRow(dst, c.key, row)
	}
	return append(appendJSONRow(dst, c.key, row), c.suffix...)
}

// AppendValue appends an envelope. index is the row's place in its binlog event.
func (c *Codec) AppendValue(dst []byte, op Op, before, after schema.Row, stamp *Stamp, index int) []byte {
	dst = append(dst, c.valuePrefix...)
	if c.format == Avro {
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
