package debezium

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// Limits of a schema. Both images of a table of 4,096 POINT columns fit.
const (
	maxNodes = 1 << 16
	maxDepth = 8
)

var errHugeSchema = fmt.Errorf("the schema has over %d parts or %d levels, which no table's has", maxNodes, maxDepth)

// wire is the type of a value in a record.
type wire uint8

const (
	wireInt16   wire = iota // Int
	wireInt32               // Int
	wireInt64               // Int
	wireFloat32             // Int: IEEE 754 bits
	wireFloat64             // Int: IEEE 754 bits
	wireBool                // Int
	wireString              // Bytes
	wireBytes               // Bytes
	wireStruct              // only Null; each field has a slot of its own
	wireFloats              // Bytes: little-endian float32s
	wireTextMap             // only Null: a geometry's extensions, which no column needs
)

// scalars has Connect's names and Avro's.
var scalars = map[string]wire{
	"int8": wireInt16, "int16": wireInt16, "int32": wireInt32, "int": wireInt32, "int64": wireInt64, "long": wireInt64,
	"float": wireFloat32, "double": wireFloat64, "boolean": wireBool, "string": wireString, "bytes": wireBytes,
}

// node is one part of a schema.
type node struct {
	field      string
	wire       wire
	name       string // Connect's logical name
	parameters map[string]string
	optional   bool
	nullBranch int64 // in Avro's union
	hasDefault bool  // other than null
	fields     []*node
	slot       int
}

// find returns the field with that name and type, or nil. A nil node has no fields.
func (n *node) find(field string, w wire) *node {
	if n != nil {
		for _, f := range n.fields {
			if f.field == field && f.wire == w {
				return f
			}
		}
	}
	return nil
}

// tree is a whole schema.
type tree struct {
	root  *node
	slots int
}

func (t *tree) add(depth int) (*node, error) {
	if t.slots++; t.slots > maxNodes || depth > maxDepth {
		return nil, errHugeSchema
	}
	return &node{slot: t.slots - 1}, nil
}

func unknownType(name string) error {
	return fmt.Errorf("the schema has the type %.100q, which no row of Debezium's MySQL connector has: remove the connector's transforms and custom converters", name)
}

// ErrMalformed is returned for a record that does not match its own schema.
var ErrMalformed = errors.New("the record does not match its schema")

// parser holds the values of one record.
type parser struct {
	slots   []schema.Value
	scratch []byte
	bad     bool
}

// reset makes every slot NULL, which is what the fields of a missing struct stay.
func (p *parser) reset(t *tree) {
	p.slots, p.scratch, p.bad = slices.Grow(p.slots[:0], t.slots)[:t.slots], p.scratch[:0], false
	for i := range p.slots {
		p.slots[i] = schema.Value{Null: true}
	}
}

// integer refuses a number that its column would cut short.
func (p *parser) integer(w wire, n int64) int64 {
	if w == wireInt16 && n != int64(int16(n)) || w == wireInt32 && n != int64(int32(n)) {
		p.bad = true
	}
	return n
}
