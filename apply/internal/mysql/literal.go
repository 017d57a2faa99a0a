package mysql

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// stringLiteral quotes text for SQL.
func stringLiteral(s string) string { return string(appendString(nil, []byte(s))) }

// appendString quotes any bytes. In utf8mb4, the session's character set, a quote or backslash is never part of another character.
func appendString(dst, value []byte) []byte {
	dst = append(dst, '\'')
	done := 0
	if bytes.IndexByte(value, '\'') >= 0 || bytes.IndexByte(value, '\\') >= 0 {
		for i, c := range value {
			if c == '\'' || c == '\\' {
				dst, done = append(append(dst, value[done:i]...), '\\'), i
			}
		}
	}
	return append(append(dst, value[done:]...), '\'')
}

func (c *column) literal(v schema.Value) string { return string(c.appendLiteral(nil, &v)) }

// appendLiteral appends a value as SQL.
func (c *column) appendLiteral(dst []byte, v *schema.Value) []byte {
	if v.Null || c.kind == schema.KindGeometry && len(v.Bytes) == 0 { // only ADD COLUMN can make such a geometry
		return append(dst, "NULL"...)
	}
	switch c.kind {
	case schema.KindText:
		return appendString(dst, v.Bytes)
	case schema.KindJSON:
		if c.converted {
			return appendString(dst, v.Bytes)
		}
		return appendJSON(dst, v.Bytes)
	case schema.KindBytes, schema.KindGeometry, schema.KindVector:
		return appendString(append(dst, "_binary"...), v.Bytes)
	case schema.KindDate:
		return append(schema.AppendDate(append(dst, '\''), v.Int), '\'')
	case schema.KindTime:
		return append(appendClock(append(dst, '\''), v.Int), '\'')
	case schema.KindDateTime, schema.KindTimestamp:
		if c.kind == schema.KindTimestamp && v.Int == 0 {
			return append(dst, "'0000-00-00 00:00:00'"...)
		}
		clock := (v.Int%schema.Day + schema.Day) % schema.Day
		dst = schema.AppendDate(append(dst, '\''), (v.Int-clock)/schema.Day)
		return append(appendClock(append(dst, ' '), clock), '\'')
	default:
		if c.converted && (c.typ.textual() || c.typ.binary() || c.typ.opaque()) { // MySQL would compare text with a number as numbers
			return append(c.appendNumber(append(dst, '\''), v, true), '\'')
		}
		return c.appendNumber(dst, v, false)
	}
}

func (c *column) appendNumber(dst []byte, v *schema.Value, asText bool) []byte {
	f, size := math.Float64frombits(uint64(v.Int)), 64
	switch c.kind {
	case schema.KindDecimal:
		return schema.AppendDecimalText(dst, v.Bytes, c.source.Scale)
	case schema.KindBits:
		var word [8]byte
		copy(word[:], v.Bytes)
		return strconv.AppendUint(dst, binary.LittleEndian.Uint64(word[:]), 10)
	case schema.KindFloat32:
		f, size = float64(math.Float32frombits(uint32(v.Int))), 32
	case schema.KindFloat64:
	default:
		return strconv.AppendInt(dst, v.Int, 10)
	}
	switch {
	case asText:
		return strconv.AppendFloat(dst, f, 'g', -1, size)
	case math.IsNaN(f) || math.IsInf(f, 0): // a rule can make one. The server refuses it as a string, and would take it for a name otherwise.
		return appendString(dst, strconv.AppendFloat(nil, f, 'g', -1, size))
	}
	return strconv.AppendFloat(dst, f, 'e', -1, 64) // only with an exponent is it a DOUBLE
}

// appendClock takes no account of the column's scale. A target column of text stores the literal
// as it is, and its rows must still be found after the source's column has gained digits.
func appendClock(dst []byte, micros int64) []byte {
	if micros%schema.Second == 0 {
		return schema.AppendClock(dst, micros, 0)
	}
	return schema.AppendClock(dst, micros, 6)
}
