package calc

import (
	"bytes"
	"cmp"

	"github.com/millrace-cdc/millrace/schema"
)

// order compares two values that are not NULL, and returns -1, 0 or 1.
type order func(e *Env, v, w schema.Value) int

func orderBytes(_ *Env, v, w schema.Value) int { return bytes.Compare(v.Bytes, w.Bytes) }

// orderExact orders a value of a and one of b, which may differ in scale.
func orderExact(a, b *Expr) order {
	scale := max(a.Type.Scale, b.Type.Scale)
	return func(e *Env, v, w schema.Value) int { return a.load(&e.x, e, v, scale).Cmp(b.load(&e.y, e, w, scale)) }
}

// orderOf orders the values of one type.
func orderOf(x *Expr) order {
	switch x.class {
	case decimal:
		return orderExact(x, x)
	case float:
		return func(_ *Env, v, w schema.Value) int { return cmp.Compare(x.float(v), x.float(w)) }
	case text, binary:
		return orderBytes
	}
	return func(_ *Env, v, w schema.Value) int { return cmp.Compare(v.Int, w.Int) }
}

// comparison readies two operands, and returns the order of their values.
func comparison(a, b *Expr) (left, right *Expr, compare order, err error) {
	if a.exact() && b.exact() && (a.class == decimal || b.class == decimal) { // there may be no DECIMAL that holds both
		return a, b, orderExact(a, b), nil
	}
	if a.class == binary && b.class == binary && a.Type.Kind() == b.Type.Kind() {
		return a, b, orderBytes, nil
	}
	both, common, err := unify(a, b)
	if err != nil {
		return nil, nil, nil, err
	}
	return both[0], both[1], orderOf(&common), nil
}

// unordered reports whether x is a BIT(n), whose bytes run from low to high and so do not sort as its values.
func (x *Expr) unordered() bool { return x.Type.Kind() == schema.KindBits }

// equality is == or !=. It is never NULL: as in expr, nil equals nil and differs from all else.
func equality(want bool) builder {
	return func(args []*Expr) (*Expr, error) {
		a, b, compare, err := comparison(args[0], args[1])
		if err != nil {
			return nil, err
		}
		return derive(booleanType(), args, func(e *Env) schema.Value {
			v, w := a.eval(e), b.eval(e)
			equal := v.Null == w.Null && (v.Null || compare(e, v, w) == 0)
			return truth(equal == want)
		}), nil
	}
}

// in is x in [a, b]. It treats NULL as equality does.
func in(args []*Expr) (*Expr, error) {
	all, common, err := unify(args...)
	if err != nil {
		return nil, err
	}
	compare := orderOf(&common)
	return derive(booleanType(), args, func(e *Env) schema.Value {
		v := all[0].eval(e)
		for _, member := range all[1:] {
			if w := member.eval(e); v.Null == w.Null && (v.Null || compare(e, v, w) == 0) {
				return truth(true)
			}
		}
		return truth(false)
	}), nil
}

// ordering is true where comparing the operands gives low, high or what lies between. So <= is ordering(-1, 0).
func ordering(low, high int) builder {
	return func(args []*Expr) (*Expr, error) {
		a, b, compare, err := comparison(args[0], args[1])
		if err != nil {
			return nil, err
		}
		if a.unordered() {
			return nil, errOperands
		}
		return binaryOp(booleanType(), a, b, func(e *Env, v, w schema.Value) schema.Value {
			o := compare(e, v, w)
			return truth(low <= o && o <= high)
		}), nil
	}
}

// extreme is min for -1 and max for 1.
func extreme(want int) builder {
	return func(args []*Expr) (*Expr, error) {
		all, common, err := unify(args...)
		if err != nil {
			return nil, err
		}
		if common.unordered() {
			return nil, errOperands
		}
		best, compare := all[0], orderOf(&common)
		for _, next := range all[1:] {
			best = binaryOp(common, best, next, func(e *Env, v, w schema.Value) schema.Value {
				if compare(e, w, v) == want {
					return w
				}
				return v
			})
		}
		return best, nil
	}
}
