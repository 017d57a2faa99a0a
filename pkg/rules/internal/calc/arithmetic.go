package calc

import (
	"fmt"
	"math"
	"math/big"

	"github.com/millrace-cdc/millrace/schema"
)

// floating computes f of two numbers as DOUBLEs.
func floating(a, b *Expr, f func(a, b float64) float64) *Expr {
	return binaryOp(doubleType(), Double(a), Double(b), func(e *Env, v, w schema.Value) schema.Value {
		return e.finite(f(doubleOf(v), doubleOf(w)))
	})
}

// exactType is the result of two exact numbers: an integer if both are.
func exactType(a, b *Expr, whole, scale int) Expr {
	if a.class == integer && b.class == integer {
		return bigintType()
	}
	return decimalType(whole, scale)
}

// sum adds or subtracts two numbers.
func sum(a, b *Expr, exact func(z, x, y *big.Int) *big.Int, inexact func(a, b float64) float64) (*Expr, error) {
	if !a.numeric() || !b.numeric() {
		return nil, errOperands
	} else if !a.exact() || !b.exact() {
		return floating(a, b, inexact), nil
	}
	scale := max(a.Type.Scale, b.Type.Scale)
	result := exactType(a, b, max(a.whole(), b.whole())+1, scale)
	return binaryOp(result, a, b, func(e *Env, v, w schema.Value) schema.Value {
		return result.store(e, exact(&e.z, a.load(&e.x, e, v, scale), b.load(&e.y, e, w, scale)))
	}), nil
}

func add(args []*Expr) (*Expr, error) {
	switch a, b := args[0], args[1]; {
	case a.class == text && b.class == text:
		return binaryOp(textType(a.chars+b.chars), a, b, func(e *Env, v, w schema.Value) schema.Value {
			return e.keep(append(append(e.arena, v.Bytes...), w.Bytes...))
		}), nil
	case b.class == duration:
		return shift(a, b, 1)
	case a.class == duration:
		return shift(b, a, 1)
	default:
		return sum(a, b, (*big.Int).Add, func(a, b float64) float64 { return a + b })
	}
}

func subtract(args []*Expr) (*Expr, error) {
	switch a, b := args[0], args[1]; {
	case b.class == duration:
		return shift(a, b, -1)
	case a.dated() && b.dated():
		return between(a, b), nil
	default:
		return sum(a, b, (*big.Int).Sub, func(a, b float64) float64 { return a - b })
	}
}

func multiply(args []*Expr) (*Expr, error) {
	a, b := args[0], args[1]
	if !a.numeric() || !b.numeric() {
		return nil, errOperands
	} else if !a.exact() || !b.exact() {
		return floating(a, b, func(a, b float64) float64 { return a * b }), nil
	}
	scale := a.Type.Scale + b.Type.Scale
	if scale > maxScale {
		return nil, fmt.Errorf("the product has %d digits after the point, and %d are possible: round() a factor", scale, maxScale)
	}
	result := exactType(a, b, a.whole()+b.whole(), scale)
	return binaryOp(result, a, b, func(e *Env, v, w schema.Value) schema.Value {
		return result.store(e, e.z.Mul(a.load(&e.x, e, v, a.Type.Scale), b.load(&e.y, e, w, b.Type.Scale)))
	}), nil
}

// digitsOperand reads a number of digits, which must be a constant because it decides a type.
func digitsOperand(x *Expr) (int, bool) {
	return int(x.low), x.constant && x.class == integer && !x.Type.Nullable && 0 <= x.low && x.low <= maxScale
}

// mayBeZero reports whether dividing by x can give NULL.
func (x *Expr) mayBeZero() bool {
	if !x.constant {
		return true
	}
	v, _ := Double(x).Eval(&Env{})
	return doubleOf(v) == 0
}

// divide follows MySQL: four more digits than the dividend has, and NULL for a divisor of 0.
func divide(args []*Expr) (*Expr, error) {
	a, b := args[0], args[1]
	scale, ok := min(a.Type.Scale+4, maxScale), a.numeric() && b.numeric()
	if len(args) == 3 {
		scale, ok = digitsOperand(args[2])
		ok = ok && a.exact() && b.exact()
	}
	if !ok {
		return nil, errOperands
	}
	if !a.exact() || !b.exact() {
		return binaryOp(orNull(doubleType(), b.mayBeZero()), Double(a), Double(b), func(e *Env, v, w schema.Value) schema.Value {
			if doubleOf(w) == 0 {
				return null
			}
			return e.finite(doubleOf(v) / doubleOf(w))
		}), nil
	}
	whole := a.whole() + b.Type.Scale
	if scale < a.Type.Scale {
		whole++ // rounding can carry
	}
	result, common := orNull(decimalType(whole, scale), b.mayBeZero()), max(a.Type.Scale, b.Type.Scale)
	return binaryOp(result, a, b, func(e *Env, v, w schema.Value) schema.Value {
		if b.load(&e.y, e, w, common).Sign() == 0 {
			return null
		}
		a.load(&e.x, e, v, common+scale)
		return result.store(e, e.quotient(&e.y, nearest))
	}), nil
}

func remainder(args []*Expr) (*Expr, error) {
	a, b := args[0], args[1]
	if !a.exact() || !b.exact() {
		return nil, errOperands
	}
	scale := max(a.Type.Scale, b.Type.Scale)
	result := orNull(exactType(a, b, min(a.whole(), b.whole()), scale), b.mayBeZero())
	if result.class == integer {
		result.low, result.high = min(a.low, 0), max(a.high, 0)
	}
	return binaryOp(result, a, b, func(e *Env, v, w schema.Value) schema.Value {
		if b.load(&e.y, e, w, scale).Sign() == 0 {
			return null
		}
		e.x.QuoRem(a.load(&e.x, e, v, scale), &e.y, &e.z)
		return result.store(e, &e.z)
	}), nil
}

// signed changes the sign of a number, and nothing else.
func signed(x *Expr, exact func(z, x *big.Int) *big.Int, inexact func(float64) float64) (*Expr, error) {
	if x.class == float {
		return unary(doubleType(), x, func(_ *Env, v schema.Value) schema.Value { return floatValue(inexact(x.float(v))) }), nil
	} else if !x.exact() {
		return nil, errOperands
	}
	result := exactType(x, x, x.whole(), x.Type.Scale)
	return unary(result, x, func(e *Env, v schema.Value) schema.Value {
		return result.store(e, exact(&e.x, x.load(&e.x, e, v, x.Type.Scale)))
	}), nil
}

func negate(args []*Expr) (*Expr, error) {
	return signed(args[0], (*big.Int).Neg, func(f float64) float64 { return -f })
}

func abs(args []*Expr) (*Expr, error) { return signed(args[0], (*big.Int).Abs, math.Abs) }

var floatRoundings = [...]func(float64) float64{nearest: math.Round, down: math.Floor, up: math.Ceil, towardZero: math.Trunc}

func rounding(way direction) builder {
	return func(args []*Expr) (*Expr, error) {
		x, digits, ok := args[0], 0, true
		if len(args) == 2 {
			digits, ok = digitsOperand(args[1])
		}
		switch {
		case !ok || !x.numeric():
			return nil, errOperands
		case x.class == float:
			unit := math.Pow10(digits)
			return unary(doubleType(), x, func(_ *Env, v schema.Value) schema.Value {
				f := x.float(v)
				if math.Abs(f*unit) < 1<<52 { // a larger one has no digits to lose
					f = floatRoundings[way](f*unit) / unit
				}
				return floatValue(f)
			}), nil
		case digits >= x.Type.Scale:
			return x, nil
		}
		result := decimalType(x.whole()+1, digits)
		return unary(result, x, func(e *Env, v schema.Value) schema.Value {
			x.load(&e.x, e, v, x.Type.Scale)
			return result.store(e, e.quotient(&tens[x.Type.Scale-digits], way))
		}), nil
	}
}
