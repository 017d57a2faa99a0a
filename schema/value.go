package schema

import (
	"bytes"
)

// Kind says which field of a Value holds a column's value, and in what form.
type Kind uint8

// The kinds.
const (
	KindInt16     Kind = iota // Int
	KindInt32                 // Int
	KindInt64                 // Int
	KindDecimal               // Bytes: the unscaled number, big-endian two's complement, shortest form
	KindFloat32               // Int: IEEE 754 bits
	KindFloat64               // Int: IEEE 754 bits
	KindBool                  // Int: 0 or 1
	KindBits                  // Bytes: little-endian
	KindYear                  // Int
	KindDate                  // Int: days since 1970
	KindTime                  // Int: microseconds, signed
	KindDateTime              // Int: microseconds since 1970, on the wall clock
	KindTimestamp             // Int: microseconds since 1970, in UTC
	KindText                  // Bytes: UTF-8
	KindJSON                  // Bytes: UTF-8, as MySQL prints it
	KindBytes                 // Bytes
	KindGeometry              // Bytes: a little-endian SRID of four bytes, then WKB
	KindVector                // Bytes: little-endian float32s
)

// Value is one column of one row. Its Bytes usually point into a buffer that
// is reused for the next row.
type Value struct {
	Bytes []byte `json:"bytes,omitempty"`
	Int   int64  `json:"int,omitempty"`
	Null  bool   `json:"null,omitempty"`
}

// Row holds one Value per column of a Table.
type Row []Value

// Pick copies some columns of a row, so that they outlive its buffer. It is nil for a nil row.
func (r Row) Pick(columns []int) (picked Row) {
	if r == nil {
		return nil
	}
	for _, i := range columns {
		picked = append(picked, Value{Null: r[i].Null, Int: r[i].Int, Bytes: bytes.Clone(r[i].Bytes)})
	}
	return picked
}

// Zero returns the least that a value of the column's kind can hold: 0, nothing, or JSON's null.
func (c *Column) Zero() Value {
	switch c.Kind() {
	case KindDecimal:
		return Value{Bytes: []byte{0}}
	case KindBits:
		return Value{Bytes: make([]byte, (c.Length+7)/8)}
	case KindJSON:
		return Value{Bytes: []byte("null")}
	default:
		return Value{}
	}
}

// Two keys that differ in MySQL must differ everywhere, so text in a key is escaped where
// a conversion would lose something. The marks are noncharacters, which Unicode reserves for such uses.
const (
	// SourceMark frames the source bytes, in hexadecimal, of a character that has no exact form in UTF-8.
	// Alone it tells an ENUM's value 0, or a SET's empty member, from the empty string.
	SourceMark = '\uFDD1'
	// NULMark follows the U+FFFD that replaces NUL in PostgreSQL. A real one is doubled.
	NULMark = '\uFDD0'
)

// MayStandIn reports whether text holds a character that may replace or escape what MySQL has.
func MayStandIn(text []byte) bool {
	return bytes.ContainsAny(text, "\uFFFD"+string(NULMark)+string(SourceMark))
}
