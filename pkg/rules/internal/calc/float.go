package calc

import (
	"errors"
	"math"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// DoubleDigits is how many decimal digits a DOUBLE always tells apart.
const DoubleDigits = 15

var errInfinite = errors.New("a result is too large for a DOUBLE")

func floatValue(f float64) schema.Value { return schema.Value{Int: int64(math.Float64bits(f))} }

func doubleOf(v schema.Value) float64 { return math.Float64frombits(uint64(v.Int)) }

// float returns a value of x, which is a FLOAT or a DOUBLE.
func (x *Expr) float(v schema.Value) float64 {
	if x.Type.Type == schema.Float {
		return float64(math.Float32frombits(uint32(v.Int)))
	}
	return doubleOf(v)
}

func (x *Expr) floatBits() int {
	if x.Type.Type == schema.Float {
		return 32
	}
	return 64
}

// finite refuses what MySQL and JSON cannot hold.
func (e *Env) finite(f float64) schema.Value {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return e.fail(errInfinite)
	}
	return floatValue(f)
}

// Double rounds a number to the nearest DOUBLE.
func Double(x *Expr) *Expr {
	return unary(doubleType(), x, func(_ *Env, v schema.Value) schema.Value {
		switch x.class {
		case float:
			return floatValue(x.float(v))
		case integer:
			return floatValue(float64(v.Int))
		}
		if len(v.Bytes) <= 6 && x.Type.Scale <= 22 { // both are exact, so there is one rounding
			return floatValue(float64(small(v.Bytes)) / math.Pow10(x.Type.Scale))
		}
		var digits [80]byte
		f, _ := strconv.ParseFloat(string(schema.AppendDecimalText(digits[:0], v.Bytes, x.Type.Scale)), 64)
		return floatValue(f)
	})
}
