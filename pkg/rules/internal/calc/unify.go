package calc

import (
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// unify converts operands to one type, which it also returns.
func unify(args ...*Expr) ([]*Expr, Expr, error) {
	args = slices.Clone(args)
	if err := readTimes(args); err != nil {
		return nil, Expr{}, err
	}
	common := Expr{class: nothing}
	for _, x := range args {
		var ok bool
		if common, ok = wider(&common, x); !ok {
			return nil, Expr{}, errOperands
		}
	}
	for i, x := range args {
		var err error
		if args[i], err = fold(convert(x, common)); err != nil {
			return nil, Expr{}, err
		}
	}
	return args, orNull(common, anyNullable(args)), nil
}

// wider returns a type for the values of both a and b.
func wider(a, b *Expr) (Expr, bool) {
	switch {
	case a.class == text || b.class == text: // neither stays JSON or an ENUM, whose labels are values
		return textType(max(a.chars, b.chars)), (a.class == text || a.class == nothing) && (b.class == text || b.class == nothing)
	case a.class == nothing:
		return *b, true
	case b.class == nothing:
		return *a, true
	case holds(a, b):
		return *a, true
	case holds(b, a):
		return *b, true
	case a.class == integer && b.class == integer:
		return integerType(min(a.low, b.low), max(a.high, b.high)), true
	case a.exact() && b.exact():
		return decimalType(max(a.whole(), b.whole()), max(a.Type.Scale, b.Type.Scale)), true
	case a.numeric() && b.numeric():
		return doubleType(), true
	case a.dated() && b.dated():
		return momentType(schema.DateTime, max(a.Type.Scale, b.Type.Scale)), true
	case a.Type.Kind() == schema.KindBytes && b.Type.Kind() == schema.KindBytes:
		return blobType(), true
	}
	return Expr{}, false
}

// holds reports whether every value of x is one of the type to. It does not cover text.
func holds(to, x *Expr) bool {
	from, into := &x.Type, &to.Type
	switch {
	case into.Type == schema.Year: // its range has a gap
		return from.Type == schema.Year || x.constant && x.class == integer && (x.low == 0 || 1901 <= x.low && x.low <= 2155)
	case to.class == integer:
		return x.class == integer && to.low <= x.low && x.high <= to.high
	case into.Type == schema.BigInt: // unsigned
		return x.class == integer && x.low >= 0 || from.Type == schema.BigInt && from.Unsigned
	case to.class == decimal:
		return x.exact() && x.whole() <= to.whole() && from.Scale <= into.Scale
	case into.Type == schema.Float:
		return from.Type == schema.Float || x.class == integer && -1<<24 <= x.low && x.high <= 1<<24
	case into.Type == schema.Double:
		return x.class == float || x.exact() && x.whole()+from.Scale <= DoubleDigits
	case into.Type == schema.DateTime:
		return x.dated() && from.Scale <= into.Scale
	case into.Type == schema.Timestamp && x.constant && x.dated():
		v, _ := convert(x, momentType(schema.DateTime, 6)).Eval(&Env{})
		return from.Scale <= into.Scale && schema.Second <= v.Int && v.Int <= math.MaxInt32*schema.Second
	case into.Type == schema.VarBinary, into.Type == schema.Blob:
		return from.Kind() == schema.KindBytes && from.Length <= into.Length
	}
	return from.Type == into.Type && from.Length == into.Length && from.Scale <= into.Scale
}

// convert gives x a type that wider or holds has found for it.
func convert(x *Expr, to Expr) *Expr {
	to.Type.Nullable = false
	switch {
	case x.class == nothing:
		return fixed(to, null)
	case to.class == decimal && (x.class == integer || x.Type.Scale != to.Type.Scale || x.whole() > to.whole()):
		return unary(to, x, func(e *Env, v schema.Value) schema.Value { return to.store(e, x.load(&e.x, e, v, to.Type.Scale)) })
	case to.Type.Type == schema.Float && x.class == integer:
		return unary(to, x, func(_ *Env, v schema.Value) schema.Value {
			return schema.Value{Int: int64(math.Float32bits(float32(v.Int)))}
		})
	case to.Type.Type == schema.Double:
		return Double(x)
	case to.class == moment && x.class == date:
		return unary(to, x, func(_ *Env, v schema.Value) schema.Value { return schema.Value{Int: v.Int * schema.Day} })
	}
	return relabel(to, x)
}
