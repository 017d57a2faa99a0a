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
	// Changed is set if they are not the published ones.
	Changed bool
	convert func(schema.Value) schema.Value
	padded  bool
}

// Family groups the kinds whose values a database compares with each other.
func Family(c *schema.Column) schema.Kind {
	switch kind := c.Kind(); kind {
	case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear:
		if c.Type == "" || c.Type == UUID {
			return math.MaxUint8
		}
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
func (f *Form) Convert(from, to schema.Column) (Conversion, bool) {
	to.Name = from.Name
	same, changed := Conversion{To: from}, Conversion{To: to, Changed: true}
	source, target := Family(&from), Family(&to)
	numeric := source == schema.KindDecimal || source == schema.KindFloat64
	switch {
	case to.Type == UUID && (source == schema.KindText || source == schema.KindBytes):
		if changed.To.Type = schema.Binary; source == schema.KindText {
			changed.convert = func(v schema.Value) schema.Value {
				id, _ := appendHex(nil, v.Bytes) // the target refuses other text
				return schema.Value{Bytes: id}
			}
		}
		return changed, true
	case target == schema.KindText: // it holds what the usual type prints
		same.padded = to.Type == schema.Char
		return same, source == schema.KindText || !same.padded || !f.Postgres
	case target == schema.KindBytes && !f.Postgres:
		return same, true
	case target == schema.KindJSON && source == schema.KindText:
		return changed, true
	case target == schema.KindBool && numeric:
		changed.convert = func(v schema.Value) schema.Value {
			if n, ok := new(big.Rat).SetString(digits(&from, v)); ok && n.Sign() == 0 {
				return schema.Value{}
			}
			return schema.Value{Int: 1}
		}
		return changed, true
	case target == schema.KindDecimal && (source == schema.KindBool || source == target && (to.Scale >= from.Scale || to.Scale < 0)),
		target == schema.KindFloat64 && (from.Type == schema.Float || from.Type == to.Type):
		return same, true
	case target == schema.KindFloat64 && from.Type == schema.Double:
		changed.convert = func(v schema.Value) schema.Value {
			return schema.Value{Int: int64(math.Float32bits(float32(math.Float64frombits(uint64(v.Int)))))}
		}
		return changed, true
	case target == schema.KindFloat64 && source == schema.KindDecimal,
		target == schema.KindDecimal && to.Scale >= 0 && (source == target || source == schema.KindText || numeric && to.Type == schema.Decimal && f.Postgres):
		changed.convert = func(v schema.Value) schema.Value { return rounded(digits(&from, v), &to) }
		return changed, true
	case target == schema.KindDateTime && source == target && from.Type != schema.Date && to.Type == schema.Date && f.Postgres:
		changed.convert = func(v schema.Value) schema.Value { return schema.Value{Int: floor(v.Int, schema.Day) / schema.Day} }
		return changed, true
	case target == schema.KindDateTime && source == target && to.Type != schema.Date && to.Scale < from.Scale:
		changed.convert = func(v schema.Value) schema.Value { return schema.Value{Int: f.roundTime(v.Int, to.Scale)} }
		return changed, true
	}
	return same, source == target && to.Scale >= from.Scale && (to.Type != schema.Date || from.Type == to.Type)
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
