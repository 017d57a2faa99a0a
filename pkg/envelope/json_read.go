package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// The JSON reader knows the writer's layout: it compares labels and does not search for them.

var jsonNull = []byte("null")

func (r *Reader) jsonRow(fields []field, row schema.Row) schema.Row {
	if r.skip(jsonNull) {
		return nil
	}
	row = row[:len(fields)]
	for i := range fields {
		f, v := &fields[i], &row[i]
		r.expect(f.label)
		*v = schema.Value{Null: f.optional && r.skip(jsonNull)}
		if v.Null {
			continue
		}
		switch f.kind {
		case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindDate, schema.KindTime, schema.KindDateTime:
			if v.Int = r.jsonInt(); f.millis() {
				v.Int *= 1000
			}
		case schema.KindText, schema.KindJSON:
			v.Bytes = r.jsonString()
		case schema.KindBytes, schema.KindBits:
			v.Bytes = r.jsonBytes()
		case schema.KindDecimal:
			if f.text {
				v.Bytes = r.decimal(f, r.jsonString())
			} else {
				v.Bytes = r.decimal(f, r.jsonBytes())
			}
		case schema.KindTimestamp:
			v.Int = r.timestamp(r.jsonString())
		case schema.KindFloat32:
			v.Int = int64(math.Float32bits(float32(r.jsonFloat(32))))
		case schema.KindFloat64:
			v.Int = int64(math.Float64bits(r.jsonFloat(64)))
		case schema.KindBool:
			if r.skip([]byte("true")) {
				v.Int = 1
			} else {
				r.expect([]byte("false"))
			}
		case schema.KindGeometry:
			v.Bytes = r.jsonGeometry(f.point)
		case schema.KindVector:
			v.Bytes = r.jsonVector()
		}
	}
	r.expect([]byte("}"))
	return row
}

// jsonToken returns everything up to the end of the current scalar.
func (r *Reader) jsonToken() []byte {
	end := 0
	for end < len(r.in) && r.in[end] != ',' && r.in[end] != '}' && r.in[end] != ']' {
		end++
	}
	return r.take(int64(end))
}

func (r *Reader) jsonInt() int64 {
	n, err := strconv.ParseInt(string(r.jsonToken()), 10, 64)
	if err != nil {
		r.fail()
	}
	return n
}

func (r *Reader) jsonFloat(size int) float64 {
	f, err := strconv.ParseFloat(string(bytes.Trim(r.jsonToken(), `"`)), size)
	if err != nil {
		r.fail()
	}
	return f
}

var jsonUnescapes = [256]byte{'"': '"', '\\': '\\', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (r *Reader) jsonString() []byte {
	r.expect([]byte(`"`))
	if end := bytes.IndexByte(r.in, '"'); end >= 0 && bytes.IndexByte(r.in[:end], '\\') < 0 {
		return r.take(int64(end) + 1)[:end]
	}
	start, in := len(r.scratch), r.in
	for i := 0; i < len(in); i++ {
		switch c := in[i]; {
		case c == '"':
			r.in = in[i+1:]
			return r.scratch[start:]
		case c != '\\':
			r.scratch = append(r.scratch, c)
		case i+1 < len(in) && jsonUnescapes[in[i+1]] != 0:
			i++
			r.scratch = append(r.scratch, jsonUnescapes[in[i]])
		default: // the writer uses \u for control characters only
			var err error
			if len(in) < i+6 || string(in[i:i+4]) != `\u00` {
				r.fail()
				return nil
			}
			if r.scratch, err = hex.AppendDecode(r.scratch, in[i+4:i+6]); err != nil {
				r.fail()
				return nil
			}
			i += 5
		}
	}
	r.fail()
	return nil
}

func (r *Reader) jsonBytes() []byte {
	text := r.jsonString()
	start := len(r.scratch)
	var err error
	if r.scratch, err = base64.StdEncoding.AppendDecode(r.scratch, text); err != nil {
		r.fail()
	}
	return r.scratch[start:]
}

func (r *Reader) jsonGeometry(point bool) []byte {
	r.expect([]byte("{"))
	if point {
		for range 2 {
			r.jsonToken()
			r.expect([]byte(","))
		}
	}
	r.expect([]byte(`"wkb":`))
	wkb := r.jsonBytes()
	r.expect([]byte(`,"srid":`))
	var srid int64
	if !r.skip(jsonNull) {
		srid = r.jsonInt()
	}
	if !point {
		r.expect([]byte(noExtensions))
	}
	r.expect([]byte("}"))
	return r.geometry(srid, wkb)
}

func (r *Reader) jsonVector() []byte {
	r.expect([]byte("["))
	start := len(r.scratch)
	for !r.bad && !r.skip([]byte("]")) {
		r.scratch = binary.LittleEndian.AppendUint32(r.scratch, math.Float32bits(float32(r.jsonFloat(32))))
		r.skip([]byte(","))
	}
	return r.scratch[start:]
}

// jsonOrigin reads what follows the images. No string can hold a label, because its quotes would be escaped.
func (r *Reader) jsonOrigin() (op Op, commitMicros int64) {
	_, r.in, _ = bytes.Cut(r.in, []byte(`,"ts_us":`))
	commitMicros = r.jsonInt()
	r.take(int64(bytes.LastIndex(r.in, []byte(`,"op":`))))
	r.expect([]byte(`,"op":`))
	return r.op(r.jsonString()), commitMicros
}
