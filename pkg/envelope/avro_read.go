package envelope

import (
	"encoding/binary"

	"github.com/millrace-cdc/millrace/schema"
)

func (r *Reader) avroLong() int64 {
	n, size := binary.Varint(r.in)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.in = r.in[size:]
	return n
}

func (r *Reader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.in)) {
		r.fail()
		return nil
	}
	b := r.in[:size]
	r.in = r.in[size:]
	return b
}

func (r *Reader) avroBytes() []byte { return r.take(r.avroLong()) }

// avroFixed reads a little-endian number of up to eight bytes.
func (r *Reader) avroFixed(size int64) int64 {
	var b [8]byte
	copy(b[:], r.take(size))
	return int64(binary.LittleEndian.Uint64(b[:]))
}

func (r *Reader) avroPresent() bool {
	if len(r.in) == 0 || r.in[0]&^avroPresent != 0 {
		r.fail()
		return false
	}
	present := r.in[0] == avroPresent
	r.in = r.in[1:]
	return present
}

func (r *Reader) avroRow(fields []field, row schema.Row) schema.Row {
	if !r.avroPresent() {
		return nil
	}
	row = row[:len(fields)]
	for i := range fields {
		f, v := &fields[i], &row[i]
		*v = schema.Value{Null: f.optional && !r.avroPresent()}
		if v.Null {
			if !f.nullable {
				r.fail()
			}
			continue
		}
		switch f.kind {
		case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindDate, schema.KindTime, schema.KindDateTime:
			if v.Int = r.avroLong(); f.millis() {
				v.Int *= 1000
			}
		case schema.KindText, schema.KindJSON, schema.KindBytes, schema.KindBits:
			v.Bytes = r.avroBytes()
		case schema.KindDecimal:
			v.Bytes = r.decimal(f, r.avroBytes())
		case schema.KindTimestamp:
			v.Int = r.timestamp(r.avroBytes())
		case schema.KindFloat32:
			v.Int = r.avroFixed(4)
		case schema.KindFloat64:
			v.Int = r.avroFixed(8)
		case schema.KindBool:
			v.Int = r.avroFixed(1)
		case schema.KindGeometry:
			v.Bytes = r.avroGeometry(f.point)
		case schema.KindVector:
			if count := r.avroLong(); count != 0 {
				v.Bytes = r.take(count * 4)
				r.expect([]byte{0})
			}
		}
	}
	return row
}

func (r *Reader) avroGeometry(point bool) []byte {
	if point {
		r.take(16)
		r.expect([]byte{avroPresent})
	}
	wkb := r.avroBytes()
	var srid int64
	if r.avroPresent() {
		srid = r.avroLong()
	}
	if !point {
		r.expect([]byte{avroNull})
	}
	return r.geometry(srid, wkb)
}

// avroPass skips fields. Each letter of the layout is a string or a number, optional in upper case.
func (r *Reader) avroPass(layout string) {
	for _, letter := range []byte(layout) {
		if letter < 'a' && !r.avroPresent() {
			continue
		}
		if n := r.avroLong(); letter == 's' || letter == 'S' {
			r.take(n)
		}
	}
}

// avroOrigin reads what follows the images.
func (r *Reader) avroOrigin() (op Op, commitMicros int64) {
	r.avroPass("sssnSsS") // version to sequence
	r.expect([]byte{avroPresent})
	commitMicros = r.avroLong()
	r.avroPass("NSnSsnnNS") // ts_ns to query
	if r.avroPresent() {
		r.avroPass("snn") // transaction
	}
	return r.op(r.avroBytes()), commitMicros
}
