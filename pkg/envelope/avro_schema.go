package envelope

import (
	"cmp"
	"encoding/json"

	"github.com/hamba/avro/v2/pkg/crc64"
)

// AvroSchemas returns the schemas of keys and values. They are empty in the JSON formats, and so is the key's for a table without one.
func (c *Codec) AvroSchemas() (key, value string) { return c.avroSchemas(c.schemas()) }

func (e Encoding) avroSchemas(keyType, valueType *connectSchema) (key, value string) {
	if e.Format != Avro {
		return "", ""
	}
	if len(keyType.Fields) > 0 {
		key = string(avroType(keyType, map[string]bool{}))
	}
	return key, string(avroType(valueType, map[string]bool{}))
}

var avroTypeNames = map[string]string{"int8": "int", "int16": "int", "int32": "int", "int64": "long", "struct": "record"}

func avroTypeName(connect string) string { return cmp.Or(avroTypeNames[connect], connect) }

// singleObjectPrefix returns the marker and fingerprint that start each record.
func singleObjectPrefix(c *connectSchema) []byte {
	fingerprint := crc64.SumWithByteOrder(appendCanonical(nil, c, map[string]bool{}), crc64.LittleEndian)
	return append([]byte{0xC3, 0x01}, fingerprint[:]...)
}

// appendCanonical appends Avro's Parsing Canonical Form. The library's keeps logical
// types, against the specification, and its parser would be most of a start with many tables.
func appendCanonical(dst []byte, c *connectSchema, defined map[string]bool) []byte {
	switch {
	case c.Type == "array":
		return append(appendCanonicalUnion(append(dst, `{"type":"array","items":`...), c.Items, defined), '}')
	case c.Type == "map":
		return append(appendCanonical(append(dst, `{"type":"map","values":`...), c.Values, defined), '}')
	case c.Type != "struct":
		return append(dst, `"`+avroTypeName(c.Type)+`"`...)
	case defined[c.Name]:
		return append(dst, `"`+c.Name+`"`...)
	}
	defined[c.Name] = true
	dst = append(dst, `{"name":"`+c.Name+`","type":"record","fields":[`...)
	for i := range c.Fields {
		f := &c.Fields[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, `{"name":"`+avroName(f.Field)+`","type":`...)
		dst = append(appendCanonicalUnion(dst, f, defined), '}')
	}
	return append(dst, "]}"...)
}

func appendCanonicalUnion(dst []byte, c *connectSchema, defined map[string]bool) []byte {
	if c.Optional {
		return append(appendCanonical(append(dst, `["null",`...), c, defined), ']')
	}
	return appendCanonical(dst, c, defined)
}

// avroSchema is an Avro type with the properties that Connect's Avro converters use.
type avroSchema struct {
	Type        string            `json:"type"`
	Name        string            `json:"name,omitempty"`
	Fields      *[]avroField      `json:"fields,omitempty"`
	Items       json.RawMessage   `json:"items,omitempty"`
	Values      json.RawMessage   `json:"values,omitempty"`
	LogicalType string            `json:"logicalType,omitempty"`
	Precision   json.Number       `json:"precision,omitempty"`
	Scale       json.Number       `json:"scale,omitempty"`
	ConnectType string            `json:"connect.type,omitempty"`
	ConnectName string            `json:"connect.name,omitempty"`
	Version     int               `json:"connect.version,omitempty"`
	Parameters  map[string]string `json:"connect.parameters,omitempty"`
}

type avroField struct {
	Name    string          `json:"name"`
	Type    json.RawMessage `json:"type"`
	Default json.RawMessage `json:"default,omitempty"`
}

// avroType translates a Connect schema. defined holds the records that Avro already knows by name.
func avroType(c *connectSchema, defined map[string]bool) json.RawMessage {
	out := avroSchema{Type: avroTypeName(c.Type), ConnectName: c.Name, Version: c.Version, Parameters: c.Parameters}
	switch c.Type {
	case "int8", "int16":
		out.ConnectType = c.Type
	case "map":
		out.Values = avroType(c.Values, defined)
	case "array":
		out.Items = avroUnion(c.Items, defined)
	case "struct":
		if defined[c.Name] {
			return mustJSON(c.Name)
		}
		defined[c.Name] = true
		out.Name, out.Fields = c.Name, avroFields(c.Fields, defined)
	}
	if c.Name == decimalName {
		out.LogicalType = "decimal"
		out.Precision, out.Scale = json.Number(c.Parameters["connect.decimal.precision"]), json.Number(c.Parameters["scale"])
	}
	if c.Name == "" && out.ConnectType == "" && c.Items == nil && c.Values == nil {
		return mustJSON(out.Type)
	}
	return mustJSON(out)
}

func avroUnion(c *connectSchema, defined map[string]bool) json.RawMessage {
	if c.Optional {
		return mustJSON([]json.RawMessage{mustJSON("null"), avroType(c, defined)})
	}
	return avroType(c, defined)
}

var avroZeros = map[string]string{"int": "0", "long": "0", "float": "0.0", "double": "0.0", "boolean": "false", "string": `""`, "bytes": `"\u0000"`}

func avroFields(connect []connectSchema, defined map[string]bool) *[]avroField {
	fields := make([]avroField, len(connect))
	for i := range connect {
		f := avroField{Name: avroName(connect[i].Field), Type: avroUnion(&connect[i], defined)}
		if connect[i].Optional {
			f.Default = json.RawMessage("null")
		} else if connect[i].zeroDefault {
			f.Default = json.RawMessage(avroZeros[avroTypeName(connect[i].Type)])
		}
		fields[i] = f
	}
	return &fields
}
