package charset

import (
	"fmt"
	"regexp"
	"unicode/utf8"
)

// character is one entry of a legacy table.
type character struct {
	r     rune
	known bool // the code is a character
	exact bool // r converts back to the code
}

// legacy holds a character set's table, by the length of the code.
type legacy struct {
	one   [256]character
	two   []character // by the code
	three []character // by the last two bytes: the first is always 0x8F
	four  []character // by fourIndex
}

const (
	// fourInTable counts GB18030's four-byte codes that lie in the basic plane.
	fourInTable = 4 * 10 * 126 * 10
	// fourAstral is the index of U+10000. From there on, codes and runes rise together.
	fourAstral = 15 * 10 * 126 * 10
)

// fourIndex numbers GB18030's four-byte codes in order.
func fourIndex(b []byte) int {
	return ((int(b[0]-0x81)*10+int(b[1]-'0'))*126+int(b[2]-0x81))*10 + int(b[3]-'0')
}

// candidates lists, as SQL over the table of bytes b, the codes of each length worth asking about.
var candidates = map[int]string{
	1: "SELECT n FROM b",
	2: "SELECT x.n << 8 | y.n FROM b x, b y WHERE x.n >= 128",
	3: "SELECT 143 << 16 | x.n << 8 | y.n FROM b x, b y WHERE x.n > 160 AND y.n > 160",
	4: "SELECT (129 + w.n) << 24 | (48 + x.n) << 16 | (129 + y.n) << 8 | (48 + z.n) FROM b w, b x, b y, b z" +
		" WHERE w.n < 4 AND x.n < 10 AND y.n < 126 AND z.n < 10",
}

var plainName = regexp.MustCompile(`^[a-z0-9]+$`)

// loadLegacy has the server convert every code of a character set to UTF-8 and back.
func loadLegacy(name string, query func(sql string) ([][]string, error)) (*Charset, error) {
	if !plainName.MatchString(name) {
		return nil, fmt.Errorf("unknown character set %q", name)
	}
	longest, err := query("SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = '" + name + "'")
	if err != nil {
		return nil, fmt.Errorf("look up the character set %s: %w", name, err)
	}
	if len(longest) == 0 {
		return nil, fmt.Errorf("unknown character set %q", name)
	}
	table := &legacy{}
	sizes := []int{1}
	switch longest[0][0] {
	case "2":
		sizes, table.two = []int{1, 2}, make([]character, 1<<16)
	case "3":
		sizes, table.two, table.three = []int{1, 2, 3}, make([]character, 1<<16), make([]character, 1<<16)
	case "4":
		sizes, table.two, table.four = []int{1, 2, 4}, make([]character, 1<<16), make([]character, fourInTable)
	}
	for _, size := range sizes {
		rows, err := query(fmt.Sprintf(`WITH RECURSIVE b (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM b WHERE n < 255),
			codes (n) AS (%s), chars (c) AS (SELECT CHAR(n USING %s) FROM codes)
			SELECT c, CONVERT(c USING utf8mb4), CONVERT(CONVERT(c USING utf8mb4) USING %[2]s)
			FROM chars WHERE LENGTH(c) = %d AND CHAR_LENGTH(c) = 1`, candidates[size], name, size))
		if err != nil {
			return nil, fmt.Errorf("read the character set %s: %w", name, err)
		}
		for _, row := range rows {
			// eucjpms counts a lead byte alone as a character, which converts to nothing.
			if r, length := utf8.DecodeRuneInString(row[1]); length > 0 {
				*table.slot([]byte(row[0])) = character{r: r, known: true, exact: row[0] == row[2]}
			}
		}
	}
	for c := range utf8.RuneSelf {
		if table.one[c].r != rune(c) { // as in swe7
			return &Charset{table.next, never}, nil
		}
	}
	table.preferASCII()
	return &Charset{table.next, ascii}, nil
}

// preferASCII makes each ASCII byte the only exact code of its rune, because Convert passes such bytes as they are.
// The round trip alone would not: in sjis, MySQL converts a backslash back to a code of two bytes.
func (t *legacy) preferASCII() {
	for _, codes := range [][]character{t.one[utf8.RuneSelf:], t.two, t.three, t.four} {
		for i, c := range codes {
			codes[i].exact = c.exact && c.r >= utf8.RuneSelf
		}
	}
	for c := range utf8.RuneSelf {
		t.one[c].exact = true
	}
}

// slot returns a code's entry, or nil if the table has no room for such a code.
func (t *legacy) slot(code []byte) *character {
	switch {
	case len(code) == 1:
		return &t.one[code[0]]
	case len(code) == 2 && t.two != nil:
		return &t.two[int(code[0])<<8|int(code[1])]
	case len(code) == 3 && t.three != nil && code[0] == 0x8F:
		return &t.three[int(code[1])<<8|int(code[2])]
	case len(code) == 4 && fourIndex(code) < len(t.four):
		return &t.four[fourIndex(code)]
	}
	return nil
}

func (t *legacy) next(b []byte) (rune, int, bool) {
	for size := 1; size <= min(len(b), 4); size++ {
		if c := t.slot(b[:size]); c != nil && c.known {
			return c.r, size, c.exact
		}
	}
	if t.four == nil || len(b) < 4 {
		return '?', 1, false
	}
	if r := rune(fourIndex(b) - fourAstral + 0x10000); r >= 0x10000 && r <= utf8.MaxRune {
		return r, 4, true
	}
	return '?', 4, false
}
