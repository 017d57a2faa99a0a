package form

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// Parser reads the rows that a server prints. It reuses its memory, and is for one goroutine.
type Parser struct {
	columns  []printed
	postgres bool
	row      schema.Row
	scratch  []byte
}

// printed is a column, with what would otherwise be looked up for each value.
type printed struct {
	*schema.Column
	kind schema.Kind
	key  bool
}

// NewParser returns a parser for the columns of a shape, as PostgreSQL prints them or else MySQL.
func NewParser(shape *schema.Table, postgres bool) *Parser {
	p := &Parser{postgres: postgres, row: make(schema.Row, len(shape.Columns))}
	for i := range shape.Columns {
		p.columns = append(p.columns, printed{&shape.Columns[i], shape.Columns[i].Kind(), shape.InKey(i)})
	}
	return p
}

// unreadable stands for text that no value of the column prints. It equals no real value.
var unreadable = schema.Value{Int: math.MinInt64, Bytes: []byte{0}}

func isUnreadable(v schema.Value) bool { return v.Int == unreadable.Int && len(v.Bytes) > 0 }

// Parse returns a row, valid until the next call, and whether all its fields could be read. A nil field is NULL.
func (p *Parser) Parse(fields [][]byte) (row schema.Row, whole bool) {
	p.scratch, whole = p.scratch[:0], true
	for i, text := range fields {
		v, ok := schema.Value{Null: true}, true
		if text != nil {
			v, ok = p.value(&p.columns[i], text)
		}
		if !ok {
			v, whole = unreadable, false
		}
		p.row[i] = v
	}
	return p.row, whole
}

func (p *Parser) value(c *printed, text []byte) (v schema.Value, ok bool) {
	start := len(p.scratch)
	switch c.kind {
	case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear:
		v.Int, ok = integer(text)
		return v, ok
	case schema.KindBool:
		v.Int, ok = truths[string(text)]
		return v, ok
	case schema.KindFloat32, schema.KindFloat64:
		v.Int, ok = floatBits(text, c.kind, c.key)
		return v, ok
	case schema.KindDate, schema.KindDateTime, schema.KindTimestamp:
		return moment(text, c.kind, c.key)
	case schema.KindTime:
		rest, negative := bytes.CutPrefix(text, []byte("-"))
		if v.Int, ok = clock(rest); negative {
			v.Int = -v.Int
		}
		return v, ok
	case schema.KindText, schema.KindJSON:
		if utf8.Valid(text) {
			return schema.Value{Bytes: text}, true
		}
		p.scratch, ok = appendValid(p.scratch, text), true
	case schema.KindDecimal:
		p.scratch, ok = appendDecimal(p.scratch, text, c.Scale)
	case schema.KindBits:
		base := 10
		if p.postgres {
			base = 2
		}
		n, err := strconv.ParseUint(string(text), base, 64)
		p.scratch = binary.LittleEndian.AppendUint64(p.scratch, n)[:start+int(c.Length+7)/8]
		ok = err == nil && n>>c.Length == 0
	case schema.KindBytes, schema.KindGeometry, schema.KindVector:
		switch {
		case !p.postgres:
			return schema.Value{Bytes: text}, true
		case c.kind == schema.KindVector:
			p.scratch, ok = appendVector(p.scratch, text)
		default:
			p.scratch, ok = appendHex(p.scratch, text)
		}
	}
	return schema.Value{Bytes: p.scratch[start:]}, ok
}

var truths = map[string]int64{"0": 0, "f": 0, "false": 0, "1": 1, "t": 1, "true": 1}

// integer also reads what a column with a scale prints for a whole number.
func integer(text []byte) (int64, bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	n, rest := number(digits)
	if size := len(digits) - len(rest); size == 0 || len(rest) > 0 && string(bytes.TrimRight(rest, "0")) != "." {
		return 0, false
	} else if size > 18 {
		n, err := strconv.ParseInt(string(text[:len(text)-len(rest)]), 10, 64)
		return n, err == nil
	}
	if negative {
		n = -n
	}
	return n, true
}

// number reads the digits that text begins with.
func number(text []byte) (n int64, rest []byte) {
	for i, c := range text {
		if c -= '0'; c > 9 {
			return n, text[i:]
		}
		n = n*10 + int64(c)
	}
	return n, nil
}

func floatBits(text []byte, kind schema.Kind, key bool) (int64, bool) {
	size := 64
	if kind == schema.KindFloat32 {
		size = 32
	}
	f, err := strconv.ParseFloat(string(text), size)
	switch {
	case key && f == 0: // -0 and 0 are one key
		return 0, err == nil
	case size == 32:
		return int64(math.Float32bits(float32(f))), err == nil
	}
	return int64(math.Float64bits(f)), err == nil
}

// appendDecimal reads a number with any scale, provided that the digits beyond the column's are zeros.
func appendDecimal(dst, text []byte, scale int) ([]byte, bool) {
	const maxDigits = 66
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	for len(fraction) > scale && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	var u schema.Unscaled
	var group, factor uint64 = 0, 1 // digits go into u 18 at a time
	for i := range len(whole) + scale {
		var digit byte
		if i < len(whole) {
			digit = whole[i] - '0'
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)] - '0'
		}
		if digit > 9 {
			return dst, false
		}
		if group, factor = group*10+uint64(digit), factor*10; factor == 1e18 {
			u.MulAdd(factor, group)
			group, factor = 0, 1
		}
	}
	u.MulAdd(factor, group)
	return u.Append(dst, negative), len(whole) > 0 && len(fraction) <= scale && len(whole)+scale <= maxDigits
}

// appendValid turns each lone surrogate, and each other byte that is not UTF-8, into U+FFFD.
func appendValid(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 && text[0] == 0xED {
			size = min(3, len(text))
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// appendHex reads a bytea or a UUID.
func appendHex(dst, text []byte) ([]byte, bool) {
	digits, bytea := bytes.CutPrefix(text, []byte(`\x`))
	if !bytea {
		digits = bytes.ReplaceAll(bytes.Trim(text, "{}"), []byte("-"), nil)
	}
	dst, err := hex.AppendDecode(dst, digits)
	return dst, err == nil
}

func appendVector(dst, text []byte) ([]byte, bool) {
	for element := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '{' || r == ',' || r == '}' }) {
		bits, ok := floatBits(element, schema.KindFloat32, false)
		if !ok {
			return dst, false
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(bits))
	}
	return dst, true
}
