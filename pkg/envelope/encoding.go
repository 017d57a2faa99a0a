package envelope

import (
	"encoding/binary"
	"fmt"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Format is the encoding of a topic's keys and values.
type Format string

// The formats.
const (
	Avro           Format = "avro" // single-object encoding, or a registry's framing
	JSON           Format = "json" // {schema, payload}
	JSONSchemaless Format = "json_schemaless"
)

// UnmarshalText parses a format's name.
func (f *Format) UnmarshalText(text []byte) error {
	return config.Choose(f, text, Avro, JSON, JSONSchemaless)
}

// Decimals is the form of a DECIMAL column, as in Debezium's decimal.handling.mode.
type Decimals string

// The forms.
const (
	Precise       Decimals = ""
	DecimalText   Decimals = "string"
	DecimalDouble Decimals = "double" // a cast before the codec, which sees no DECIMAL then
)

// UnmarshalText parses a form's name.
func (d *Decimals) UnmarshalText(text []byte) error {
	const precise = "precise"
	err := config.Choose(d, text, precise, DecimalText, DecimalDouble)
	if *d == precise {
		*d = Precise
	}
	return err
}

// Encoding is all that a reader needs, beside a table's shape, to read its records.
type Encoding struct {
	Format   Format   `json:"format"`
	Decimals Decimals `json:"decimals,omitempty"`
	KeyID    int      `json:"key_id,omitempty"`
	ValueID  int      `json:"value_id,omitempty"`
	// Registry gives Avro Confluent's framing, with the ids above, and schemas that evolve compatibly.
	Registry bool `json:"registry,omitempty"`
}

func (e Encoding) registered() bool { return e.Registry && e.Format == Avro }

// frame is what surrounds the payload of a key and of a value.
type frame struct {
	keyPrefix, valuePrefix []byte
	suffix                 string
}

func (e Encoding) frame(key, value *connectSchema) frame {
	switch {
	case e.registered():
		prefix := func(id int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(id)) }
		return frame{prefix(e.KeyID), prefix(e.ValueID), ""}
	case e.Format == Avro:
		return frame{singleObjectPrefix(key), singleObjectPrefix(value), ""}
	case e.Format == JSON:
		prefix := func(c *connectSchema) []byte { return fmt.Appendf(nil, `{"schema":%s,"payload":`, mustJSON(c)) }
		return frame{prefix(key), prefix(value), "}"}
	}
	return frame{}
}
