package debezium

import (
	"fmt"
)

// Limits of a schema. Both images of a table of 4,096 POINT columns fit.
const (
	maxNodes = 1 << 16
	maxDepth = 8
)

var errHugeSchema = fmt.Errorf("the schema has over %d parts or %d levels, which no table's has", maxNodes, maxDepth)

// wire is the type of a value in a record. Beside each is the field of its slot that holds the value.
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
	field      string // its name in the struct above
	wire       wire
	name       string // Connect's logical name
	parameters map[string]string
	optional   bool
	nullBranch int64 // in Avro's union
	hasDefault bool  // other than null
	fields     []*node
	slot       int // index into parser.slots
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

// add returns a new node, with a slot of its own.
func (t *tree) add(depth int) (*node, error) {
	if t.slots++; t.slots > maxNodes || depth > maxDepth {
		return nil, errHugeSchema
	}
	return &node{slot: t.slots - 1}, nil
}

func unknownType(name string) error {
	return fmt.Errorf("the schema has the type %.100q, which no row of Debezium's MySQL connector has: remove the connector's transforms and custom converters", name)
}
