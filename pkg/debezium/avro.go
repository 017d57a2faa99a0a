package debezium

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace-cdc/millrace/schema"
)

// avroSchema is a type in any of Avro's three spellings. An Avro library would
// refuse the names and defaults that some converters register.
type avroSchema struct {
	union []avroSchema

	Type       string            `json:"type"`
	Name       string            `json:"name"`
	Namespace  string            `json:"namespace"`
	Items      *avroSchema       `json:"items"`
	Values     *avroSchema       `json:"values"`
	Fields     []avroField       `json:"fields"`
	Logical    string            `json:"logicalType"`
	Precision  json.Number       `json:"precision"`
	Scale      json.Number       `json:"scale"`
	Narrow     string            `json:"connect.type"`
	Connect    string            `json:"connect.name"`
	Parameters map[string]string `json:"connect.parameters"`
}

type avroField struct {
	Name    string          `json:"name"`
	Type    avroSchema      `json:"type"`
	Default json.RawMessage `json:"default"`
}

func (a *avroSchema) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"':
		return json.Unmarshal(text, &a.Type)
	case '[':
		return json.Unmarshal(text, &a.union)
	}
	type object avroSchema
	return json.Unmarshal(text, (*object)(a))
}

// avroLogicalNames serves where a converter leaves out Connect's properties.
var avroLogicalNames = map[string]string{
	"decimal": decimalName, "date": connectNames + "Date", "time-millis": connectNames + "Time", "timestamp-millis": connectNames + "Timestamp",
	"time-micros": timeNames + "MicroTime", "timestamp-micros": timeNames + "MicroTimestamp",
}

func parseAvroSchema(text string) (*tree, error) {
	if nesting(text) > 4*maxDepth { // each level of avroSchema reads all below it again
		return nil, errHugeSchema
	}
	var root avroSchema
	err := json.Unmarshal([]byte(text), &root)
	if err != nil {
		return nil, fmt.Errorf("read the record's schema: %w", err)
	}
	b := avroBuilder{tree: &tree{}, records: map[string]*avroSchema{}}
	b.root, err = b.build(&root, "", 0)
	return b.tree, err
}

func nesting(text string) (deepest int) {
	for decoder := jsontext.NewDecoder(strings.NewReader(text), lenient); ; deepest = max(deepest, decoder.StackDepth()) {
		if _, err := decoder.ReadToken(); err != nil {
			return deepest
		}
	}
}

type avroBuilder struct {
	*tree
	records map[string]*avroSchema // by full name
}

func fullName(name, namespace string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (b *avroBuilder) build(a *avroSchema, namespace string, depth int) (*node, error) {
	n, err := b.add(depth)
	if err != nil {
		return nil, err
	}
	if a.union != nil {
		null := slices.IndexFunc(a.union, func(branch avroSchema) bool { return branch.Type == "null" })
		if null < 0 || len(a.union) != 2 {
			return nil, unknownType("union")
		}
		a, n.optional, n.nullBranch = &a.union[1-null], true, int64(null)
	}
	a = cmp.Or(b.records[fullName(a.Type, namespace)], a)
	n.name, n.parameters = cmp.Or(a.Connect, avroLogicalNames[a.Logical]), a.Parameters
	if a.Logical == "decimal" && a.Parameters == nil {
		n.parameters = map[string]string{"scale": cmp.Or(a.Scale.String(), "0"), precisionParameter: a.Precision.String()}
	}
	switch scalar, isScalar := scalars[a.Type]; {
	case a.Type == "int" && (a.Narrow == "int8" || a.Narrow == "int16"):
		n.wire = wireInt16
	case isScalar:
		n.wire = scalar
	case a.Type == "array" && a.Items != nil && a.Items.Type == "float":
		n.wire = wireFloats
	case a.Type == "map" && a.Values != nil && a.Values.Type == "string":
		n.wire = wireTextMap
	case a.Type == "record":
		return n, b.record(n, a, namespace, depth)
	default:
		return nil, unknownType(a.Type)
	}
	return n, nil
}

func (b *avroBuilder) record(n *node, a *avroSchema, namespace string, depth int) error {
	a.Name = fullName(a.Name, cmp.Or(a.Namespace, namespace))
	b.records[a.Name], n.wire, n.name = a, wireStruct, cmp.Or(n.name, a.Name)
	for i := range a.Fields {
		field, err := b.build(&a.Fields[i].Type, a.Name[:strings.LastIndex(a.Name, ".")], depth+1)
		if err != nil {
			return err
		}
		field.field, field.hasDefault = a.Fields[i].Name, isValue(a.Fields[i].Default)
		n.fields = append(n.fields, field)
	}
	return nil
}

// avroParser reads bodies. No length or count in one makes it allocate more than the body's size.
type avroParser struct {
	*parser
	in []byte
}

func (p *avroParser) parse(t *tree, body []byte) {
	p.reset(t)
	p.in = body
	p.value(t.root)
	p.bad = p.bad || len(p.in) > 0
}

func (p *avroParser) long() int64 {
	n, size := binary.Varint(p.in)
	if size <= 0 {
		p.in, p.bad = nil, true
		return 0
	}
	p.in = p.in[size:]
	return n
}

func (p *avroParser) take(size int64) (b []byte) {
	if size < 0 || size > int64(len(p.in)) {
		p.in, p.bad = nil, true
		return nil
	}
	b, p.in = p.in[:size], p.in[size:]
	return b
}

func (p *avroParser) fixed(size int64) int64 {
	var b [8]byte
	copy(b[:], p.take(size))
	return int64(binary.LittleEndian.Uint64(b[:]))
}

func (p *avroParser) value(n *node) {
	if n.optional {
		if branch := p.long(); branch != 1-n.nullBranch {
			p.bad = p.bad || branch != n.nullBranch
			return
		}
	}
	v := &p.slots[n.slot]
	switch *v = (schema.Value{}); n.wire {
	case wireInt16, wireInt32, wireInt64:
		v.Int = p.integer(n.wire, p.long())
	case wireString, wireBytes:
		v.Bytes = p.take(p.long())
	case wireFloat32:
		v.Int = p.fixed(4)
	case wireFloat64:
		v.Int = p.fixed(8)
	case wireBool:
		v.Int = p.fixed(1)
		p.bad = p.bad || v.Int > 1
	case wireFloats:
		v.Bytes = p.floats()
	case wireTextMap:
		for count := p.block(); count > 0; count = p.block() {
			for range 2 * count {
				p.take(p.long())
			}
		}
	case wireStruct:
		for _, f := range n.fields {
			p.value(f)
		}
	}
}

// block returns the number of items in the next block of an array or map. Each takes a byte at least.
func (p *avroParser) block() int64 {
	count := p.long()
	if count < 0 { // the block's size follows
		count = -count
		p.long()
	}
	if count < 0 || count > int64(len(p.in)) {
		p.in, p.bad = nil, true
		return 0
	}
	return count
}

func (p *avroParser) floats() []byte {
	start := len(p.scratch)
	for count := p.block(); count > 0; count = p.block() {
		p.scratch = append(p.scratch, p.take(4*count)...)
	}
	return p.scratch[start:]
}
