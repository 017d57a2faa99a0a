package calc

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// comparison readies two operands, and returns a function that orders their values.
func comparison(a, b *Expr) (_, _ *Expr, order func(e *Env, v, w schema.Value) int, err error) {
	if a.exact() && b.exact() && (a.class == decimal || b.class == decimal) { // no DECIMAL need hold both
		scale := max(a.Type.Scale, b.Type.Scale)
		return a, b, func(e *Env, v, w schema.Value) int { return a.load(&e.x, e, v, scale).Cmp(b.load(&e.y, e, w, scale)) }, nil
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

func orderBytes(_ *Env, v, w schema.Value) int { return bytes.Compare(v.Bytes, w.Bytes) }

func orderOf(x *Expr) func(e *Env, v, w schema.Value) int {
	switch x.class {
	case decimal:
		return func(e *Env, v, w schema.Value) int {
			return x.load(&e.x, e, v, x.Type.Scale).Cmp(x.load(&e.y, e, w, x.Type.Scale))
		}
	case float:
		return func(_ *Env, v, w schema.Value) int { return cmp.Compare(x.float(v), x.float(w)) }
	case text, binary:
		return orderBytes
	}
	return func(_ *Env, v, w schema.Value) int { return cmp.Compare(v.Int, w.Int) }
}

// total completes an Expr that decides for itself what to make of NULL.
func total(result Expr, args []*Expr, eval func(*Env) schema.Value) *Expr {
	result.constant = !slices.ContainsFunc(args, func(x *Expr) bool { return !x.constant })
	result.copies, result.eval = false, eval
	return &result
}

// equality is never NULL: as in expr, nil equals nil and differs from all else.
func equality(want bool) func([]*Expr) (*Expr, error) {
	return func(args []*Expr) (*Expr, error) {
		a, b, order, err := comparison(args[0], args[1])
		return total(booleanType(), args, func(e *Env) schema.Value {
			v, w := a.eval(e), b.eval(e)
			return truth((v.Null == w.Null && (v.Null || order(e, v, w) == 0)) == want)
		}), err
	}
}

// ordering is true where the order of the operands is from low to high.
func ordering(low, high int) func([]*Expr) (*Expr, error) {
	return func(args []*Expr) (*Expr, error) {
		a, b, order, err := comparison(args[0], args[1])
		if err != nil {
			return nil, err
		}
		if a.Type.Kind() == schema.KindBits { // their bytes run from low to high
			return nil, errOperands
		}
		return binaryOp(booleanType(), a, b, func(e *Env, v, w schema.Value) schema.Value {
			o := order(e, v, w)
			return truth(low <= o && o <= high)
		}), nil
	}
}

func in(args []*Expr) (*Expr, error) {
	all, common, err := unify(args...)
	order := orderOf(&common)
	return total(booleanType(), args, func(e *Env) schema.Value {
		v := all[0].eval(e)
		for _, member := range all[1:] {
			if w := member.eval(e); v.Null == w.Null && (v.Null || order(e, v, w) == 0) {
				return truth(true)
			}
		}
		return truth(false)
	}), err
}

// connective is && or || with SQL's three values. An operand that equals decisive settles the result.
func connective(decisive int64) func([]*Expr) (*Expr, error) {
	return func(args []*Expr) (*Expr, error) {
		a, b, result := args[0], args[1], booleanType()
		if a.class != boolean || b.class != boolean {
			return nil, errOperands
		}
		result.Type.Nullable = a.Type.Nullable || b.Type.Nullable
		return total(result, args, func(e *Env) schema.Value {
			v := a.eval(e)
			if !v.Null && v.Int == decisive {
				return v
			}
			if w := b.eval(e); w.Null || w.Int == decisive {
				return w
			}
			return v
		}), nil
	}
}

func not(args []*Expr) (*Expr, error) {
	if args[0].class != boolean {
		return nil, errOperands
	}
	return unary(booleanType(), args[0], func(_ *Env, v schema.Value) schema.Value { return truth(v.Int == 0) }), nil
}

func coalesce(args []*Expr) (*Expr, error) {
	both, result, err := unify(args...)
	result.Type.Nullable = args[0].Type.Nullable && args[1].Type.Nullable
	return total(result, args, func(e *Env) schema.Value {
		if v := both[0].eval(e); !v.Null {
			return v
		}
		return both[1].eval(e)
	}), err
}

func choose(args []*Expr) (*Expr, error) {
	if args[0].class != boolean {
		return nil, errOperands
	}
	branches, result, err := unify(args[1:]...)
	return total(result, args, func(e *Env) schema.Value {
		if v := args[0].eval(e); !v.Null && v.Int != 0 {
			return branches[0].eval(e)
		}
		return branches[1].eval(e)
	}), err
}

// extreme is min for -1 and max for 1.
func extreme(want int) func([]*Expr) (*Expr, error) {
	return func(args []*Expr) (*Expr, error) {
		all, common, err := unify(args...)
		if err != nil {
			return nil, err
		}
		if common.Type.Kind() == schema.KindBits {
			return nil, errOperands
		}
		best, order := all[0], orderOf(&common)
		for _, next := range all[1:] {
			best = binaryOp(common, best, next, func(e *Env, v, w schema.Value) schema.Value {
				if order(e, w, v) == want {
					return w
				}
				return v
			})
		}
		return best, nil
	}
}
