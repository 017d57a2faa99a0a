package calc

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// onTexts lets a builder see only texts.
func onTexts(build builder) builder {
	return func(args []*Expr) (*Expr, error) {
		if slices.ContainsFunc(args, func(x *Expr) bool { return x.class != text }) {
			return nil, errOperands
		}
		return build(args)
	}
}

func textTest(test func(s, part []byte) bool) builder {
	return onTexts(func(args []*Expr) (*Expr, error) {
		return binaryOp(booleanType(), args[0], args[1], func(_ *Env, v, w schema.Value) schema.Value { return truth(test(v.Bytes, w.Bytes)) }), nil
	})
}

// maxSteps bounds what a pattern costs per character.
const maxSteps = 5000

func matches(args []*Expr) (*Expr, error) {
	if !args[1].constant || args[1].Type.Nullable {
		return nil, errors.New("the pattern after matches must be a literal")
	}
	written := string(args[1].eval(nil).Bytes)
	parsed, err := syntax.Parse(written, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, errors.New("the pattern is not a regular expression: " + bad.Code.String())
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxSteps {
		return nil, errors.New("the pattern is too large: shorten it, or repeat less in it")
	}
	pattern, err := regexp.Compile(written)
	return unary(booleanType(), args[0], func(_ *Env, v schema.Value) schema.Value { return truth(pattern.Match(v.Bytes)) }), err
}

func cutting(cut func(s, part []byte) []byte) builder {
	return onTexts(func(args []*Expr) (*Expr, error) {
		return binaryOp(textType(args[0].chars), args[0], args[1], func(_ *Env, v, w schema.Value) schema.Value {
			return schema.Value{Bytes: cut(v.Bytes, w.Bytes)}
		}), nil
	})
}

func trim(args []*Expr) (*Expr, error) {
	if len(args) == 2 {
		return cutting(func(s, set []byte) []byte { return bytes.Trim(s, string(set)) })(args)
	}
	return unary(textType(args[0].chars), args[0], func(_ *Env, v schema.Value) schema.Value {
		return schema.Value{Bytes: bytes.TrimSpace(v.Bytes)}
	}), nil
}

func recase(letterCase int) builder {
	return onTexts(func(args []*Expr) (*Expr, error) {
		return unary(textType(args[0].chars), args[0], func(e *Env, v schema.Value) schema.Value {
			out := e.arena
			for rest := v.Bytes; len(rest) > 0; {
				r, size := utf8.DecodeRune(rest)
				out, rest = utf8.AppendRune(out, unicode.To(letterCase, r)), rest[size:]
			}
			return e.keep(out)
		}), nil
	})
}

func length(args []*Expr) (*Expr, error) {
	count := utf8.RuneCount
	if args[0].Type.Kind() == schema.KindBytes {
		count = func(b []byte) int { return len(b) }
	} else if args[0].class != text {
		return nil, errOperands
	}
	return unary(bigintType(), args[0], func(_ *Env, v schema.Value) schema.Value { return schema.Value{Int: int64(count(v.Bytes))} }), nil
}

func indexOf(args []*Expr) (*Expr, error) {
	return binaryOp(bigintType(), args[0], args[1], func(_ *Env, v, w schema.Value) schema.Value {
		at := bytes.Index(v.Bytes, w.Bytes)
		if at > 0 {
			at = utf8.RuneCount(v.Bytes[:at])
		}
		return schema.Value{Int: int64(at)}
	}), nil
}

func replace(args []*Expr) (*Expr, error) {
	chars := int64(anyLength)
	if args[2].chars <= maxBytes { // so that the product cannot overflow
		chars = args[0].chars * max(args[2].chars, 1)
	}
	return ternaryOp(textType(chars), args, func(e *Env, s, old, with schema.Value) schema.Value {
		if len(old.Bytes) == 0 { // as in MySQL
			return s
		}
		for out, rest := e.arena, s.Bytes; ; {
			before, after, found := bytes.Cut(rest, old.Bytes)
			if out = append(out, before...); !found || len(out) > maxRowBytes {
				return e.keep(out)
			}
			out, rest = append(out, with.Bytes...), after
		}
	}), nil
}

// piece is split(s, separator)[n]. A negative n counts from the end, and a piece that is not there is NULL.
func piece(args []*Expr) (*Expr, error) {
	if args[0].class != text || args[1].class != text || args[2].class != integer {
		return nil, errOperands
	}
	return ternaryOp(orNull(textType(args[0].chars), true), args, func(_ *Env, s, separator, n schema.Value) schema.Value {
		if len(separator.Bytes) == 0 {
			return null
		}
		if n.Int < 0 {
			n.Int += int64(bytes.Count(s.Bytes, separator.Bytes)) + 1
		}
		for found := true; found && n.Int >= 0; n.Int-- {
			var before []byte
			if before, s.Bytes, found = bytes.Cut(s.Bytes, separator.Bytes); n.Int == 0 {
				return schema.Value{Bytes: before}
			}
		}
		return null
	}), nil
}

// slice is s[from:to] by characters. Bounds past either end stop there.
func slice(args []*Expr) (*Expr, error) {
	for i, open := range []int64{0, anyLength} {
		if args[i+1].class == nothing {
			args[i+1] = fixedInteger(open)
		}
	}
	s, from, to := args[0], args[1], args[2]
	if s.class != text || from.class != integer || to.class != integer {
		return nil, errOperands
	}
	return ternaryOp(textType(s.chars), args, func(_ *Env, s, from, to schema.Value) schema.Value {
		start := offset(s.Bytes, from.Int)
		return schema.Value{Bytes: s.Bytes[start:max(start, offset(s.Bytes, to.Int))]}
	}), nil
}

// offset returns where character n begins. A negative n counts from the end.
func offset(s []byte, n int64) int {
	if n < 0 {
		n += int64(utf8.RuneCount(s))
	}
	at := 0
	for ; n > 0 && at < len(s); n-- {
		_, size := utf8.DecodeRune(s[at:])
		at += size
	}
	return at
}
