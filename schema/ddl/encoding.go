package ddl

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

const binaryCharset = "binary"

type charset struct {
	width     int64  // the most bytes that a character takes
	collation string // the default, without the charset's name; "" means general_ci
}

var charsets = map[string]charset{
	"armscii8": {1, ""}, "ascii": {1, ""}, "big5": {2, "chinese_ci"}, binaryCharset: {1, ""},
	"cp1250": {1, ""}, "cp1251": {1, ""}, "cp1256": {1, ""}, "cp1257": {1, ""},
	"cp850": {1, ""}, "cp852": {1, ""}, "cp866": {1, ""}, "cp932": {2, "japanese_ci"},
	"dec8": {1, "swedish_ci"}, "eucjpms": {3, "japanese_ci"}, "euckr": {2, "korean_ci"},
	"gb18030": {4, "chinese_ci"}, "gb2312": {2, "chinese_ci"}, "gbk": {2, "chinese_ci"},
	"geostd8": {1, ""}, "greek": {1, ""}, "hebrew": {1, ""}, "hp8": {1, "english_ci"},
	"keybcs2": {1, ""}, "koi8r": {1, ""}, "koi8u": {1, ""},
	"latin1": {1, "swedish_ci"}, "latin2": {1, ""}, "latin5": {1, "turkish_ci"}, "latin7": {1, ""},
	"macce": {1, ""}, "macroman": {1, ""}, "sjis": {2, "japanese_ci"}, "swe7": {1, "swedish_ci"},
	"tis620": {1, "thai_ci"}, "ucs2": {2, ""}, "ujis": {3, "japanese_ci"},
	"utf16": {4, ""}, "utf16le": {4, ""}, "utf32": {4, ""}, "utf8mb3": {3, ""}, "utf8mb4": {4, "0900_ai_ci"},
}

// encoding is a character set and a collation. A statement may leave out either.
type encoding struct{ charset, collation string }

func encodingOf(collation string) encoding {
	name, _, _ := strings.Cut(collation, "_")
	return encoding{name, collation}
}

// read takes a CHARACTER SET or COLLATE attribute, if one comes next.
func (e *encoding) read(l *lexer) bool {
	switch {
	case l.take("CHARACTER SET", "CHAR SET", "CHARSET"):
		if e.charset = l.setting(); e.charset == "utf8" {
			e.charset = "utf8mb3"
		}
	case l.take("COLLATE"):
		e.collation = l.setting()
		if rest, ok := strings.CutPrefix(e.collation, "utf8_"); ok {
			e.collation = "utf8mb3_" + rest
		}
	default:
		return false
	}
	return true
}

// complete fills in what the statement left out. It fails for the name
// DEFAULT, which means the database's setting.
func (e encoding) complete(table encoding, s Session) (full encoding, ok bool) {
	switch {
	case e.collation != "":
		full = encodingOf(e.collation)
	case e.charset == "":
		full = table
	case e.charset == binaryCharset:
		full = encodingOf(binaryCharset)
	case e.charset == "utf8mb4" && s.DefaultUTF8MB4Collation != "":
		full = encodingOf(s.DefaultUTF8MB4Collation)
	case e.charset == "utf8mb4" && s.has(ModeMariaDB):
		full = encodingOf("utf8mb4_general_ci")
	default:
		full = encodingOf(e.charset + "_" + cmp.Or(charsets[e.charset].collation, "general_ci"))
	}
	_, ok = charsets[full.charset]
	return full, ok && (e.charset == "" || e.charset == full.charset)
}

// survives reports whether text is certain to read back unchanged from a column of this character set.
func survives(text, charset string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		switch charset {
		case "utf8mb4", "utf8mb3":
			return r == utf8.RuneError || r > 0xffff && charset == "utf8mb3"
		case "latin1":
			return r > 0x7f && r < 0xa0 || r > 0xff
		case "ascii", binaryCharset: // a binary column gets the client's bytes, which are not known
			return r > 0x7f
		}
		return r > 'z' || strings.ContainsRune("@[\\]^`", r) // national variants of ASCII reuse these
	})
}
