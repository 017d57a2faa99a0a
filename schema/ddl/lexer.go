package ddl

import (
	"strings"
)

const mariaDBComment = "/*M!"

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword, a bare name or digits
	tokenName             // a quoted name
	tokenString           // a string literal
	tokenSymbol           // one byte of punctuation
)

type token struct {
	kind   tokenKind
	text   string // without quotes and escapes
	start  int
	spaced bool // white space or a comment comes before it
}

// lexer walks over a statement's tokens. A copy is a bookmark, so looking
// ahead needs no list of tokens however large the statement is.
type lexer struct {
	token
	session   Session
	src       string
	pos       int  // just past the token
	versioned bool // inside /*! */
}

func newLexer(sql string, s Session) lexer {
	l := lexer{src: sql, session: s}
	l.next()
	return l
}

func (l *lexer) next() {
	from := l.pos
	l.skipBlanks()
	l.token = token{start: l.pos, spaced: l.pos > from}
	if l.pos == len(l.src) {
		return
	}
	switch c := l.src[l.pos]; {
	case c == '`', c == '"' && l.session.has(modeANSIQuotes):
		l.kind, l.text = tokenName, l.unquote(c, false)
	case c == '\'', c == '"':
		l.kind, l.text = tokenString, l.unquote(c, !l.session.has(modeNoBackslashEscapes))
	case isWordByte(c):
		for l.pos < len(l.src) && isWordByte(l.src[l.pos]) {
			l.pos++
		}
		l.kind, l.text = tokenWord, l.src[l.start:l.pos]
	default:
		l.pos++
		l.kind, l.text = tokenSymbol, l.src[l.start:l.pos]
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

// skipBlanks passes white space and comments. A versioned comment is always
// code: before logging one that it did not run, the server blanks its "!".
func (l *lexer) skipBlanks() {
	for l.pos < len(l.src) {
		switch rest := l.src[l.pos:]; {
		case rest[0] <= ' ', rest[0] == ';':
			l.pos++
		case rest[0] == '#', strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' ' || rest[2] == 0x7f):
			l.skipPast("\n")
		case strings.HasPrefix(rest, "/*!"), l.session.has(ModeMariaDB) && strings.HasPrefix(rest, mariaDBComment):
			l.skipPast("!")
			l.pos += l.versionLength()
			l.versioned = true
		case strings.HasPrefix(rest, "/*"):
			l.pos += 2
			l.skipPast("*/")
		case l.versioned && strings.HasPrefix(rest, "*/"):
			l.pos += 2
			l.versioned = false
		default:
			return
		}
	}
}

func (l *lexer) skipPast(end string) {
	_, rest, _ := strings.Cut(l.src[l.pos:], end)
	l.pos = len(l.src) - len(rest)
}

// versionLength measures the version that opens a comment: five digits, or six, which in MySQL need a space after them.
func (l *lexer) versionLength() int {
	s, n := l.src[l.pos:], 0
	for n < min(len(s), 6) && isDigit(s[n]) {
		n++
	}
	switch {
	case n < 5:
		return 0
	case n == 6 && (l.session.has(ModeMariaDB) || len(s) > 6 && s[6] <= ' '):
		return 6
	}
	return 5
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unquote reads a quoted name or string. A doubled quote stands for one.
func (l *lexer) unquote(quote byte, backslashes bool) string {
	var text strings.Builder
	for l.pos++; l.pos < len(l.src); l.pos++ {
		c, more := l.src[l.pos], l.pos+1 < len(l.src)
		switch {
		case c == quote:
			l.pos++
			if !more || l.src[l.pos] != quote {
				return text.String()
			}
		case c == '\\' && backslashes && more:
			l.pos++
			c = l.src[l.pos]
			if escaped, ok := escapes[c]; ok {
				text.WriteString(escaped)
				continue
			}
		}
		text.WriteByte(c)
	}
	return text.String()
}

func (l *lexer) done() bool { return l.kind == tokenEnd }
