package decode

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/schema"
)

// Buffer holds one decoded row, until it is used for the next.
type Buffer struct {
	Row schema.Row
	// ZeroDates counts the dates that became NULL.
	ZeroDates int64
	scratch   []byte // the bytes of values that had to be converted
	inflater  binlog.Inflater
	bad       bool // a value does not fit its column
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

// signed extends the sign of a number that was read from so many bytes.
func signed(n uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(n<<unused) >> unused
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
		if c.kind == schema.KindDecimal { // BIGINT UNSIGNED
			b.scratch = schema.Unscaled{n}.Append(b.scratch, false)
			return b.since(start)
		}
		if !c.Unsigned {
			return schema.Value{Int: signed(n, len(raw))}
		}
		return schema.Value{Int: int64(n)}
	case float:
		n := littleEndian(raw)
		if magnitude := n << (65 - 8*len(raw)); c.key && magnitude == 0 {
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

// emptyMark keeps apart two keys that both print as the empty string: an ENUM's value 0
// and its empty member, or a SET's empty member and no member.
var emptyMark = []byte(string(schema.SourceMark))

func (b *Buffer) enum(c *column, index uint64) schema.Value {
	switch {
	case index > uint64(len(c.labels)):
		b.bad = true
	case index > 0:
		return schema.Value{Bytes: c.labels[index-1]}
	case c.key && slices.Contains(c.Labels, ""):
		return schema.Value{Bytes: emptyMark}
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
			label = emptyMark
		}
		b.scratch = append(b.scratch, label...)
	}
	return b.since(start)
}

// moment returns a DATE, or a DATETIME or TIMESTAMP with its time of day.
func (b *Buffer) moment(c *column, year, month, day int, micros int64) schema.Value {
	days, exists := schema.Days(year, month, day)
	value := days
	if c.class != date {
		value = days*schema.Day + micros
	}
	switch {
	case exists:
		return schema.Value{Int: value}
	case c.class == timestamp:
		return b.zeroDate(c, 0)
	default:
		return b.zeroDate(c, value)
	}
}

// zeroDate returns NULL, or in a key a value that no real date has.
func (b *Buffer) zeroDate(c *column, standIn int64) schema.Value {
	b.ZeroDates++
	if c.key {
		return schema.Value{Int: standIn}
	}
	return schema.Value{Null: true}
}
