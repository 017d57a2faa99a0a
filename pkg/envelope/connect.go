package envelope

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// connectSchema is a Kafka Connect schema, laid out as its JsonConverter prints it.
type connectSchema struct {
	Type       string            `json:"type"`
	Keys       *connectSchema    `json:"keys,omitempty"`
	Values     *connectSchema    `json:"values,omitempty"`
	Items      *connectSchema    `json:"items,omitempty"`
	Fields     []connectSchema   `json:"fields,omitempty"`
	Optional   bool              `json:"optional"`
	Name       string            `json:"name,omitempty"`
	Version    int               `json:"version,omitempty"`
	Doc        string            `json:"doc,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Default    string            `json:"default,omitempty"`
	Field      string            `json:"field,omitempty"`

	// zeroDefault gives a required field a default in Avro, so that a key can gain a column.
	zeroDefault bool
}

func required(name, typ string) connectSchema { return connectSchema{Field: name, Type: typ} }

func optional(name, typ string) connectSchema {
	return connectSchema{Field: name, Type: typ, Optional: true}
}

func logical(typ, name string, parameters map[string]string) connectSchema {
	return connectSchema{Type: typ, Name: name, Version: 1, Parameters: parameters}
}

func record(name string, fields ...connectSchema) connectSchema {
	return connectSchema{Type: "struct", Name: name, Version: 1, Fields: fields}
}

func array(items connectSchema) connectSchema { return connectSchema{Type: "array", Items: &items} }

func (c connectSchema) orNull() connectSchema {
	c.Optional = true
	return c
}

func (c connectSchema) as(field string) connectSchema {
	c.Field = field
	return c
}

// schemas returns the schemas of a table's keys and envelopes. The
// encoders write the fields in this order.
func (c *Codec) schemas() (key, value *connectSchema) {
	table := c.table
	namespace := avroName(c.job) + "." + avroName(table.DB) + "." + avroName(table.Table)
	before := connectSchema{Type: "struct", Optional: true, Name: namespace + ".Value", Field: "before"}
	for i := range table.Columns {
		column := columnSchema(&table.Columns[i])
		if c.Decimals == DecimalText && table.Columns[i].Type == schema.Decimal {
			column = connectSchema{Type: "string"}
		}
		// A registry would refuse a new required field, and an optional one that becomes required.
		column.Field, column.Optional = table.Columns[i].Name, table.Optional(i) || c.registered()
		before.Fields = append(before.Fields, column)
	}
	after := before
	after.Field = "after"

	key = &connectSchema{Type: "struct", Name: namespace + ".Key"}
	for _, part := range table.Key {
		column := before.Fields[part.Column]
		column.Optional, column.zeroDefault = false, c.registered()
		key.Fields = append(key.Fields, column)
	}
	transaction := connectSchema{Type: "struct", Optional: true, Name: "event.block", Version: 1, Field: "transaction", Fields: []connectSchema{
		required("id", "string"), required("total_order", "int64"), required("data_collection_order", "int64"),
	}}
	return key, &connectSchema{Type: "struct", Name: namespace + ".Envelope", Version: 2, Fields: []connectSchema{
		before, after, sourceSchema(), transaction, required("op", "string"),
		optional("ts_ms", "int64"), optional("ts_us", "int64"), optional("ts_ns", "int64"),
	}}
}

func sourceSchema() connectSchema {
	snapshot := logical("string", "io.debezium.data.Enum", map[string]string{
		"allowed": "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental",
	})
	snapshot.Field, snapshot.Optional, snapshot.Default = "snapshot", true, "false"
	return connectSchema{Type: "struct", Name: "io.debezium.connector.mysql.Source", Version: 1, Field: "source", Fields: []connectSchema{
		required("version", "string"), required("connector", "string"), required("name", "string"), required("ts_ms", "int64"),
		snapshot, required("db", "string"), optional("sequence", "string"), optional("ts_us", "int64"), optional("ts_ns", "int64"),
		optional("table", "string"), required("server_id", "int64"), optional("gtid", "string"), required("file", "string"),
		required("pos", "int64"), required("row", "int32"), optional("thread", "int64"), optional("query", "string"),
	}}
}

const decimalName = "org.apache.kafka.connect.data.Decimal"

var plainSchemas = map[schema.Kind]connectSchema{
	schema.KindInt16: {Type: "int16"}, schema.KindInt32: {Type: "int32"}, schema.KindInt64: {Type: "int64"},
	schema.KindFloat32: {Type: "float"}, schema.KindFloat64: {Type: "double"}, schema.KindBool: {Type: "boolean"},
	schema.KindText: {Type: "string"}, schema.KindBytes: {Type: "bytes"},
	schema.KindYear:      logical("int32", "io.debezium.time.Year", nil),
	schema.KindDate:      logical("int32", "io.debezium.time.Date", nil),
	schema.KindTime:      logical("int64", "io.debezium.time.MicroTime", nil),
	schema.KindDateTime:  logical("int64", "io.debezium.time.MicroTimestamp", nil),
	schema.KindTimestamp: logical("string", "io.debezium.time.ZonedTimestamp", nil),
	schema.KindJSON:      logical("string", "io.debezium.data.Json", nil),
	schema.KindVector:    {Type: "array", Items: &connectSchema{Type: "float"}, Name: "io.debezium.data.FloatVector", Version: 1},
}

func columnSchema(c *schema.Column) connectSchema {
	switch kind := c.Kind(); {
	case kind == schema.KindDecimal:
		return logical("bytes", decimalName, map[string]string{
			"scale": strconv.Itoa(c.Scale), "connect.decimal.precision": strconv.Itoa(c.Precision()),
		})
	case kind == schema.KindBits:
		return logical("bytes", "io.debezium.data.Bits", map[string]string{"length": strconv.FormatInt(c.Length, 10)})
	case kind == schema.KindDateTime && c.Scale <= 3:
		return logical("int64", "io.debezium.time.Timestamp", nil)
	case c.Type == schema.TinyInt && !c.Unsigned:
		return connectSchema{Type: "int8"}
	case c.Type == schema.Enum:
		return logical("string", "io.debezium.data.Enum", allowed(c.Labels))
	case c.Type == schema.Set:
		return logical("string", "io.debezium.data.EnumSet", allowed(c.Labels))
	case c.Type == schema.Point:
		return connectSchema{Type: "struct", Name: "io.debezium.data.geometry.Point", Version: 1, Doc: "Geometry (POINT)", Fields: []connectSchema{
			required("x", "double"), required("y", "double"), optional("wkb", "bytes"), optional("srid", "int32"),
		}}
	case c.Type == schema.Geometry:
		text := &connectSchema{Type: "string"}
		return connectSchema{Type: "struct", Name: "io.debezium.data.geometry.Geometry", Version: 2, Doc: "Geometry", Fields: []connectSchema{
			required("wkb", "bytes"), optional("srid", "int32"),
			{Field: "extensions", Type: "map", Keys: text, Values: text, Optional: true}, // always null for MySQL
		}}
	default:
		return plainSchemas[kind]
	}
}

func allowed(labels []string) map[string]string {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = strings.ReplaceAll(label, ",", `\,`)
	}
	return map[string]string{"allowed": strings.Join(quoted, ",")}
}

// mustJSON marshals one of this package's schema types, which cannot fail.
func mustJSON[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
