package ddl

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

var (
	numberPattern = regexp.MustCompile(`^[-+]?(\d{1,65}(\.\d{0,65})?|\.\d{1,65})$`)
	datePattern   = regexp.MustCompile(`^(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d:.*))?$`)
	timePattern   = regexp.MustCompile(`^(-?)(\d{1,3}):(\d\d):(\d\d)(?:\.(\d{1,6}))?$`)
)

// fill returns what MySQL gives the old rows in a new column. It accepts only
// a default that is stored as written, so it need not copy MySQL's rounding.
func (d *definition) fill(c *schema.Column, s Session) (schema.Value, error) {
	value, ok := schema.Value{Null: true}, true
	switch {
	case d.generated:
		return value, errors.New("is generated")
	case d.autoIncrement:
		return value, errors.New("is numbered by AUTO_INCREMENT")
	case d.initial.kind == nullConstant:
		ok = c.Nullable
	case d.initial.kind != noConstant:
		value, ok = d.explicitValue(c)
	case !c.Nullable:
		value, ok = implicitValue(c)
		// The first such TIMESTAMP of a table gets the current time.
		ok = ok && (c.Type != schema.Timestamp || s.ExplicitDefaultsForTimestamp)
	}
	if !ok {
		return value, errors.New("gives old rows a value that only the server knows")
	}
	return value, nil
}

// implicitValue is the value of a NOT NULL column without a DEFAULT.
func implicitValue(c *schema.Column) (schema.Value, bool) {
	switch c.Type {
	case schema.Date, schema.DateTime, schema.Timestamp: // the zero date
		return schema.Value{Null: true}, true
	case schema.Enum:
		return textValue(c, c.Labels[0])
	case schema.Point, schema.Geometry, schema.Vector:
		return schema.Value{}, false
	}
	if kind := c.Kind(); kind == schema.KindText || kind == schema.KindBytes {
		return textValue(c, "")
	}
	return c.Zero(), true
}

func (d *definition) explicitValue(c *schema.Column) (schema.Value, bool) {
	kind, text := d.initial.kind, d.initial.text
	plain := kind == numberConstant || kind == stringConstant
	switch c.Type {
	case schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt, schema.Decimal:
		value, ok := exactValue(c, text)
		return value, ok && plain
	case schema.Float, schema.Double:
		value, ok := floatValue(c, text, d.rounds())
		return value, ok && (plain || kind == floatConstant)
	case schema.Bit:
		return bitValue(c, d.initial)
	case schema.Year:
		year, err := strconv.ParseInt(text, 10, 64)
		zero := text == "0000" || text == "0" && kind == numberConstant // the string '0' is the year 2000
		return schema.Value{Int: year}, err == nil && plain && (year > 1900 || zero)
	case schema.Time:
		micros, ok := clock(text, c.Scale)
		return schema.Value{Int: micros}, plain && (ok || text == "0")
	case schema.Date, schema.DateTime, schema.Timestamp:
		value, ok := dateValue(c, text)
		return value, ok && plain
	case schema.Enum, schema.Set:
		value, ok := labelValue(c, text)
		return value, ok && kind == stringConstant
	case schema.Char, schema.VarChar, schema.Binary, schema.VarBinary:
		value, ok := textValue(c, text)
		if c.Charset == "" {
			return value, ok && (kind == bytesConstant || kind == stringConstant && survives(text, binaryCharset))
		}
		_, err := strconv.ParseUint(text, 10, 64)
		return value, ok && survives(text, c.Charset) && (kind == stringConstant || kind == numberConstant && err == nil)
	case schema.Text, schema.Blob:
		value, ok := textValue(c, text)
		return value, ok && kind == expressionString && (c.Charset == "" || survives(text, c.Charset))
	}
	return schema.Value{}, false
}

// exactValue reads the default of an integer or a DECIMAL.
func exactValue(c *schema.Column, text string) (schema.Value, bool) {
	if !numberPattern.MatchString(text) {
		return schema.Value{}, false
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits, ok := padFraction(fraction, c.Scale)
	if !ok {
		return schema.Value{}, false
	}
	if whole = strings.TrimPrefix(whole, "+"); whole == "" || whole == "-" {
		whole += "0"
	}
	if c.Kind() == schema.KindDecimal {
		return schema.Value{Bytes: schema.AppendDecimal(nil, []byte(whole+digits))}, true
	}
	n, err := strconv.ParseInt(whole, 10, 64)
	return schema.Value{Int: n}, err == nil
}

// padFraction returns a fraction with exactly scale digits, unless that would round it.
func padFraction(fraction string, scale int) (string, bool) {
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > scale {
		return "", false
	}
	return fraction + strings.Repeat("0", scale-len(fraction)), true
}

func floatValue(c *schema.Column, text string, rounds bool) (schema.Value, bool) {
	f, err := strconv.ParseFloat(text, 64)
	// Whether a zero keeps its minus sign depends on how it was spelled.
	ok := err == nil && numberPattern.MatchString(text) && (f != 0 || !math.Signbit(f)) && (!rounds || f == math.Trunc(f))
	if c.Type == schema.Float {
		return schema.Value{Int: int64(math.Float32bits(float32(f)))}, ok
	}
	return schema.Value{Int: int64(math.Float64bits(f))}, ok
}

func bitValue(c *schema.Column, initial constant) (schema.Value, bool) {
	n, ok := new(big.Int).SetBytes([]byte(initial.text)), initial.kind == bytesConstant
	if initial.kind == numberConstant {
		n, ok = n.SetString(initial.text, 10)
	}
	if !ok || n.Sign() < 0 || int64(n.BitLen()) > c.Length {
		return schema.Value{}, false
	}
	if c.Kind() == schema.KindBool {
		return schema.Value{Int: n.Int64()}, true
	}
	bytes := n.FillBytes(make([]byte, (c.Length+7)/8))
	slices.Reverse(bytes)
	return schema.Value{Bytes: bytes}, true
}

// number reads digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// clock reads a TIME, or the time of day in a DATETIME.
func clock(text string, scale int) (micros int64, ok bool) {
	m := timePattern.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	_, ok = padFraction(m[5], scale)
	fraction, _ := padFraction(m[5], 6)
	micros = schema.Clock(int64(number(m[2])), int64(number(m[3])), int64(number(m[4])), int64(number(fraction)))
	if m[1] == "-" {
		micros = -micros
	}
	return micros, ok
}

func dateValue(c *schema.Column, text string) (schema.Value, bool) {
	m := datePattern.FindStringSubmatch(text)
	if m == nil {
		return schema.Value{Null: true}, text == "0"
	}
	micros, ok := clock(m[4], c.Scale)
	ok = ok || m[4] == ""
	days, exists := schema.Days(number(m[1]), number(m[2]), number(m[3]))
	switch {
	case !exists:
		return schema.Value{Null: true}, ok
	case c.Type == schema.Date:
		return schema.Value{Int: days}, ok
	}
	// A TIMESTAMP is read in the session's time zone, which is not known.
	return schema.Value{Int: days*schema.Day + micros}, ok && c.Type == schema.DateTime
}

func labelValue(c *schema.Column, text string) (schema.Value, bool) {
	if c.Type == schema.Enum {
		value, _ := textValue(c, text)
		return value, slices.Contains(c.Labels, text)
	}
	if text == "" {
		return textValue(c, "")
	}
	wanted := strings.Split(text, ",")
	members := slices.DeleteFunc(slices.Clone(c.Labels), func(label string) bool { return !slices.Contains(wanted, label) })
	value, _ := textValue(c, strings.Join(members, ","))
	return value, len(members) == len(wanted) && !slices.Contains(wanted, "")
}

// textValue returns text as the column gives it back, and whether it is sure to fit.
func textValue(c *schema.Column, text string) (schema.Value, bool) {
	size := int64(len(text))
	switch c.Type {
	case schema.Enum, schema.Set:
		size = 0
	case schema.Char:
		text = strings.TrimRight(text, " ")
		size = int64(utf8.RuneCountInString(text))
	case schema.VarChar:
		size = int64(utf8.RuneCountInString(text))
	case schema.Text:
		size *= charsets[c.Charset].width
	case schema.Binary:
		text += strings.Repeat("\x00", int(max(c.Length-size, 0)))
	}
	return schema.Value{Bytes: []byte(text)}, size <= c.Length
}
