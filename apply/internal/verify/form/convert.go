package form

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// UUID is the type of a target column that MySQL has no name for.
const UUID schema.Type = "uuid"

// Conversion is what becomes of a published column in the target.
type Conversion struct {
	// To is the type that values are compared in.
	To schema.Column
	// changed is set if they are not the published ones. convert gives them, unless they are spelled the same.
	changed bool
	convert func(schema.Value) schema.Value
	// padded is set if trailing spaces do not count.
	padded bool
}

// noFamily is that of the types which MySQL does not have.
const noFamily schema.Kind = math.MaxUint8

// Family groups the kinds whose values a database compares with each other.
func Family(c *schema.Column) schema.Kind {
	if c.Type == "" || c.Type == UUID {
		return noFamily
	}
	switch kind := c.Kind(); kind {
	case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear:
		return schema.KindDecimal
	case schema.KindFloat32:
		return schema.KindFloat64
	case schema.KindDate, schema.KindTimestamp:
		return schema.KindDateTime
	case schema.KindGeometry:
		return schema.KindBytes
	default:
		return kind
	}
}

// Convert says what a target column of another type than the usual must hold. It reports false where that is not known.
func (f *Form) Convert(from, to schema.Column) (_ Conversion, known bool) {
	to.Name = from.Name
	same := Conversion{To: from}
	changedBy := func(convert func(schema.Value) schema.Value) (Conversion, bool) {
		return Conversion{To: to, changed: true, convert: convert}, true
	}
	source, target := Family(&from), Family(&to)
	numeric := source == schema.KindDecimal || source == schema.KindFloat64
	switch {
	// Text and bytes.
	case to.Type == UUID && source == schema.KindBytes:
		to.Type = schema.Binary
		return changedBy(nil)
	case to.Type == UUID && source == schema.KindText:
		to.Type = schema.Binary
		return changedBy(uuidBytes)
	case target == schema.KindText: // it holds what the usual type prints
		same.padded = to.Type == schema.Char
		return same, source == schema.KindText || !same.padded || !f.Postgres
	case target == schema.KindBytes && !f.Postgres:
		return same, true
	case target == schema.KindJSON && source == schema.KindText:
		return changedBy(nil)

	// Numbers that lose nothing.
	case target == schema.KindDecimal && source == schema.KindBool,
		target == schema.KindDecimal && source == target && (to.Scale >= from.Scale || to.Scale < 0),
		target == schema.KindFloat64 && (from.Type == schema.Float || from.Type == to.Type):
		return same, true

	// Numbers that do.
	case target == schema.KindBool && numeric:
		return changedBy(func(v schema.Value) schema.Value { return truth(digits(&from, v)) })
	case target == schema.KindFloat64 && from.Type == schema.Double:
		return changedBy(singlePrecision)
	case target == schema.KindFloat64 && source == schema.KindDecimal,
		target == schema.KindDecimal && to.Scale >= 0 && (source == target || source == schema.KindText),
		to.Type == schema.Decimal && to.Scale >= 0 && numeric && f.Postgres:
		return changedBy(func(v schema.Value) schema.Value { return rounded(digits(&from, v), &to) })

	// Times that lose their time of day, or digits of their fraction.
	case target == schema.KindDateTime && source == target && from.Type != schema.Date && to.Type == schema.Date && f.Postgres:
		return changedBy(func(v schema.Value) schema.Value { return schema.Value{Int: floor(v.Int, schema.Day) / schema.Day} })
	case target == schema.KindDateTime && source == target && to.Type != schema.Date && to.Scale < from.Scale:
		return changedBy(func(v schema.Value) schema.Value { return schema.Value{Int: f.roundTime(v.Int, to.Scale)} })
	}
	return same, source == target && to.Scale >= from.Scale && (to.Type != schema.Date || from.Type == to.Type)
}

func uuidBytes(text schema.Value) schema.Value {
	id, _ := appendHex(nil, text.Bytes) // the target refuses other text
	return schema.Value{Bytes: id}
}

func truth(number string) schema.Value {
	if n, ok := new(big.Rat).SetString(number); ok && n.Sign() == 0 {
		return schema.Value{}
	}
	return schema.Value{Int: 1}
}

func singlePrecision(double schema.Value) schema.Value {
	return schema.Value{Int: int64(math.Float32bits(float32(math.Float64frombits(uint64(double.Int)))))}
}

// digits prints a number as PostgreSQL does on its way to numeric.
func digits(c *schema.Column, v schema.Value) string {
	switch c.Kind() {
	case schema.KindDecimal:
		return string(schema.AppendDecimalText(nil, v.Bytes, c.Scale))
	case schema.KindFloat32:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(v.Int))), 'g', 6, 32)
	case schema.KindFloat64:
		return strconv.FormatFloat(math.Float64frombits(uint64(v.Int)), 'g', 15, 64)
	case schema.KindText:
		return string(slices.DeleteFunc(slices.Clone(v.Bytes), func(b byte) bool { return b <= ' ' }))
	default:
		return strconv.FormatInt(v.Int, 10)
	}
}

// rounded returns a number as a column holds it.
func rounded(text string, to *schema.Column) schema.Value {
	if n, ok := new(big.Rat).SetString(text); ok && Family(to) == schema.KindDecimal {
		text = n.FloatString(to.Scale)
	}
	v, ok := new(Parser).value(&printed{Column: to, kind: to.Kind()}, []byte(text))
	if !ok {
		return unreadable
	}
	return v
}

func floor(n, unit int64) int64 { return n - (n%unit+unit)%unit }

// roundTime rounds a half up, which PostgreSQL does away from the year 2000.
func (f *Form) roundTime(micros int64, scale int) int64 {
	unit := int64(math.Pow10(6 - scale))
	if f.Postgres && micros < civilDays(2000, 1, 1)*schema.Day {
		micros--
	}
	return floor(micros+unit/2, unit)
}
