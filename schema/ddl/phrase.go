package ddl

import (
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// is reports whether the token is one of these keywords or symbols.
func (l *lexer) is(words ...string) bool {
	if l.kind != tokenWord && l.kind != tokenSymbol {
		return false
	}
	for _, word := range words {
		// Equal lengths keep letters such as the Kelvin sign from folding into ASCII.
		if len(word) == len(l.text) && strings.EqualFold(word, l.text) {
			return true
		}
	}
	return false
}

// take passes one of the phrases, if the text goes on with it.
func (l *lexer) take(phrases ...string) bool {
	for _, phrase := range phrases {
		ahead := *l
		for phrase != "" {
			word, rest, _ := strings.Cut(phrase, " ")
			if !ahead.is(word) {
				break
			}
			ahead.next()
			phrase = rest
		}
		if phrase == "" {
			*l = ahead
			return true
		}
	}
	return false
}

// at is take without moving.
func (l *lexer) at(phrases ...string) bool {
	ahead := *l
	return ahead.take(phrases...)
}

// seek passes everything up to and including the first of the phrases, also inside parentheses.
func (l *lexer) seek(phrases ...string) bool {
	for ; !l.done(); l.next() {
		if l.take(phrases...) {
			return true
		}
	}
	return false
}

// name takes an identifier.
func (l *lexer) name() (string, bool) {
	if l.kind != tokenWord && l.kind != tokenName || l.text == "" {
		return "", false
	}
	// A name outlives its statement, and must not keep a huge one in memory.
	name := strings.Clone(l.text)
	l.next()
	return name, true
}

// table takes a table's name, with or without its database.
func (l *lexer) table() (schema.Name, bool) {
	l.take(".") // before MySQL 8, .t means t
	first, ok := l.name()
	if !ok || !l.take(".") {
		return schema.Name{DB: l.session.DB, Table: first}, ok
	}
	second, ok := l.name()
	return schema.Name{DB: first, Table: second}, ok
}

// setting takes the value of an option such as ENGINE, in lower case.
func (l *lexer) setting() string {
	l.take("=")
	value := strings.ToLower(l.text)
	l.next()
	return value
}

// skip passes a token, or a whole group in parentheses. After a dot even a
// reserved word is a name, so that is passed too.
func (l *lexer) skip() {
	if l.take(".") {
		l.name()
		return
	}
	for depth := 0; !l.done(); {
		if l.is("(") {
			depth++
		} else if l.is(")") {
			depth--
		}
		l.next()
		if depth <= 0 {
			return
		}
	}
}

// until cuts off the tokens before the next place, outside parentheses, where
// stop holds. It always cuts off at least one.
func (l *lexer) until(stop func(*lexer) bool) lexer {
	part := *l
	for l.skip(); !l.done() && !stop(l); {
		l.skip()
	}
	part.src = l.src[:l.start]
	return part
}
