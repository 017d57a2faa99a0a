package envelope

import (
	"encoding/binary"
	"math"

	"github.com/millrace-cdc/millrace/schema"
)

// The branches of a ["null", T] union, zigzag-encoded.
const (
	avroNull    = 0
	avroPresent = 2
)

func appendAvroLong(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

func appendAvroBytes[T string | []byte](dst []byte, b T) []byte {
	return append(appendAvroLong(dst, int64(len(b))), b...)
}

// appendAvroText appends an optional string, which is null if empty.
func appendAvroText[T string | []byte](dst []byte, text T) []byte {
	if len(text) == 0 {
		return append(dst, avroNull)
	}
	return appendAvroBytes(append(dst, avroPresent), text)
}

func appendAvroLongIf(dst []byte, present bool, n int64) []byte {
	if !present {
		return append(dst, avroNull)
	}
	return appendAvroLong(append(dst, avroPresent), n)
}

func appendAvroArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		dst = appendAvroLong(dst, int64(len(items)))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return append(dst, 0)
}

func (c *Codec) appendAvroEnvelope(dst []byte, op Op, before, after schema.Row, stamp *Stamp, index int) []byte {
	for _, row := range [...]schema.Row{before, after} {
		if row == nil {
			dst = append(dst, avroNull)
		} else {
			dst = appendAvroRow(append(dst, avroPresent), c.row, row)
		}
	}
	dst = appendAvroLong(append(dst, stamp.head...), int64(index))
	if dst = append(dst, stamp.middle...); stamp.inTransaction {
		total, table := stamp.nextOrders()
		dst = appendAvroLong(appendAvroLong(dst, total), table)
	}
	return append(append(appendAvroLong(dst, 1), byte(op)), stamp.tail...)
}

func appendAvroRow(dst []byte, fields []field, row schema.Row) []byte {
	for i := range fields {
		f := &fields[i]
		v := &row[f.column]
		if f.optional {
			if v.Null {
				dst = append(dst, avroNull)
				continue
			}
			dst = append(dst, avroPresent)
		}
		switch f.kind {
		case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindDate, schema.KindTime:
			dst = appendAvroLong(dst, v.Int)
		case schema.KindText, schema.KindJSON, schema.KindBytes, schema.KindBits:
			dst = appendAvroBytes(dst, v.Bytes)
		case schema.KindDecimal:
			if f.text {
				var digits [80]byte
				dst = appendAvroBytes(dst, schema.AppendDecimalText(digits[:0], v.Bytes, f.scale))
			} else {
				dst = appendAvroBytes(dst, v.Bytes)
			}
		case schema.KindDateTime:
			if f.millis() {
				dst = appendAvroLong(dst, v.Int/1000)
			} else {
				dst = appendAvroLong(dst, v.Int)
			}
		case schema.KindTimestamp:
			at := len(dst) // the text is short enough for a length of one byte
			dst = appendTimestamp(append(dst, 0), v.Int, f.scale)
			dst[at] = byte(len(dst)-at-1) << 1
		case schema.KindFloat32:
			dst = binary.LittleEndian.AppendUint32(dst, uint32(v.Int))
		case schema.KindFloat64:
			dst = binary.LittleEndian.AppendUint64(dst, uint64(v.Int))
		case schema.KindBool:
			dst = append(dst, byte(v.Int))
		case schema.KindGeometry:
			dst = appendAvroGeometry(dst, v.Bytes, f.point)
		case schema.KindVector:
			if len(v.Bytes) > 0 {
				dst = append(appendAvroLong(dst, int64(len(v.Bytes)/4)), v.Bytes...)
			}
			dst = append(dst, 0)
		}
	}
	return dst
}

func appendAvroGeometry(dst, value []byte, point bool) []byte {
	if point {
		x, y := coordinates(value)
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(y))
		dst = append(dst, avroPresent)
	}
	srid, wkb := splitGeometry(value)
	if dst = appendAvroLongIf(appendAvroBytes(dst, wkb), srid != 0, int64(srid)); !point {
		dst = append(dst, avroNull) // extensions
	}
	return dst
}
