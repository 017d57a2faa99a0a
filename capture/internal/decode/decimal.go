package decode

import "github.com/millrace-cdc/millrace/schema"

// MySQL packs a DECIMAL in groups of nine digits, with a shorter group at each end.
const groupDigits = 9

var (
	groupBytes  = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}
	groupFactor = [groupDigits + 1]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
)

func packedSize(precision, scale int) int {
	whole := precision - scale
	return (whole/groupDigits+scale/groupDigits)*4 + groupBytes[whole%groupDigits] + groupBytes[scale%groupDigits]
}

// appendPacked appends a packed DECIMAL, of packedSize bytes, in the form of schema.KindDecimal.
// The first bit is set for a positive number, and a negative one has every bit inverted.
func appendPacked(dst, raw []byte, precision, scale int) []byte {
	negative := raw[0] < 0x80
	var invert byte
	if negative {
		invert = 0xff
	}
	var u schema.Unscaled
	signBit := byte(0x80)
	digits := (precision - scale) % groupDigits
	for left := precision; left > 0; digits = min(left, groupDigits) {
		var group uint64
		for _, c := range raw[:groupBytes[digits]] {
			group, signBit = group<<8|uint64(c^invert^signBit), 0
		}
		u.MulAdd(groupFactor[digits], group)
		raw, left = raw[groupBytes[digits]:], left-digits
	}
	return u.Append(dst, negative)
}
