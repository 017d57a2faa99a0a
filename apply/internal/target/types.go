package target

import (
	"fmt"
	"math"
	"regexp"

	"github.com/millrace-cdc/millrace/schema"
)

// wholeDigits gives the digits that the values of each integer kind can have.
var wholeDigits = map[schema.Kind]int{schema.KindInt16: 5, schema.KindYear: 5, schema.KindInt32: 10, schema.KindInt64: 19}

// Widest returns a column that holds the values of two, and whether they are of one family. If not, it is text.
func Widest(a, b *schema.Column) (_ *schema.Column, kin bool) {
	if storage(a, true) == storage(b, true) {
		return a, true
	}
	digits := func(c *schema.Column) int {
		if c.Kind() == schema.KindDecimal {
			return max(c.Precision()-c.Scale, 1)
		}
		return wholeDigits[c.Kind()]
	}
	wide, kindA, kindB := *a, a.Kind(), b.Kind()
	switch scale := max(a.Scale, b.Scale); {
	case wholeDigits[kindA] > 0 && wholeDigits[kindB] > 0:
		wide = schema.Column{Type: map[int]schema.Type{5: schema.SmallInt, 10: schema.Int, 19: schema.BigInt}[max(digits(a), digits(b))]}
	case digits(a) > 0 && digits(b) > 0 && max(digits(a), digits(b))+scale <= schema.MaxDigits:
		wide = schema.Column{Type: schema.Decimal, Length: int64(max(digits(a), digits(b)) + scale), Scale: scale}
	case min(kindA, kindB) == schema.KindFloat32 && max(kindA, kindB) == schema.KindFloat64:
		wide = schema.Column{Type: schema.Double}
	case a.Type == schema.Binary && b.Type == schema.Binary: // the longer would pad the shorter's values
		wide.Type, wide.Length = schema.VarBinary, max(a.Length, b.Length)
	case a.Type == b.Type && a.Collation == b.Collation && a.Labels == nil && a.Type != schema.Bit && a.Type != schema.Decimal:
		wide.Length, wide.Scale = max(a.Length, b.Length), scale
	case kindA == schema.KindBytes && kindB == kindA:
		wide = schema.Column{Type: schema.Blob, Length: math.MaxUint32}
	default:
		wide = schema.Column{Type: schema.Text, Length: math.MaxUint32, Charset: "utf8mb4", Collation: "utf8mb4_bin"}
		return &wide, kindA == schema.KindText && kindB == kindA
	}
	return &wide, true
}

var (
	keepingType = regexp.MustCompile(`^(uuid|text|(varchar|character varying)(\(\d+\))?)$`)
	wholeType   = regexp.MustCompile(`^((small|big)?int(eger|[248])?( unsigned)?|(numeric|decimal)(\(\d+(, ?0)?\))?)$`)
)

// keepsKeys reports whether a type keeps all values of a column apart, or refuses them.
func keepsKeys(c *schema.Column, typ string) bool {
	whole := wholeDigits[c.Kind()] > 0 || c.Kind() == schema.KindDecimal && c.Scale == 0
	return keepingType.MatchString(typ) || whole && wholeType.MatchString(typ)
}

// storage spells what decides a column's type in the target. MySQL keeps all of it, and PostgreSQL little more than the kind.
func storage(c *schema.Column, mySQL bool) string {
	switch kind := c.Kind(); {
	case mySQL:
		return fmt.Sprintf("%v %v %d %d %s %q", c.Type, c.Unsigned, c.Length, c.Scale, c.Collation, c.Labels)
	case kind == schema.KindDecimal || kind == schema.KindBits:
		return fmt.Sprint(kind, c.Precision(), c.Scale)
	default:
		return fmt.Sprint(kind)
	}
}
