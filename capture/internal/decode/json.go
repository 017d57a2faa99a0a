package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/schema"
)

// The types of MySQL's binary JSON.
const (
	smallObject = iota
	largeObject
	smallArray
	largeArray
	literal
	int16Value
	uint16Value
	int32Value
	uint32Value
	int64Value
	uint64Value
	doubleValue
	stringValue
	opaqueValue = 15
)

// maxDepth is above MySQL's own limit of 100.
const maxDepth = 150

// printer prints binary JSON byte for byte as a SELECT does. A keyless row is
// found again by its values, so even 1.0 and 1 must not differ between the two.
type printer struct {
	out []byte
	// limit stops a document whose offsets make one value appear many times.
	limit int
}

// appendDocument appends the text of a document in binary JSON, and reports whether that was well-formed.
func appendDocument(dst, doc []byte) ([]byte, bool) {
	if len(doc) == 0 { // what a NOT NULL column holds when it was given no value
		return append(dst, "null"...), true
	}
	p := printer{out: dst, limit: len(dst) + 16*len(doc) + 64}
	ok := p.value(doc[0], doc[1:], 0)
	return p.out, ok
}

var scalarSizes = [...]int{literal: 1, int16Value: 2, uint16Value: 2, int32Value: 4, uint32Value: 4, int64Value: 8, uint64Value: 8, doubleValue: 8}

func (p *printer) value(typ byte, data []byte, depth int) bool {
	switch {
	case depth > maxDepth || len(p.out) > p.limit:
		return false
	case typ <= largeArray:
		return p.container(typ, data, depth)
	case typ <= doubleValue:
		return len(data) >= scalarSizes[typ] && p.scalar(typ, data[:scalarSizes[typ]])
	case typ == stringValue:
		text, ok := sized(data)
		p.out = schema.AppendJSONString(p.out, text)
		return ok
	case typ == opaqueValue && len(data) > 0:
		content, ok := sized(data[1:])
		return ok && p.opaque(data[0], content)
	}
	return false
}

// sized reads bytes that follow their length.
func sized(data []byte) ([]byte, bool) {
	size, prefix := binary.Uvarint(data)
	if prefix <= 0 || size > uint64(len(data)-prefix) {
		return nil, false
	}
	return data[prefix : prefix+int(size)], true
}

// container prints an object or an array. It has a count and a size, an offset and a length for each key, and
// a type and an offset for each value. A value that fits takes the offset's place. Large ones have wider numbers.
func (p *printer) container(typ byte, data []byte, depth int) bool {
	width, brackets := 2+2*int(typ&1), "[]"
	if len(data) < 2*width {
		return false
	}
	count, keyEntry := int(littleEndian(data[:width])), 0
	if typ <= largeObject {
		keyEntry, brackets = width+2, "{}"
	}
	keys := data[2*width:]
	if count*(keyEntry+1+width) > len(keys) {
		return false
	}
	values := keys[count*keyEntry:]
	p.out = append(p.out, brackets[0])
	for i := range count {
		if i > 0 {
			p.out = append(p.out, ", "...)
		}
		if keyEntry > 0 {
			at, size := int(littleEndian(keys[:width])), int(littleEndian(keys[width:keyEntry]))
			if at+size > len(data) {
				return false
			}
			p.out, keys = append(schema.AppendJSONString(p.out, data[at:at+size]), ": "...), keys[keyEntry:]
		}
		inner, content := values[0], values[1:1+width]
		values = values[1+width:]
		if inline := inner >= literal && inner <= doubleValue && scalarSizes[inner] <= width; !inline {
			content = data[min(int(littleEndian(content)), len(data)):]
		}
		if !p.value(inner, content, depth+1) {
			return false
		}
	}
	p.out = append(p.out, brackets[1])
	return true
}

var literals = [...]string{"null", "true", "false"}

func (p *printer) scalar(typ byte, raw []byte) bool {
	n := littleEndian(raw)
	switch typ {
	case literal:
		if n >= uint64(len(literals)) {
			return false
		}
		p.out = append(p.out, literals[n]...)
	case int16Value, int32Value, int64Value:
		p.out = strconv.AppendInt(p.out, signed(n, len(raw)), 10)
	case doubleValue:
		f := math.Float64frombits(n)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return false
		}
		p.out = appendDouble(p.out, f)
	default:
		p.out = strconv.AppendUint(p.out, n, 10)
	}
	return true
}

// appendDouble prints the shortest digits, with an exponent only below 1e-15 and for whole numbers from 1e15.
func appendDouble(dst []byte, f float64) []byte {
	start := len(dst)
	if size := math.Abs(f); size == 0 || size >= 1e-15 && (size < 1e15 || size != math.Trunc(size)) {
		dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
		if bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		dst = append(dst[:start+plus], dst[start+plus+1:]...)
	}
	return dst
}

// opaque prints a value of one of MySQL's own types, which JSON lacks.
func (p *printer) opaque(typ byte, content []byte) bool {
	switch typ {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		const maxDigits = 76 // what schema.Unscaled holds
		if len(content) < 3 {
			return false
		}
		precision, scale, packed := int(content[0]), int(content[1]), content[2:]
		if precision > maxDigits || scale > precision || len(packed) < packedSize(precision, scale) {
			return false
		}
		var number [32]byte
		p.out = schema.AppendDecimalText(p.out, appendPacked(number[:0], packed, precision, scale), scale)
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_TIME, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		if len(content) != 8 {
			return false
		}
		p.temporal(typ, int64(littleEndian(content)))
	case mysql.MYSQL_TYPE_VAR_STRING:
		p.out = schema.AppendJSONString(p.out, content)
	default:
		const bytesPerLine = 57
		p.out = fmt.Appendf(p.out, `"base64:type%d:`, typ)
		for ; len(content) > bytesPerLine; content = content[bytesPerLine:] {
			p.out = append(base64.StdEncoding.AppendEncode(p.out, content[:bytesPerLine]), `\n`...)
		}
		p.out = append(base64.StdEncoding.AppendEncode(p.out, content), '"')
	}
	return true
}

func (p *printer) temporal(typ byte, packed int64) {
	sign := ""
	if packed < 0 {
		packed, sign = -packed, "-"
	}
	t, micros := unpackTime(packed>>24), packed&(1<<24-1)
	switch typ {
	case mysql.MYSQL_TYPE_DATE:
		p.out = fmt.Appendf(p.out, `"%04d-%02d-%02d"`, t.year, t.month, t.day)
	case mysql.MYSQL_TYPE_TIME:
		p.out = fmt.Appendf(p.out, `"%s%02d:%02d:%02d.%06d"`, sign, packed>>36&1023, t.minute, t.second, micros)
	default:
		p.out = fmt.Appendf(p.out, `"%04d-%02d-%02d %02d:%02d:%02d.%06d"`, t.year, t.month, t.day, t.hour, t.minute, t.second, micros)
	}
}

// validText replaces the lone surrogates that MySQL lets into a JSON string.
func validText(raw []byte) []byte {
	if utf8.Valid(raw) {
		return raw
	}
	return bytes.ToValidUTF8(raw, []byte("\uFFFD"))
}
