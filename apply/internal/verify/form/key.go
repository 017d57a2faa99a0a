package form

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// Key returns the values of a Digest's key, in the order of the key. It is empty if the table has none.
func (f *Form) Key(key string) (values schema.Row) {
	for range f.Shape.Key {
		v, tag := unreadable, key[0]
		switch key = key[1:]; tag {
		case tagInt:
			v, key = schema.Value{Int: int64(binary.BigEndian.Uint64([]byte(key[:8])) ^ signBit)}, key[8:]
		case tagBytes:
			end := 4 + binary.BigEndian.Uint32([]byte(key[:4]))
			v, key = schema.Value{Bytes: []byte(key[4:end])}, key[end:]
		}
		values = append(values, v)
	}
	return values
}

// KeyText spells a Digest's key for a person.
func (f *Form) KeyText(key string) string {
	row := make(schema.Row, len(f.columns))
	for part, v := range f.Key(key) {
		row[f.Shape.Key[part].Column] = v
	}
	return f.Shape.KeyText(row)
}

// Plain reports whether a value of a part of the key is the same in the source, the topic and the target, and stands in for no other.
func (f *Form) Plain(part int, v schema.Value) bool {
	c := &f.columns[f.Shape.Key[part].Column]
	switch {
	case c.changed || isUnreadable(v):
		return false
	case c.kind == schema.KindText:
		// In a legacy character set, ? may stand for a character that has no code point, and \ for another sign.
		ascii := !slices.ContainsFunc(v.Bytes, func(b byte) bool { return b > '~' || b == '?' || b == '\\' })
		return !slices.Contains(c.To.Labels, "") && (ascii || Exact(c.To.Charset) && !bytes.ContainsAny(v.Bytes, "\uFFFD\uFDD0\uFDD1"))
	case c.kind == schema.KindDate:
		return v.Int >= civilDays(1, 1, 1) && v.Int < firstStandIn
	case c.kind == schema.KindDateTime:
		return v.Int >= civilDays(1, 1, 1)*schema.Day && v.Int < firstStandIn*schema.Day
	}
	return c.kind != schema.KindTimestamp || v.Int > 0 && v.Int < firstStandIn*schema.Day
}

// Exact reports whether each character of a character set has a code point of its own. A published column that a rule computes has no set.
func Exact(charset string) bool {
	return slices.Contains([]string{"", "utf8mb4", "utf8mb3", "utf8", "latin1", "ucs2", "utf16", "utf16le", "utf32"}, charset)
}
