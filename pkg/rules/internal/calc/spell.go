package calc

import (
	"bytes"
	endian "encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// spell turns any value into text, and different values of a type into different texts.
func spell(x *Expr) *Expr {
	if x.class == text || x.class == nothing {
		return relabel(textType(x.chars), x)
	}
	chars, write := speller(x)
	return unary(textType(chars), x, func(e *Env, v schema.Value) schema.Value { return e.keep(write(e.arena, v)) })
}

// speller returns the most characters that a value of x takes, and the function that appends them.
func speller(x *Expr) (chars int64, write func([]byte, schema.Value) []byte) {
	scale := x.Type.Scale
	switch kind := x.Type.Kind(); {
	case x.class == boolean:
		return 5, func(dst []byte, v schema.Value) []byte { return strconv.AppendBool(dst, v.Int != 0) }
	case x.class == integer:
		return 20, func(dst []byte, v schema.Value) []byte { return strconv.AppendInt(dst, v.Int, 10) }
	case x.class == decimal:
		return int64(x.Type.Precision() + 3), func(dst []byte, v schema.Value) []byte { return schema.AppendDecimalText(dst, v.Bytes, scale) }
	case x.class == float:
		return 32, func(dst []byte, v schema.Value) []byte { return appendFloat(dst, x.float(v), x.floatBits()) }
	case x.class == date:
		return 10, func(dst []byte, v schema.Value) []byte { return schema.AppendDate(dst, v.Int) }
	case x.class == moment:
		return 26, func(dst []byte, v schema.Value) []byte {
			day, clock := splitDay(v.Int)
			return schema.AppendClock(append(schema.AppendDate(dst, day), ' '), clock, scale)
		}
	case x.class == duration:
		return 26, func(dst []byte, v schema.Value) []byte { return schema.AppendClock(dst, v.Int, scale) }
	case kind == schema.KindBits:
		return x.Type.Length, func(dst []byte, v schema.Value) []byte {
			for i, n := x.Type.Length-1, bitsOf(v); i >= 0; i-- {
				dst = append(dst, '0'+byte(n>>i&1))
			}
			return dst
		}
	case kind == schema.KindVector:
		return anyLength, appendVector
	case kind == schema.KindBytes:
		return 2 * x.Type.Length, appendHex
	}
	return anyLength, appendHex
}

func appendHex(dst []byte, v schema.Value) []byte { return hex.AppendEncode(dst, v.Bytes) }

func bitsOf(v schema.Value) uint64 {
	var all [8]byte
	copy(all[:], v.Bytes)
	return endian.LittleEndian.Uint64(all[:])
}

// appendFloat writes the fewest digits that read back as f.
func appendFloat(dst []byte, f float64, size int) []byte {
	if a := math.Abs(f); a != 0 && (a < 1e-6 || a >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, size)
}

func appendVector(dst []byte, v schema.Value) []byte {
	dst = append(dst, '[')
	for at := 0; at+4 <= len(v.Bytes); at += 4 {
		if at > 0 {
			dst = append(dst, ',')
		}
		dst = appendFloat(dst, float64(math.Float32frombits(endian.LittleEndian.Uint32(v.Bytes[at:]))), 32)
	}
	return append(dst, ']')
}

// canonical is a value's text without what depends on its column's width, such as zeros at the
// end of a fraction. Binary data stays as it is.
func canonical(x *Expr) *Expr {
	switch kind := x.Type.Kind(); {
	case kind == schema.KindBool, kind == schema.KindBits:
		return spell(bitsAsNumber(x))
	case x.class == binary:
		return x
	case x.class == float:
		return spell(unary(*x, x, func(_ *Env, v schema.Value) schema.Value {
			if x.float(v) == 0 {
				return schema.Value{} // -0 too
			}
			return v
		}))
	case x.Type.Scale > 0:
		padded := spell(x)
		return unary(*padded, padded, func(_ *Env, v schema.Value) schema.Value {
			return schema.Value{Bytes: bytes.TrimSuffix(bytes.TrimRight(v.Bytes, "0"), []byte("."))}
		})
	}
	return spell(x)
}
