package debezium

import (
	"encoding/json"
	"fmt"
)

// connectSchema is a schema as Connect's JsonConverter prints it.
type connectSchema struct {
	Type       string            `json:"type"`
	Field      string            `json:"field"`
	Name       string            `json:"name"`
	Optional   bool              `json:"optional"`
	Parameters map[string]string `json:"parameters"`
	Default    json.RawMessage   `json:"default"`
	Items      *connectSchema    `json:"items"`
	Values     *connectSchema    `json:"values"`
	Fields     []connectSchema   `json:"fields"`
}

func parseConnectSchema(text []byte) (*tree, error) {
	var root connectSchema
	err := json.Unmarshal(text, &root)
	if err != nil {
		return nil, fmt.Errorf("read the record's schema: %w", err)
	}
	t := &tree{}
	t.root, err = t.addConnect(&root, 0)
	return t, err
}

func (t *tree) addConnect(c *connectSchema, depth int) (*node, error) {
	n, err := t.add(depth)
	if err != nil {
		return nil, err
	}
	n.field, n.name, n.optional, n.parameters, n.hasDefault = c.Field, c.Name, c.Optional, c.Parameters, isValue(c.Default)
	switch scalar, isScalar := scalars[c.Type]; {
	case isScalar:
		n.wire = scalar
	case c.Type == "array" && c.Items != nil && c.Items.Type == "float":
		n.wire = wireFloats
	case c.Type == "map" && c.Values != nil && c.Values.Type == "string":
		n.wire = wireTextMap
	case c.Type == "struct":
		n.wire, n.fields = wireStruct, make([]*node, len(c.Fields))
		for i := range c.Fields {
			if n.fields[i], err = t.addConnect(&c.Fields[i], depth+1); err != nil {
				return nil, err
			}
		}
	default:
		return nil, unknownType(c.Type)
	}
	return n, nil
}

// isValue reports whether a member is present and not null.
func isValue(text json.RawMessage) bool { return text != nil && string(text) != "null" }
