package envelope

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// AppendJSON appends an envelope's payload as one line of plain JSON, whatever the format.
func (c *Codec) AppendJSON(dst, value []byte) ([]byte, error) {
	r := Reader{in: value}
	r.expect(c.valuePrefix)
	if c.Format != Avro {
		payload := bytes.TrimSuffix(r.in, []byte(c.suffix))
		if !json.Valid(payload) {
			return dst, ErrMalformed
		}
		return append(dst, payload...), nil
	}
	line := r.avroToJSON(dst, c.valueSchema())
	if r.bad || len(r.in) > 0 {
		return dst, ErrMalformed
	}
	return line, nil
}

func (r *Reader) avroToJSON(dst []byte, c *connectSchema) []byte {
	if c.Optional && !r.avroPresent() {
		return append(dst, jsonNull...)
	}
	switch c.Type {
	case "struct":
		for i := range c.Fields {
			dst = r.avroToJSON(appendLabel(dst, c.Fields[i].Field, i == 0), &c.Fields[i])
		}
		return append(dst, '}')
	case "array": // the writer makes one block
		dst = append(dst, '[')
		for count := r.avroLong(); count > 0 && !r.bad; count-- {
			if dst = r.avroToJSON(dst, c.Items); count > 1 {
				dst = append(dst, ',')
			} else {
				r.expect([]byte{0})
			}
		}
		return append(dst, ']')
	case "string":
		return schema.AppendJSONString(dst, r.avroBytes())
	case "bytes":
		return appendBase64(dst, r.avroBytes())
	case "boolean":
		return strconv.AppendBool(dst, r.avroFixed(1) != 0)
	case "float":
		return appendJSONFloat(dst, float64(math.Float32frombits(uint32(r.avroFixed(4)))), 32)
	case "double":
		return appendJSONFloat(dst, math.Float64frombits(uint64(r.avroFixed(8))), 64)
	}
	return strconv.AppendInt(dst, r.avroLong(), 10)
}
