package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// unicodeSets need no table from the server. MySQL lets them hold lone surrogates, which UTF-8 cannot.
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
	if b[0] == 0xED && len(b) >= 3 { // a surrogate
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
