package envelope

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/millrace-cdc/millrace/schema"
)

// ErrMalformed is returned for a value that capture did not write with this shape.
var ErrMalformed = errors.New("the record is not an envelope of this table")

// Reader decodes envelopes. It reuses its memory, and is for one goroutine.
type Reader struct {
	before, after schema.Row
	in            []byte
	scratch       []byte
	bad           bool
}

// Read returns the row images of an envelope, nil where it has none. They are
// valid until the next call, and as long as value is.
func (r *Reader) Read(c *Codec, value []byte) (before, after schema.Row, err error) {
	if cap(r.before) < len(c.row) {
		r.before, r.after = make(schema.Row, len(c.row)), make(schema.Row, len(c.row))
	}
	r.in, r.scratch, r.bad = value, r.scratch[:0], false
	r.expect(c.valuePrefix)
	if c.Format == Avro {
		before = r.avroRow(c.row, r.before)
		after = r.avroRow(c.row, r.after)
	} else {
		r.expect([]byte(`{"before":`))
		before = r.jsonRow(c.row, r.before)
		r.expect([]byte(`,"after":`))
		after = r.jsonRow(c.row, r.after)
	}
	if r.bad || before == nil && after == nil {
		return nil, nil, ErrMalformed
	}
	return before, after, nil
}

// Origin returns the operation and commit time of the envelope that Read has just returned.
func (r *Reader) Origin(c *Codec) (op Op, commitMicros int64, err error) {
	rest := Reader{in: r.in}
	if c.Format == Avro {
		op, commitMicros = rest.avroOrigin()
	} else {
		op, commitMicros = rest.jsonOrigin()
	}
	if rest.bad {
		return 0, 0, ErrMalformed
	}
	return op, commitMicros, nil
}

// FromSnapshot reports whether the envelope that Read has just returned comes from a query, and not from the binlog.
// Such a delete is an absence: a repair found no row with the key, and the rest of the before-image is blank.
func (r *Reader) FromSnapshot(c *Codec) bool {
	if c.Format != Avro {
		return bytes.Contains(r.in, []byte(`,"snapshot":"true"`))
	}
	rest := Reader{in: r.in}
	rest.avroPass("sssn") // version to ts_ms
	return rest.avroPresent() && string(rest.avroBytes()) == "true"
}

func (r *Reader) op(text []byte) Op {
	if len(text) != 1 {
		r.fail()
		return 0
	}
	return Op(text[0])
}

// fail makes every later read return nothing, so that callers check once, at the end.
func (r *Reader) fail() { r.in, r.bad = nil, true }

func (r *Reader) skip(prefix []byte) bool {
	rest, found := bytes.CutPrefix(r.in, prefix)
	r.in = rest
	return found
}

func (r *Reader) expect(prefix []byte) {
	if !r.skip(prefix) {
		r.fail()
	}
}

func (r *Reader) decimal(f *field, b []byte) []byte {
	if f.text {
		if scale, ok := DecimalScale(b); !ok || scale != f.scale {
			r.fail()
			return nil
		}
		start := len(r.scratch)
		r.scratch = schema.AppendDecimal(r.scratch, b)
		b = r.scratch[start:]
	}
	if len(b) == 0 || len(b) > schema.MaxDecimalBytes {
		r.fail()
	}
	return b
}

// DecimalScale returns the number of digits after the point, and whether the text is one that a DECIMAL prints.
func DecimalScale(text []byte) (scale int, ok bool) {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	digits := func(b []byte) bool { return len(bytes.TrimLeft(b, "0123456789")) == 0 }
	return len(fraction), len(whole) > 0 && len(whole)+len(fraction) <= schema.MaxDigits && digits(whole) && digits(fraction)
}

func (r *Reader) timestamp(text []byte) int64 {
	micros, ok := parseTimestamp(text)
	if !ok {
		r.fail()
	}
	return micros
}

// geometry is the inverse of splitGeometry.
func (r *Reader) geometry(srid int64, wkb []byte) []byte {
	if len(wkb) == 0 {
		return nil
	}
	start := len(r.scratch)
	r.scratch = append(binary.LittleEndian.AppendUint32(r.scratch, uint32(srid)), wkb...)
	return r.scratch[start:]
}

// IsNew reports, without decoding it, whether an envelope has no before-image.
func (c *Codec) IsNew(value []byte) bool {
	rest := value[min(len(c.valuePrefix), len(value)):]
	if c.Format == Avro {
		return len(rest) > 0 && rest[0] == avroNull
	}
	return bytes.HasPrefix(rest, []byte(`{"before":null`))
}

// IsTruncate reports, without decoding it, whether an envelope has neither image.
func (c *Codec) IsTruncate(value []byte) bool {
	rest, ours := bytes.CutPrefix(value, c.valuePrefix)
	if c.Format == Avro {
		return ours && bytes.HasPrefix(rest, []byte{avroNull, avroNull})
	}
	return ours && bytes.HasPrefix(rest, []byte(`{"before":null,"after":null`))
}
