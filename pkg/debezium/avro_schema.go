package debezium

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
