// Package charset converts a column's bytes to UTF-8 exactly as MySQL would.
//
// MySQL's legacy character sets differ in places from the standards of the same
// name, and several have no standard. So their tables come from the server.
package charset

import (
	"encoding/binary"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// Charset converts from one character set. It is safe for concurrent use.
type Charset struct {
	// next reads one character. exact is false if other bytes convert to the same rune.
	next func(b []byte) (r rune, size int, exact bool)
	// unchanged reports whether bytes are already their own conversion.
	unchanged func(b []byte) bool
}

// Convert returns b in UTF-8: either b itself, or a part appended to *scratch.
// In a key, a character that shares its conversion with another is followed by
// its source bytes in hexadecimal, so that two rows never fold into one.
func (c *Charset) Convert(scratch *[]byte, b []byte, key bool) []byte {
	if c.unchanged(b) && (!key || ascii(b)) {
		return b
	}
	out, start := *scratch, len(*scratch)
	for len(b) > 0 {
		r, size, exact := c.next(b)
		out = utf8.AppendRune(out, r)
		if key && (!exact || r == schema.SourceMark) {
			out = utf8.AppendRune(hex.AppendEncode(utf8.AppendRune(out, schema.SourceMark), b[:size]), schema.SourceMark)
		}
		b = b[size:]
	}
	*scratch = out
	return out[start:]
}

func ascii(b []byte) bool {
	var all uint64
	for ; len(b) >= 8; b = b[8:] {
		all |= binary.LittleEndian.Uint64(b)
	}
	for _, c := range b {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

func never([]byte) bool { return false }

// MySQL lets the Unicode sets hold lone surrogates, which UTF-8 cannot.
var unicodeSets = map[string]*Charset{
	"utf8mb4": {nextUTF8, utf8.Valid},
	"utf8mb3": {nextUTF8, utf8.Valid},
	"utf8":    {nextUTF8, utf8.Valid},
	"binary":  {nextUTF8, utf8.Valid},
	"ucs2":    {nextUTF16(binary.BigEndian, false), never},
	"utf16":   {nextUTF16(binary.BigEndian, true), never},
	"utf16le": {nextUTF16(binary.LittleEndian, true), never},
	"utf32":   {nextUTF32, never},
}

func nextUTF8(b []byte) (rune, int, bool) {
	r, size := utf8.DecodeRune(b)
	if r != utf8.RuneError || size > 1 {
		return r, size, true
	}
	if b[0] == 0xED && len(b) >= 3 {
		size = 3
	}
	return r, size, false
}

func nextUTF16(order binary.ByteOrder, pairs bool) func([]byte) (rune, int, bool) {
	return func(b []byte) (rune, int, bool) {
		if len(b) < 2 {
			return utf8.RuneError, len(b), false
		}
		r := rune(order.Uint16(b))
		if pairs && len(b) >= 4 && utf16.IsSurrogate(r) {
			r = utf16.DecodeRune(r, rune(order.Uint16(b[2:])))
			return r, 4, r != utf8.RuneError
		}
		return r, 2, utf8.ValidRune(r)
	}
}

func nextUTF32(b []byte) (rune, int, bool) {
	if len(b) < 4 {
		return utf8.RuneError, len(b), false
	}
	r := rune(binary.BigEndian.Uint32(b))
	return r, 4, utf8.ValidRune(r)
}
