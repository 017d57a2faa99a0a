package form

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"strings"
)

// document hashes JSON by its meaning: spaces, the order of members, escapes and the spelling of numbers do not count.
type document struct {
	rest, digits []byte
	// replaceNULs is set where the target cannot hold one.
	replaceNULs bool
}

// maxDepth is far beyond MySQL's limit. What lies deeper is hashed as text.
const maxDepth = 1000

func (d *document) hash(text []byte) uint64 {
	d.rest = text
	return mix(d.value(0), maphash.Bytes(seed, bytes.TrimSpace(d.rest)))
}

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// next passes over spaces and separators, and returns the byte after them, or 0 at the end.
func (d *document) next() byte {
	for ; len(d.rest) > 0; d.rest = d.rest[1:] {
		if c := d.rest[0]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
	return 0
}

func (d *document) value(depth int) uint64 {
	switch opening := d.next(); {
	case opening == 0:
		return 0
	case opening == '"':
		return mix('"', d.text())
	case opening != '{' && opening != '[' || depth > maxDepth:
		return d.word()
	default:
		sum := uint64(opening)
		for d.rest = d.rest[1:]; d.next() != 0; {
			if d.rest[0] == '}' || d.rest[0] == ']' {
				d.rest = d.rest[1:]
				break
			}
			if first := d.value(depth + 1); opening == '[' {
				sum = mix(sum, first)
			} else {
				sum += mix(first, d.value(depth+1)) // a sum has no order
			}
		}
		return mix(uint64(opening), sum)
	}
}

func (d *document) text() uint64 {
	end, escaped := 1, false
	for ; end < len(d.rest) && d.rest[end] != '"'; end++ {
		if d.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := d.rest[:min(end+1, len(d.rest))]
	if d.rest = d.rest[len(quoted):]; escaped {
		var plain string
		if json.Unmarshal(quoted, &plain) == nil {
			if d.replaceNULs {
				plain = strings.ReplaceAll(plain, "\x00", "\uFFFD")
			}
			return maphash.String(seed, `"`+plain+`"`)
		}
	}
	return maphash.Bytes(seed, quoted)
}

// word hashes true, false, null or a number. A number counts by its significant digits and their power of ten.
func (d *document) word() uint64 {
	end := 1
	for end < len(d.rest) && d.rest[end] > ' ' && d.rest[end] != ',' && d.rest[end] != ']' && d.rest[end] != '}' {
		end++
	}
	word := d.rest[:end]
	d.rest = d.rest[end:]
	mantissa, negative := bytes.CutPrefix(word, []byte("-"))
	if len(mantissa) == 0 || mantissa[0]-'0' > 9 {
		return maphash.Bytes(seed, word)
	}
	var power int64
	if at := bytes.IndexAny(mantissa, "eE"); at >= 0 {
		power, _ = integer(bytes.TrimPrefix(mantissa[at+1:], []byte("+")))
		mantissa = mantissa[:at]
	}
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	d.digits = append(append(d.digits[:0], whole...), fraction...)
	significant := bytes.TrimRight(d.digits, "0")
	if len(significant) == 0 {
		return '0'
	}
	powerAndSign := uint64(power+int64(len(whole)-len(significant))) << 1
	if negative {
		powerAndSign |= 1
	}
	return mix(powerAndSign, maphash.Bytes(seed, bytes.TrimLeft(significant, "0")))
}
