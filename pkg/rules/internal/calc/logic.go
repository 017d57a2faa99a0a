package calc

import (
	"github.com/millrace-cdc/millrace/schema"
)

// connective is && or || with SQL's three values. An operand that is false settles &&, and one that is true ||.
func connective(settledBy bool) builder {
	decisive := truth(settledBy).Int
	return func(args []*Expr) (*Expr, error) {
		a, b := args[0], args[1]
		if a.class != boolean || b.class != boolean {
			return nil, errOperands
		}
		return derive(orNull(booleanType(), anyNullable(args)), args, func(e *Env) schema.Value {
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

// coalesce is x ?? fallback.
func coalesce(args []*Expr) (*Expr, error) {
	both, result, err := unify(args...)
	if err != nil {
		return nil, err
	}
	return derive(orNull(result, args[0].Type.Nullable && args[1].Type.Nullable), args, func(e *Env) schema.Value {
		if v := both[0].eval(e); !v.Null {
			return v
		}
		return both[1].eval(e)
	}), nil
}

// choose is condition ? a : b. A condition that is NULL counts as false.
func choose(args []*Expr) (*Expr, error) {
	if args[0].class != boolean {
		return nil, errOperands
	}
	branches, result, err := unify(args[1:]...)
	if err != nil {
		return nil, err
	}
	return derive(result, args, func(e *Env) schema.Value {
		if v := args[0].eval(e); !v.Null && v.Int != 0 {
			return branches[0].eval(e)
		}
		return branches[1].eval(e)
	}), nil
}
