package postgres

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// PostgreSQL counts time from 2000.
const (
	epochDays   = 10_957
	epochMicros = epochDays * schema.Day
)

var be = binary.BigEndian

// encoder writes values in PostgreSQL's binary format, which COPY and arrays share.
type encoder struct{ nuls int64 }

// field appends a value with its length.
func (e *encoder) field(dst []byte, c *column, v *schema.Value) []byte {
	if v.Null {
		return be.AppendUint32(dst, math.MaxUint32)
	}
	start := len(dst) + 4
	dst = append(dst, 0, 0, 0, 0)
	switch c.kind {
	case schema.KindInt16, schema.KindYear:
		dst = be.AppendUint16(dst, uint16(v.Int))
	case schema.KindInt32, schema.KindFloat32:
		dst = be.AppendUint32(dst, uint32(v.Int))
	case schema.KindInt64, schema.KindFloat64:
		dst = be.AppendUint64(dst, uint64(v.Int))
	case schema.KindBool:
		dst = append(dst, byte(v.Int))
	case schema.KindDate:
		dst = be.AppendUint32(dst, uint32(v.Int-epochDays))
	case schema.KindDateTime, schema.KindTimestamp:
		dst = be.AppendUint64(dst, uint64(v.Int-epochMicros))
	case schema.KindTime:
		dst = be.AppendUint64(be.AppendUint64(dst, uint64(v.Int)), 0) // no days, no months
	case schema.KindDecimal:
		dst = appendNumeric(dst, v.Bytes, c.scale)
	case schema.KindBits:
		var word [8]byte
		copy(word[:], v.Bytes)
		dst = be.AppendUint64(be.AppendUint32(dst, uint32(c.bits)), binary.LittleEndian.Uint64(word[:])<<(64-c.bits))
		dst = dst[:start+4+(c.bits+7)/8]
	case schema.KindText:
		dst = e.text(dst, v.Bytes, c.key)
	case schema.KindJSON:
		dst = e.document(append(dst, 1), v.Bytes)
	case schema.KindBytes, schema.KindGeometry:
		dst = append(dst, v.Bytes...)
	case schema.KindVector:
		dst = appendVector(dst, v.Bytes)
	}
	be.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

var (
	nul         = []byte{0}
	replacement = []byte("\uFFFD")
	// In a key, NUL must differ from a real U+FFFD. So the noncharacter U+FDD0 follows it, and a real U+FDD0 is doubled.
	keyEscape        = []byte(string(schema.NULMark))
	keyEscapeDoubled = bytes.Repeat(keyEscape, 2)
	keyReplacement   = slices.Concat(replacement, keyEscape)
)

func (e *encoder) text(dst, text []byte, key bool) []byte {
	standIn := replacement
	if key {
		if standIn = keyReplacement; bytes.Contains(text, keyEscape) {
			text = bytes.ReplaceAll(text, keyEscape, keyEscapeDoubled)
		}
	}
	if bytes.IndexByte(text, 0) >= 0 {
		e.nuls++
		text = bytes.ReplaceAll(text, nul, standIn)
	}
	return append(dst, text...)
}

var escapedNUL = []byte(`\u0000`)

func (e *encoder) document(dst, text []byte) []byte {
	at := len(dst)
	if dst = append(dst, text...); !bytes.Contains(text, escapedNUL) {
		return dst
	}
	replaced := int64(0)
	for ; at < len(dst); at++ {
		if dst[at] != '\\' {
			continue
		}
		if bytes.HasPrefix(dst[at:], escapedNUL) {
			copy(dst[at:], `\ufffd`)
			replaced = 1
		}
		at++ // the escaped character may be a backslash
	}
	e.nuls += replaced
	return dst
}

var powersOfTen = [...]uint64{1, 10, 100, 1000}

// appendNumeric writes digits of base 10,000, aligned on the point.
func appendNumeric(dst, value []byte, scale int) []byte {
	u, negative := schema.ParseUnscaled(value)
	u.MulAdd(powersOfTen[-scale&3], 0)
	var digits [20]uint16
	count := 0
	for !u.IsZero() {
		for group, n := u.DivMod(1e16), 0; n < 4 && (group > 0 || !u.IsZero()); n++ {
			digits[count], group, count = uint16(group%10_000), group/10_000, count+1
		}
	}
	var sign uint16
	if negative {
		sign = 0x4000
	}
	dst = be.AppendUint16(be.AppendUint16(dst, uint16(count)), uint16(count-1-(scale+3)/4))
	dst = be.AppendUint16(be.AppendUint16(dst, sign), uint16(scale))
	for count > 0 {
		count--
		dst = be.AppendUint16(dst, digits[count])
	}
	return dst
}

func appendVector(dst, floats []byte) []byte {
	dst = append(dst, '{')
	for at := 0; at+4 <= len(floats); at += 4 {
		if at > 0 {
			dst = append(dst, ',')
		}
		dst = strconv.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(floats[at:]))), 'g', -1, 32)
	}
	return append(dst, '}')
}

// arrays holds a set of rows as one array per column, to be sent as parameters.
type arrays struct {
	columns [][]byte
	rows    int
}

const arrayHeader = 20

func (a *arrays) reset(columns []column) {
	a.columns, a.rows = slices.Grow(a.columns[:0], len(columns))[:len(columns)], 0
	for i := range columns {
		b := append(a.columns[i][:0], 0, 0, 0, 1, 0, 0, 0, 1) // one dimension, maybe with NULLs
		a.columns[i] = append(be.AppendUint32(b, columns[i].wire.oid), 0, 0, 0, 0, 0, 0, 0, 1)
	}
}

func (a *arrays) add(e *encoder, columns []column, row schema.Row) {
	for i := range columns {
		a.columns[i] = e.field(a.columns[i], &columns[i], &row[columns[i].index])
	}
	a.rows++
}

// addTuple adds a row that is already encoded, field after field, and returns what follows it.
func (a *arrays) addTuple(tuple []byte) []byte {
	for i := range a.columns {
		size := 4 + max(int(int32(be.Uint32(tuple))), 0)
		a.columns[i], tuple = append(a.columns[i], tuple[:size]...), tuple[size:]
	}
	a.rows++
	return tuple
}

func (a *arrays) bytes() (total int) {
	for _, b := range a.columns {
		total += len(b)
	}
	return total
}

// parameters finishes the arrays.
func (a *arrays) parameters() [][]byte {
	for _, b := range a.columns {
		be.PutUint32(b[arrayHeader-8:], uint32(a.rows))
	}
	return a.columns
}

// The start and end of a binary COPY.
const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

func (e *encoder) tuple(dst []byte, columns []column, row schema.Row) []byte {
	for i := range columns {
		dst = e.field(dst, &columns[i], &row[columns[i].index])
	}
	return dst
}
