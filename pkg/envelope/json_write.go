package envelope

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

func (c *Codec) appendJSONEnvelope(dst []byte, op Op, before, after schema.Row, stamp *Stamp, index int) []byte {
	dst = appendJSONRow(append(dst, `{"before":`...), c.row, before)
	dst = appendJSONRow(append(dst, `,"after":`...), c.row, after)
	dst = strconv.AppendInt(append(dst, stamp.head...), int64(index), 10)
	if dst = append(dst, stamp.middle...); stamp.inTransaction {
		total, table := stamp.nextOrders()
		dst = strconv.AppendInt(append(dst, `,"total_order":`...), total, 10)
		dst = append(strconv.AppendInt(append(dst, `,"data_collection_order":`...), table, 10), '}')
	}
	return append(append(append(dst, `,"op":"`...), byte(op)), stamp.tail...)
}

// appendLabel appends what precedes the value of an object's member.
func appendLabel(dst []byte, name string, first bool) []byte {
	if first {
		dst = append(dst, '{')
	} else {
		dst = append(dst, ',')
	}
	return append(schema.AppendJSONString(dst, name), ':')
}

func appendJSONRow(dst []byte, fields []field, row schema.Row) []byte {
	if row == nil {
		return append(dst, "null"...)
	}
	for i := range fields {
		f := &fields[i]
		v := &row[f.column]
		dst = append(dst, f.label...)
		if v.Null {
			dst = append(dst, "null"...)
			continue
		}
		switch f.kind {
		case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindDate, schema.KindTime:
			dst = strconv.AppendInt(dst, v.Int, 10)
		case schema.KindText, schema.KindJSON:
			dst = schema.AppendJSONString(dst, v.Bytes)
		case schema.KindBytes, schema.KindBits:
			dst = appendBase64(dst, v.Bytes)
		case schema.KindDecimal:
			if f.text {
				dst = append(schema.AppendDecimalText(append(dst, '"'), v.Bytes, f.scale), '"')
			} else {
				dst = appendBase64(dst, v.Bytes)
			}
		case schema.KindDateTime:
			if f.millis() {
				dst = strconv.AppendInt(dst, v.Int/1000, 10)
			} else {
				dst = strconv.AppendInt(dst, v.Int, 10)
			}
		case schema.KindTimestamp:
			dst = append(appendTimestamp(append(dst, '"'), v.Int, f.scale), '"')
		case schema.KindFloat32:
			dst = appendJSONFloat(dst, float64(math.Float32frombits(uint32(v.Int))), 32)
		case schema.KindFloat64:
			dst = appendJSONFloat(dst, math.Float64frombits(uint64(v.Int)), 64)
		case schema.KindBool:
			dst = strconv.AppendBool(dst, v.Int != 0)
		case schema.KindGeometry:
			dst = appendJSONGeometry(dst, v.Bytes, f.point)
		case schema.KindVector:
			dst = append(dst, '[')
			for at := 0; at+4 <= len(v.Bytes); at += 4 {
				if at > 0 {
					dst = append(dst, ',')
				}
				dst = appendJSONFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(v.Bytes[at:]))), 32)
			}
			dst = append(dst, ']')
		}
	}
	return append(dst, '}')
}

const noExtensions = `,"extensions":null`

func appendJSONGeometry(dst, value []byte, point bool) []byte {
	dst = append(dst, '{')
	if point {
		x, y := coordinates(value)
		dst = appendJSONFloat(append(dst, `"x":`...), x, 64)
		dst = append(appendJSONFloat(append(dst, `,"y":`...), y, 64), ',')
	}
	srid, wkb := splitGeometry(value)
	dst = append(appendBase64(append(dst, `"wkb":`...), wkb), `,"srid":`...)
	if srid == 0 {
		dst = append(dst, jsonNull...)
	} else {
		dst = strconv.AppendInt(dst, int64(srid), 10)
	}
	if !point {
		dst = append(dst, noExtensions...)
	}
	return append(dst, '}')
}

// appendJSONFloat quotes NaN and the infinities, which JSON has no number for. Only vectors and points can hold them.
func appendJSONFloat(dst []byte, f float64, size int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strconv.AppendQuote(dst, strconv.FormatFloat(f, 'g', -1, size))
	}
	if f == 0 { // a reader takes -0 for the integer 0
		return strconv.AppendFloat(dst, f, 'f', 1, size)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, size)
}

func appendBase64(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}
