package form

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"regexp"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// seed differs from run to run, so no two rows can be made to hash alike.
var seed = maphash.MakeSeed()

// Form says how one table's rows are compared. It is safe for concurrent use once its columns are added.
type Form struct {
	// Shape has the columns that are compared, in the types that the target holds them in.
	Shape schema.Table
	// Postgres is set if that is the target.
	Postgres bool
	columns  []column
}

type column struct {
	// index is the place in a published row.
	index  int
	kind   schema.Kind
	key    bool
	labels bool
	Conversion
}

// Add adds the column with an index in the published shape.
func (f *Form) Add(published *schema.Table, index int, c Conversion) {
	if f.Shape.Key == nil {
		f.Shape.Key = slices.Clone(published.Key)
	}
	if part := slices.Index(published.KeyColumns(), index); part >= 0 {
		f.Shape.Key[part].Column = len(f.columns)
	}
	f.Shape.Columns = append(f.Shape.Columns, c.To)
	f.columns = append(f.columns, column{index, c.To.Kind(), published.InKey(index), c.To.Labels != nil, c})
}

// Origin is where a row was read.
type Origin uint8

// The origins. The rows of Source and Topic have the published columns, and those of Target the form's.
const (
	Source Origin = iota
	Topic
	Target
)

// Digest is one row in its form. It reuses its memory, and is for one goroutine.
type Digest struct {
	// Key identifies the row, and can be given to Form.Key. Without a key, it is a hash of the whole row.
	Key []byte
	// Sum is a hash of the whole row.
	Sum uint64

	encoded []byte
	ends    []int
	json    document
}

// KeySum returns a hash of Key.
func (d *Digest) KeySum() uint64 { return maphash.Bytes(seed, d.Key) }

// Columns returns a hash of each column.
func (d *Digest) Columns() []uint32 {
	sums := make([]uint32, len(d.ends)-1)
	for i := range sums {
		sums[i] = uint32(maphash.Bytes(seed, d.column(i)))
	}
	return sums
}

func (d *Digest) column(i int) []byte { return d.encoded[d.ends[i]:d.ends[i+1]] }

// What an encoded value begins with.
const (
	isNull byte = iota
	isInt
	isBytes
	isUnreadable
)

// signBit is flipped, so that keys sort as their numbers do.
const signBit = 1 << 63

// Digest puts a row into d.
func (f *Form) Digest(d *Digest, row schema.Row, origin Origin) {
	out := d.encoded[:0]
	d.ends, d.Key = append(d.ends[:0], 0), d.Key[:0]
	for i := range f.columns {
		c := &f.columns[i]
		var v schema.Value
		if origin == Target {
			v = row[i]
		} else if v = row[c.index]; c.convert != nil && !v.Null {
			v = c.convert(v)
		}
		switch {
		case v.Null, c.kind == schema.KindGeometry && len(v.Bytes) == 0 && !f.Postgres: // MySQL takes no empty one
			out = append(out, isNull)
		case v.Int == unreadable.Int && len(v.Bytes) > 0:
			out = append(out, isUnreadable)
		case c.kind == schema.KindJSON:
			d.json.replaceNULs = f.Postgres && origin != Target
			out = binary.LittleEndian.AppendUint64(append(out, isInt), d.json.hash(v.Bytes))
		case c.kind == schema.KindText:
			out = appendBytes(out, f.text(c, v.Bytes, origin))
		case c.kind == schema.KindDecimal || c.kind == schema.KindBits || c.kind >= schema.KindBytes:
			out = appendBytes(out, v.Bytes)
		default:
			out = binary.BigEndian.AppendUint64(append(out, isInt), uint64(v.Int)^signBit)
		}
		d.ends = append(d.ends, len(out))
	}
	d.encoded, d.Sum = out, maphash.Bytes(seed, out)
	for _, part := range f.Shape.Key {
		d.Key = append(d.Key, d.column(part.Column)...)
	}
	if f.Shape.Keyless() {
		d.Key = binary.LittleEndian.AppendUint64(d.Key, d.Sum)
	}
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, isBytes), uint32(len(b))), b...)
}

var (
	mark = []byte("\uFDD1")
	// sourceBytes follow, in a key, a character that does not convert exactly.
	sourceBytes = regexp.MustCompile("\uFDD1[0-9a-f]+\uFDD1")
	emptyMember = regexp.MustCompile("^\uFDD1,|\uFDD1")
)

// text returns what the target should hold. The marks that keep keys apart are left out, since MySQL does not
// print them. Rows whose keys then coincide are compared together, by their number and the sum of their hashes.
func (f *Form) text(c *column, text []byte, origin Origin) []byte {
	if c.padded {
		text = bytes.TrimRight(text, " ")
	}
	if c.key && origin != Source && bytes.Contains(text, mark) {
		if text = sourceBytes.ReplaceAll(text, nil); c.labels {
			text = emptyMember.ReplaceAll(text, nil)
		}
	}
	if !f.Postgres || origin == Target {
		return text
	}
	if c.key && bytes.Contains(text, []byte("\uFDD0")) {
		text = bytes.ReplaceAll(text, []byte("\uFDD0"), []byte("\uFDD0\uFDD0"))
	}
	switch {
	case bytes.IndexByte(text, 0) < 0:
		return text
	case c.key:
		return bytes.ReplaceAll(text, []byte{0}, []byte("\uFFFD\uFDD0"))
	}
	return bytes.ReplaceAll(text, []byte{0}, []byte("\uFFFD"))
}

// Key returns the values of a Digest's key, in the order of the key. It is empty if the table has none.
func (f *Form) Key(key string) (values schema.Row) {
	for range f.Shape.Key {
		v, tag := unreadable, key[0]
		switch key = key[1:]; tag {
		case isInt:
			v, key = schema.Value{Int: int64(binary.BigEndian.Uint64([]byte(key[:8])) ^ signBit)}, key[8:]
		case isBytes:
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
	case c.Changed || v.Int == unreadable.Int && len(v.Bytes) > 0:
		return false
	case c.kind == schema.KindText:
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
