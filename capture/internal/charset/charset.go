package charset

import (
	"encoding/binary"
	"encoding/hex"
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

// Load returns the converter for a character set. For a legacy one it runs SQL
// through query, which must return rows of unconverted bytes.
func Load(name string, query func(sql string) ([][]string, error)) (*Charset, error) {
	if known := unicodeSets[name]; known != nil {
		return known, nil
	}
	return loadLegacy(name, query)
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
