package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// canonicalJSON gives one text for documents that jsonb calls equal: the servers differ in how they print numbers and
// escapes. No number passes through a float.
func canonicalJSON(value []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var doc any
	if err := decoder.Decode(&doc); err != nil {
		return nil, fmt.Errorf("parse JSON: %w", err)
	}
	return json.Marshal(canonical(doc))
}

func canonical(node any) any {
	switch node := node.(type) {
	case string:
		return withoutNUL(node)
	case json.Number:
		return canonicalNumber(string(node))
	case []any:
		for i, element := range node {
			node[i] = canonical(element)
		}
		return node
	case map[string]any:
		object := make(map[string]any, len(node))
		for name, member := range node {
			object[withoutNUL(name)] = canonical(member)
		}
		return object
	default:
		return node
	}
}

func withoutNUL(s string) string {
	return strings.ReplaceAll(s, "\x00", "\uFFFD")
}

// canonicalNumber writes a valid JSON number as its significant digits and a power of ten.
func canonicalNumber(number string) json.Number {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, _ := strconv.Atoi(power) // Zero where there is none.
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "-0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponent += len(digits) - len(significant) - len(fraction)
	if number[0] == '-' {
		significant = "-" + significant
	}
	if exponent == 0 {
		return json.Number(significant)
	}
	return json.Number(significant + "e" + strconv.Itoa(exponent))
}
