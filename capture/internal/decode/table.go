// Package decode turns MySQL's two row formats, the binlog's and a SELECT's,
// into schema values. The two differ in how they frame a value, and share what
// becomes of it.
package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/schema"
)

// ErrShape means that a row does not fit the shape that it was decoded with.
var ErrShape = errors.New("a row does not fit the table's known columns")

// class groups the types that are decoded alike.
type class uint8

const (
	integer class = iota
	float
	decimal
	bit
	year
	date
	clock
	dateTime
	timestamp
	text
	enum
	set
	octets
	document
	address
)

var classes = map[schema.Type]class{
	schema.TinyInt: integer, schema.SmallInt: integer, schema.MediumInt: integer, schema.Int: integer, schema.BigInt: integer,
	schema.Float: float, schema.Double: float, schema.Decimal: decimal, schema.Bit: bit,
	schema.Year: year, schema.Date: date, schema.Time: clock, schema.DateTime: dateTime, schema.Timestamp: timestamp,
	schema.Char: text, schema.VarChar: text, schema.Text: text, schema.Enum: enum, schema.Set: set, schema.JSON: document,
	schema.Binary: octets, schema.VarBinary: octets, schema.Blob: octets, schema.Point: octets, schema.Geometry: octets, schema.Vector: octets,
}

var numberSizes = map[schema.Type]int{
	schema.TinyInt: 1, schema.SmallInt: 2, schema.MediumInt: 3, schema.Int: 4, schema.BigInt: 8, schema.Float: 4, schema.Double: 8,
}

type column struct {
	*schema.Column
	class   class
	kind    schema.Kind
	key     bool
	padded  bool // CHAR or BINARY
	charset *charset.Charset
	labels  [][]byte
	// size is the value's size in bytes. If prefixed, it is the size of the length before the value.
	size       int
	prefixed   bool
	compressed bool
}

// Table is a compiled shape. It is safe for concurrent use.
type Table struct {
	columns []column
	hidden  int
}

// Compile prepares a shape for decoding.
func Compile(shape *schema.Table, charsets func(name string) (*charset.Charset, error)) (*Table, error) {
	t := &Table{hidden: shape.HiddenColumns}
	for i := range shape.Columns {
		s := &shape.Columns[i]
		c := column{
			Column: s, class: classes[s.Type], kind: s.Kind(), key: shape.InKey(i), size: numberSizes[s.Type],
			padded: s.Type == schema.Char || s.Type == schema.Binary,
		}
		for _, label := range s.Labels {
			c.labels = append(c.labels, []byte(label))
		}
		if s.IsAddress() {
			c.class = address
		} else if c.class == text {
			var err error
			if c.charset, err = charsets(s.Charset); err != nil {
				return nil, err
			}
		}
		t.columns = append(t.columns, c)
	}
	return t, nil
}

// Buffer holds one decoded row, until it is used for the next.
type Buffer struct {
	Row schema.Row
	// ZeroDates counts the dates that became NULL.
	ZeroDates int64
	scratch   []byte
	inflater  binlog.Inflater
	bad       bool
}

// maxScratch is the most memory that a Buffer keeps from one large row.
const maxScratch = 1 << 20

func (b *Buffer) reset(columns int) {
	if cap(b.scratch) > maxScratch {
		b.scratch = nil
	}
	b.Row, b.scratch, b.bad = slices.Grow(b.Row[:0], columns)[:columns], b.scratch[:0], false
}

// since returns what was appended to the scratch after start.
func (b *Buffer) since(start int) schema.Value { return schema.Value{Bytes: b.scratch[start:]} }

func littleEndian(raw []byte) uint64 {
	switch len(raw) {
	case 8:
		return binary.LittleEndian.Uint64(raw)
	case 4:
		return uint64(binary.LittleEndian.Uint32(raw))
	}
	var n uint64
	for i, c := range raw {
		n |= uint64(c) << (8 * i)
	}
	return n
}

func bigEndian(raw []byte) uint64 {
	var n uint64
	for _, c := range raw {
		n = n<<8 | uint64(c)
	}
	return n
}

// common decodes the classes whose bytes are the same in both formats.
func (b *Buffer) common(c *column, raw []byte) schema.Value {
	start := len(b.scratch)
	switch c.class {
	case integer:
		n := littleEndian(raw)
		if c.kind == schema.KindDecimal {
			b.scratch = schema.Unscaled{n}.Append(b.scratch, false)
			return b.since(start)
		}
		if unused := 64 - 8*len(raw); !c.Unsigned {
			return schema.Value{Int: int64(n<<unused) >> unused}
		}
		return schema.Value{Int: int64(n)}
	case float:
		n := littleEndian(raw)
		if c.key && n<<(65-8*len(raw)) == 0 {
			n = 0 // both databases take -0 and 0 for one key
		}
		return schema.Value{Int: int64(n)}
	case bit:
		if c.kind == schema.KindBool {
			return schema.Value{Int: int64(bigEndian(raw))}
		}
		b.scratch = binary.LittleEndian.AppendUint64(b.scratch, bigEndian(raw))[:start+int(c.Length+7)/8]
		return b.since(start)
	case text:
		converted := c.charset.Convert(&b.scratch, raw, c.key)
		if c.padded {
			converted = bytes.TrimRight(converted, " ")
		}
		return schema.Value{Bytes: converted}
	case enum:
		return b.enum(c, littleEndian(raw))
	case set:
		return b.set(c, littleEndian(raw))
	default:
		if missing := int(c.Length) - len(raw); c.padded && missing > 0 { // the binlog strips the zeros of BINARY(n)
			b.scratch = append(append(b.scratch, raw...), make([]byte, missing)...)
			return b.since(start)
		}
		return schema.Value{Bytes: raw}
	}
}

// invalidMember stands in a key for the ENUM value 0, where a member is empty as well.
var invalidMember = []byte(string(schema.SourceMark))

func (b *Buffer) enum(c *column, index uint64) schema.Value {
	switch {
	case index > uint64(len(c.labels)):
		b.bad = true
	case index > 0:
		return schema.Value{Bytes: c.labels[index-1]}
	case c.key && slices.Contains(c.Labels, ""):
		return schema.Value{Bytes: invalidMember}
	}
	return schema.Value{}
}

func (b *Buffer) set(c *column, members uint64) schema.Value {
	if bits.Len64(members) > len(c.labels) {
		b.bad = true
		return schema.Value{}
	}
	start := len(b.scratch)
	for ; members != 0; members &= members - 1 {
		if len(b.scratch) > start {
			b.scratch = append(b.scratch, ',')
		}
		label := c.labels[bits.TrailingZeros64(members)]
		if c.key && len(label) == 0 {
			label = invalidMember
		}
		b.scratch = append(b.scratch, label...)
	}
	return b.since(start)
}

// moment returns a DATE, or a DATETIME or TIMESTAMP with its time of day.
func (b *Buffer) moment(c *column, year, month, day int, micros int64) schema.Value {
	days, exists := schema.Days(year, month, day)
	switch {
	case !exists && c.class == timestamp:
		return b.zeroDate(c, 0)
	case c.class == date:
		micros = days
	default:
		micros += days * schema.Day
	}
	if !exists {
		return b.zeroDate(c, micros)
	}
	return schema.Value{Int: micros}
}

// zeroDate returns NULL, or in a key a value that no real date has.
func (b *Buffer) zeroDate(c *column, standIn int64) schema.Value {
	b.ZeroDates++
	if c.key {
		return schema.Value{Int: standIn}
	}
	return schema.Value{Null: true}
}
