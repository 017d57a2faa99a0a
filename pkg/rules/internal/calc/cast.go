package calc

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

var (
	errNoNumber   = errors.New(`a text is not a number like "-12.5": leave the row out with ` + "`where`, or replace the value with `set`")
	errFraction   = errors.New("a number has more digits after the point than its type: round() it with `set`, or choose a wider type")
	errNotBigint  = errors.New("a number is outside BIGINT: cast it to a decimal or to string")
	errNotDouble  = errors.New("a number has more digits than a double: round it by setting the column to float(x), or cast it to string")
	errNotBoolean = errors.New("a value is neither 0, 1, true nor false: set the column to a comparison such as x != 0")
	errHasClock   = errors.New("a value has a time of day: cut that off by setting the column to date(x)")
)

// Cast converts x. The result fails on a value that the type cannot hold exactly.
func (t Target) Cast(x *Expr) (*Expr, error) {
	to := t.typed()
	if to.numeric() && (x.class == boolean || x.Type.Kind() == schema.KindBits) {
		x = bitsAsNumber(x)
	}
	switch {
	case to.class == text:
		return spell(x), nil
	case to.class == binary && (x.class == text || x.class == binary):
		return relabel(to, x), nil
	case holds(&to, x):
		return convert(x, to), nil
	case to.exact() && (x.numeric() || x.class == text):
		return exactly(x, to), nil
	case to.class == float && x.exact():
		return exactDouble(x), nil
	case to.class == float && x.class == text:
		return unary(to, x, parseFloat), nil
	case to.class == boolean && (x.numeric() || x.class == text || x.Type.Kind() == schema.KindBits):
		return unary(to, canonical(x), parseBoolean), nil
	case to.class == moment && x.class == text:
		return unary(to, x, parseMoment), nil
	case to.class == date && x.class == text:
		return unary(to, unary(momentType(schema.DateTime, 6), x, parseMoment), exactDay), nil
	case to.class == date && x.class == moment:
		return nil, errors.New("a date would lose the time of day: if that is meant, set the column to date(x)")
	}
	return nil, fmt.Errorf("%s cannot become %s: cast it to string, or compute the value with `set`", x.class, t)
}

// exactDay returns the date of a datetime at midnight.
func exactDay(e *Env, v schema.Value) schema.Value {
	day, clock := splitDay(v.Int)
	if clock != 0 {
		return e.fail(errHasClock)
	}
	return schema.Value{Int: day}
}

// bitsAsNumber reads a BIT of any length as an unsigned integer.
func bitsAsNumber(x *Expr) *Expr {
	if x.class == boolean {
		return relabel(integerType(0, 1), x)
	}
	result := typed(schema.Column{Type: schema.BigInt, Unsigned: true})
	return unary(result, x, func(e *Env, v schema.Value) schema.Value { return result.store(e, e.x.SetUint64(bitsOf(v))) })
}

// exactly converts a number or text to an exact type. A float counts as the digits that it prints with.
func exactly(x *Expr, to Expr) *Expr {
	return unary(to, x, func(e *Env, v schema.Value) schema.Value {
		switch x.class {
		case text:
			return to.parse(e, v.Bytes)
		case float:
			var digits [32]byte
			return to.parse(e, strconv.AppendFloat(digits[:0], x.float(v), 'f', -1, x.floatBits()))
		}
		x.load(&e.x, e, v, max(x.Type.Scale, to.Type.Scale))
		if extra := x.Type.Scale - to.Type.Scale; extra > 0 {
			if e.x.QuoRem(&e.x, &tens[extra], &e.z); e.z.Sign() != 0 {
				return e.fail(errFraction)
			}
		}
		return to.storeCast(e)
	})
}

// storeCast is store of e.x, with an error for an overflow that speaks of a cast.
func (x *Expr) storeCast(e *Env) schema.Value {
	if x.class == integer && !e.x.IsInt64() {
		return e.fail(errNotBigint)
	}
	return x.store(e, &e.x)
}

// parse reads digits with an optional sign and point as a value of x.
func (x *Expr) parse(e *Env, written []byte) schema.Value {
	written = bytes.TrimSpace(written)
	written, negative := bytes.CutPrefix(written, []byte("-"))
	if !negative {
		written = bytes.TrimPrefix(written, []byte("+"))
	}
	whole, fraction, _ := bytes.Cut(written, []byte("."))
	const digits = "0123456789"
	if len(whole)+len(fraction) == 0 || len(bytes.TrimLeft(whole, digits))+len(bytes.TrimLeft(fraction, digits)) > 0 {
		return e.fail(errNoNumber)
	}
	whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
	if len(fraction) > x.Type.Scale {
		return e.fail(errFraction)
	} else if len(whole)+len(fraction) > maxPrecision {
		return e.fail(errDigits)
	}
	var all [maxPrecision]byte
	var unscaled [32]byte
	e.z.SetBytes(schema.AppendDecimal(unscaled[:0], append(append(all[:0], whole...), fraction...)))
	if e.x.Mul(&e.z, &tens[x.Type.Scale-len(fraction)]); negative {
		e.x.Neg(&e.x)
	}
	return x.storeCast(e)
}

// exactDouble converts a number whose DOUBLE prints as the same number.
func exactDouble(x *Expr) *Expr {
	return unary(doubleType(), canonical(x), func(e *Env, v schema.Value) schema.Value {
		f, _ := strconv.ParseFloat(string(v.Bytes), 64)
		var digits [32]byte
		if !bytes.Equal(strconv.AppendFloat(digits[:0], f, 'f', -1, 64), v.Bytes) {
			return e.fail(errNotDouble)
		}
		return floatValue(f)
	})
}

func parseFloat(e *Env, v schema.Value) schema.Value {
	written := bytes.TrimSpace(v.Bytes)
	f, err := strconv.ParseFloat(string(written), 64)
	if err != nil || len(bytes.TrimLeft(written, "0123456789+-.eE")) > 0 { // Go also reads Inf and hex
		return e.fail(errNoNumber)
	}
	return floatValue(f)
}

func parseBoolean(e *Env, v schema.Value) schema.Value {
	yes := string(v.Bytes) == "1" || bytes.EqualFold(v.Bytes, []byte("true"))
	if !yes && string(v.Bytes) != "0" && !bytes.EqualFold(v.Bytes, []byte("false")) {
		return e.fail(errNotBoolean)
	}
	return truth(yes)
}

// toInt is int(x). Unlike the cast, it cuts off a fraction.
func toInt(args []*Expr) (*Expr, error) {
	x := args[0]
	if x.class == nothing {
		return fixed(bigintType(), null), nil
	} else if x.numeric() {
		x, _ = rounding(towardZero)(args)
	}
	if x, err := (Target{name: "int"}).Cast(x); err == nil {
		return x, nil
	}
	return nil, errOperands
}

// toFloat is float(x). Unlike the cast, it rounds.
func toFloat(args []*Expr) (*Expr, error) {
	switch x := args[0]; {
	case x.numeric(), x.class == nothing:
		return Double(x), nil
	case x.class == text:
		return unary(doubleType(), x, parseFloat), nil
	}
	return nil, errOperands
}
