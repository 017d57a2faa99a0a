package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace-cdc/millrace/schema"
)

// jsonParser reads payloads.
type jsonParser struct {
	*parser
	in      bytes.Buffer // which the decoder reads in place, so tokens stay valid
	decoder jsontext.Decoder
}

var lenient = jsontext.AllowDuplicateNames(true) // looking for them is slow

func (p *jsonParser) parse(t *tree, payload []byte) {
	p.reset(t)
	p.in = *bytes.NewBuffer(payload)
	p.decoder.Reset(&p.in, lenient)
	p.value(t.root)
}

func (p *jsonParser) expect(kind jsontext.Kind) {
	if token, err := p.decoder.ReadToken(); err != nil || token.Kind() != kind {
		p.bad = true
	}
}

// scalar returns the next value's text. For a string that is its content.
func (p *jsonParser) scalar() (text []byte, kind jsontext.Kind) {
	value, err := p.decoder.ReadValue()
	if err != nil {
		p.bad = true
		return nil, 0
	}
	switch kind = value.Kind(); {
	case kind != '"':
		return value, kind
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], kind
	}
	start := len(p.scratch)
	p.scratch, err = jsontext.AppendUnquote(p.scratch, value)
	p.bad = p.bad || err != nil
	return p.scratch[start:], kind
}

func (p *jsonParser) value(n *node) {
	v := &p.slots[n.slot]
	switch *v = (schema.Value{}); {
	case p.decoder.PeekKind() == 'n':
		p.expect('n')
		v.Null, p.bad = true, p.bad || !n.optional
	case n.wire == wireStruct:
		p.object(n)
	case n.wire == wireTextMap:
		p.scalar()
	case n.wire == wireFloats:
		v.Bytes = p.floats()
	default:
		if text, kind := p.scalar(); !p.convert(n, v, text, kind) {
			p.bad = true
		}
	}
}

func (p *jsonParser) convert(n *node, v *schema.Value, text []byte, kind jsontext.Kind) (ok bool) {
	var err error
	switch n.wire {
	case wireString:
		v.Bytes = text
		return kind == '"'
	case wireBool:
		if kind == 't' {
			v.Int = 1
		}
		return kind == 't' || kind == 'f'
	case wireFloat32, wireFloat64:
		v.Int, err = floatBits(text, n.wire)
	case wireBytes:
		start := len(p.scratch)
		if ok = kind == '"'; ok {
			p.scratch, err = base64.StdEncoding.AppendDecode(p.scratch, text)
		} else if n.name == decimalName { // decimal.format=NUMERIC
			p.scratch, ok = appendUnscaled(p.scratch, text, n.parameters["scale"])
		}
		v.Bytes = p.scratch[start:]
		return ok && err == nil
	default:
		v.Int, err = strconv.ParseInt(string(text), 10, 64)
		p.integer(n.wire, v.Int)
	}
	return err == nil
}

// floatBits also takes NaN and Infinity, which arrive as strings.
func floatBits(text []byte, w wire) (int64, error) {
	if w == wireFloat32 {
		f, err := strconv.ParseFloat(string(text), 32)
		return int64(math.Float32bits(float32(f))), err
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return int64(math.Float64bits(f)), err
}

// object takes members in any order, and is fastest in the schema's.
func (p *jsonParser) object(n *node) {
	p.expect('{')
	for i := 0; !p.bad && p.decoder.PeekKind() != '}'; i++ {
		name, _ := p.scalar()
		at := i
		if i >= len(n.fields) || n.fields[i].field != string(name) {
			at = slices.IndexFunc(n.fields, func(f *node) bool { return f.field == string(name) })
		}
		if at < 0 || i >= len(n.fields) {
			p.bad = true
			return
		}
		p.value(n.fields[at])
	}
	p.expect('}')
	for _, f := range n.fields {
		p.bad = p.bad || !f.optional && p.slots[f.slot].Null
	}
}

func (p *jsonParser) floats() []byte {
	p.expect('[')
	start := len(p.scratch)
	for !p.bad && p.decoder.PeekKind() != ']' {
		end := len(p.scratch)
		text, _ := p.scalar()
		bits, err := floatBits(text, wireFloat32)
		p.scratch, p.bad = binary.LittleEndian.AppendUint32(p.scratch[:end], uint32(bits)), p.bad || err != nil
	}
	p.expect(']')
	return p.scratch[start:]
}
