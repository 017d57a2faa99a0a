package schema

import (
	"encoding/binary"
	"math/bits"
)

const (
	// MaxDigits is the precision of MySQL's widest DECIMAL.
	MaxDigits = 65
	// MaxDecimalBytes is the longest value of KindDecimal: MaxDigits and a sign.
	MaxDecimalBytes = 28
)

// Unscaled is the magnitude of a DECIMAL without its point, as little-endian
// words. 256 bits hold MySQL's 65 digits, and unlike big.Int it never allocates.
type Unscaled [4]uint64

// MulAdd sets u to u*factor + addend.
func (u *Unscaled) MulAdd(factor, addend uint64) {
	for i, word := range u {
		high, low := bits.Mul64(word, factor)
		sum, carry := bits.Add64(low, addend, 0)
		u[i], addend = sum, high+carry
	}
}

// DivMod divides u by divisor and returns the remainder.
func (u *Unscaled) DivMod(divisor uint64) uint64 {
	var rest uint64
	for i := len(u) - 1; i >= 0; i-- {
		if rest != 0 || u[i] != 0 {
			u[i], rest = bits.Div64(rest, u[i], divisor)
		}
	}
	return rest
}

// IsZero reports whether u is 0.
func (u *Unscaled) IsZero() bool { return u[0]|u[1]|u[2]|u[3] == 0 }

func (u *Unscaled) negate() {
	var borrow uint64
	for i := range u {
		u[i], borrow = bits.Sub64(0, u[i], borrow)
	}
}

// Append appends the number in the form of KindDecimal.
func (u Unscaled) Append(dst []byte, negative bool) []byte {
	if negative {
		u.negate()
	}
	sign := uint64(int64(u[3]) >> 63)
	top := 3
	for top > 0 && u[top] == sign {
		top--
	}
	size := min(top*8+bits.Len64(u[top]^sign)/8+1, 32)
	var all [32]byte
	for i, word := range u {
		binary.BigEndian.PutUint64(all[24-8*i:], word)
	}
	return append(dst, all[32-size:]...)
}

// ParseUnscaled reads a value of KindDecimal, of 1 to MaxDecimalBytes bytes.
func ParseUnscaled(b []byte) (u Unscaled, negative bool) {
	var all [32]byte
	if negative = b[0] >= 0x80; negative {
		for i := range all {
			all[i] = 0xff
		}
	}
	copy(all[32-len(b):], b)
	for i := range u {
		u[i] = binary.BigEndian.Uint64(all[24-8*i:])
	}
	if negative {
		u.negate()
	}
	return u, negative
}

// AppendDecimalText appends a value of KindDecimal as digits with a point.
func AppendDecimalText(dst, value []byte, scale int) []byte {
	u, negative := ParseUnscaled(value)
	if negative {
		dst = append(dst, '-')
	}
	var text [80]byte
	at := len(text)
	for digits := 0; digits <= scale || !u.IsZero(); digits++ {
		if digits == scale && scale > 0 {
			at--
			text[at] = '.'
		}
		at--
		text[at] = '0' + byte(u.DivMod(10))
	}
	return append(dst, text[at:]...)
}

// AppendDecimal appends, in the form of KindDecimal, the number that MySQL
// prints as text. The text must have all the digits of the column's scale.
func AppendDecimal(dst, text []byte) []byte {
	var u Unscaled
	var group, factor uint64 = 0, 1
	for _, c := range text {
		if c < '0' {
			continue // sign or point
		}
		group, factor = group*10+uint64(c-'0'), factor*10
		if factor == 1e18 {
			u.MulAdd(factor, group)
			group, factor = 0, 1
		}
	}
	u.MulAdd(factor, group)
	return u.Append(dst, len(text) > 0 && text[0] == '-')
}
