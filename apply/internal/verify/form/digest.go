package form

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"regexp"

	"github.com/millrace-cdc/millrace/schema"
)

// seed differs from run to run, so no two rows can be made to hash alike.
var seed = maphash.MakeSeed()

// Digest is one row in its form. It reuses its memory, and is for one goroutine.
type Digest struct {
	// Key identifies the row, and can be given to Form.Key. Without a key, it is a hash of the whole row.
	Key []byte
	// Sum is a hash of the whole row.
	Sum uint64

	// encoded holds the columns, of which the i-th is encoded[ends[i]:ends[i+1]].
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
	tagNull byte = iota
	tagInt
	tagBytes
	tagUnreadable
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
			out = append(out, tagNull)
		case isUnreadable(v):
			out = append(out, tagUnreadable)
		case c.kind == schema.KindJSON:
			d.json.replaceNULs = f.Postgres && origin != Target
			out = binary.LittleEndian.AppendUint64(append(out, tagInt), d.json.hash(v.Bytes))
		case c.kind == schema.KindText:
			out = appendBytes(out, f.text(c, v.Bytes, origin))
		case c.kind == schema.KindDecimal || c.kind == schema.KindBits || c.kind >= schema.KindBytes:
			out = appendBytes(out, v.Bytes)
		default:
			out = binary.BigEndian.AppendUint64(append(out, tagInt), uint64(v.Int)^signBit)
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
	return append(binary.BigEndian.AppendUint32(append(dst, tagBytes), uint32(len(b))), b...)
}

var (
	// mark is what capture adds to a key that would otherwise coincide with another: see docs/types.md.
	mark = []byte("\uFDD1")
	// sourceBytes follow, in a key, a character that does not convert exactly.
	sourceBytes = regexp.MustCompile("\uFDD1[0-9a-f]+\uFDD1")
	// emptyMember is the mark of an empty label of an ENUM or SET.
	emptyMember = regexp.MustCompile("^\uFDD1,|\uFDD1")
)

// text returns what the target should hold. The marks that keep keys apart are left out, since MySQL does not
// print them. Rows whose keys then coincide are compared together, by their number and the sum of their hashes.
func (f *Form) text(c *column, text []byte, origin Origin) []byte {
	if c.padded {
		text = bytes.TrimRight(text, " ")
	}
	if c.key && origin != Source && bytes.Contains(text, mark) {
		text = sourceBytes.ReplaceAll(text, nil)
		if c.To.Labels != nil {
			text = emptyMember.ReplaceAll(text, nil)
		}
	}
	if !f.Postgres || origin == Target {
		return text
	}
	// PostgreSQL cannot hold NUL. In a key, U+FDD0 tells its replacement from a real U+FFFD, and is itself doubled.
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
