package calc

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// derive completes a type with a computation from operands. eval decides for itself what to make of NULL.
func derive(result Expr, operands []*Expr, eval func(*Env) schema.Value) *Expr {
	result.constant = !slices.ContainsFunc(operands, func(x *Expr) bool { return !x.constant })
	result.copies, result.eval = false, eval
	return &result
}

// orNull returns a type that is nullable or not.
func orNull(typ Expr, nullable bool) Expr {
	typ.Type.Nullable = nullable
	return typ
}

func anyNullable(operands []*Expr) bool {
	return slices.ContainsFunc(operands, func(x *Expr) bool { return x.Type.Nullable })
}

// strict is derive for a computation that is NULL if an operand is. result is nullable if it can be NULL otherwise too.
func strict(result Expr, operands []*Expr, eval func(*Env) schema.Value) *Expr {
	return derive(orNull(result, result.Type.Nullable || anyNullable(operands)), operands, eval)
}

// unary computes f of a, or NULL of NULL.
func unary(result Expr, a *Expr, f func(*Env, schema.Value) schema.Value) *Expr {
	return strict(result, []*Expr{a}, func(e *Env) schema.Value {
		v := a.eval(e)
		if v.Null {
			return null
		}
		return f(e, v)
	})
}

// binaryOp is unary for two operands.
func binaryOp(result Expr, a, b *Expr, f func(e *Env, a, b schema.Value) schema.Value) *Expr {
	return strict(result, []*Expr{a, b}, func(e *Env) schema.Value {
		v, w := a.eval(e), b.eval(e)
		if v.Null || w.Null {
			return null
		}
		return f(e, v, w)
	})
}

// ternaryOp is unary for three operands.
func ternaryOp(result Expr, args []*Expr, f func(e *Env, a, b, c schema.Value) schema.Value) *Expr {
	return strict(result, args, func(e *Env) schema.Value {
		u, v, w := args[0].eval(e), args[1].eval(e), args[2].eval(e)
		if u.Null || v.Null || w.Null {
			return null
		}
		return f(e, u, v, w)
	})
}

// relabel gives a another type whose values have the same form.
func relabel(result Expr, a *Expr) *Expr {
	return derive(orNull(result, a.Type.Nullable), []*Expr{a}, a.eval)
}

// fixed returns a constant.
func fixed(result Expr, value schema.Value) *Expr {
	return derive(orNull(result, value.Null), nil, func(*Env) schema.Value { return value })
}

func fixedInteger(n int64) *Expr { return fixed(integerType(n, n), schema.Value{Int: n}) }

// fold computes a constant once, so that its failure shows at the start.
func fold(x *Expr) (*Expr, error) {
	if !x.constant {
		return x, nil
	}
	value, err := x.Eval(&Env{})
	if err == nil && len(value.Bytes) > maxBytes {
		err = fmt.Errorf("a constant is longer than %d bytes: shorten it", maxBytes)
	}
	result := fixed(*x, value)
	if x.class == text {
		result.chars = int64(utf8.RuneCount(value.Bytes))
	}
	if x.class == integer {
		result.low, result.high = value.Int, value.Int
	}
	return result, err
}
