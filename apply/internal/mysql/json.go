package mysql

import (
	"bytes"
	"encoding/json"
	"iter"
	"math"
	"strconv"
)

// appendJSON appends a document as SQL. MySQL's JSON parser reads every number with a point as a DOUBLE, and long
// ones a little off. A document with a number that this would change is built from SQL's own literals instead.
func appendJSON(dst, doc []byte) []byte {
	for token := range tokens(doc) {
		if isNumber(token) && !survivesParsing(token) && json.Valid(doc) {
			return append(appendBuilt(append(dst, "CAST("...), doc), " AS JSON)"...)
		}
	}
	return appendString(dst, doc)
}

// tokens yields strings, numbers and words whole, and every other byte alone.
func tokens(doc []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start, end := 0, 1; start < len(doc); start, end = end, end+1 {
			if doc[start] == '"' {
				for ; end < len(doc) && doc[end] != '"'; end++ {
					if doc[end] == '\\' {
						end++
					}
				}
				end = min(end+1, len(doc))
			}
			for inWord(doc[start]) && end < len(doc) && inWord(doc[end]) {
				end++
			}
			if !yield(doc[start:end]) {
				return
			}
		}
	}
}

func inWord(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c == 'E' || c == '-' || c == '+' || c == '.'
}

func isNumber(token []byte) bool { return token[0] == '-' || token[0] >= '0' && token[0] <= '9' }

// survivesParsing holds for integers of 64 bits, and for short fractions as MySQL prints a DOUBLE.
func survivesParsing(number []byte) bool {
	const integerDigits, doubleDigits = 18, 15
	switch point := bytes.IndexByte(number, '.'); {
	case bytes.ContainsAny(number, "eE"):
		return false
	case point < 0:
		return len(number) <= integerDigits
	default:
		return len(number)-1 <= doubleDigits && (number[len(number)-1] != '0' || point == len(number)-2)
	}
}

func appendBuilt(dst, doc []byte) []byte {
	for token := range tokens(doc) {
		switch token[0] {
		case '{':
			dst = append(dst, "JSON_OBJECT("...)
		case '[':
			dst = append(dst, "JSON_ARRAY("...)
		case '}', ']':
			dst = append(dst, ')')
		case ':':
			dst = append(dst, ',')
		case '"':
			var value string
			_ = json.Unmarshal(token, &value) // the document is valid
			dst = appendString(dst, []byte(value))
		default:
			if dst = append(dst, token...); isNumber(token) && printedDouble(token) {
				dst = append(dst, "e0"...)
			}
		}
	}
	return dst
}

// printedDouble reports whether MySQL prints some DOUBLE as this fraction. If not, it was a DECIMAL.
func printedDouble(number []byte) bool {
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil || bytes.ContainsAny(number, "eE") || f != 0 && math.Abs(f) < 1e-15 {
		return false
	}
	printed := strconv.FormatFloat(f, 'f', -1, 64)
	if f == math.Trunc(f) {
		return math.Abs(f) < 1e15 && printed+".0" == string(number)
	}
	return printed == string(number)
}
