package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
)

// avroSchemas holds the schemas of a topic by the ten bytes that open a record in single-object encoding.
type avroSchemas map[[10]byte]avro.Schema

// schemas reads the key and value schemas of a topic from the control topic.
func (j *job) schemas(topic string) avroSchemas {
	j.t.Helper()
	schemas := avroSchemas{}
	j.eachRecord(j.name+"-millrace-control", func(r *kgo.Record) {
		var epoch struct {
			Topic       string `json:"topic"`
			KeySchema   string `json:"key_schema"`
			ValueSchema string `json:"value_schema"`
		}
		must(j.t, json.Unmarshal(r.Value, &epoch))
		for _, text := range []string{epoch.KeySchema, epoch.ValueSchema} {
			if epoch.Topic != topic || text == "" {
				continue
			}
			schema, err := avro.ParseWithCache(text, "", new(avro.SchemaCache))
			must(j.t, err)
			// Avro's fingerprint ignores logical types, and this library's does not.
			plain, err := avro.ParseWithCache(strings.ReplaceAll(text, `"logicalType"`, `"hint"`), "", new(avro.SchemaCache))
			must(j.t, err)
			fingerprint, err := plain.FingerprintUsing(avro.CRC64AvroLE)
			must(j.t, err)
			schemas[[10]byte(append([]byte{0xC3, 0x01}, fingerprint...))] = schema
		}
	})
	return schemas
}

// open returns the schema of a single-object encoding, and its body.
func (s avroSchemas) open(data []byte) (avro.Schema, []byte, error) {
	if len(data) >= 10 {
		if schema, ok := s[[10]byte(data)]; ok {
			return schema, data[10:], nil
		}
	}
	return nil, nil, fmt.Errorf("no schema in the control topic has the fingerprint of % .10x", data)
}

// toJSON decodes a single-object encoding, and prints it as JSON without the wrappers of unions.
func (s avroSchemas) toJSON(data []byte) ([]byte, error) {
	schema, body, err := s.open(data)
	if err != nil {
		return nil, err
	}
	return avroToJSON(schema, body)
}

func avroToJSON(schema avro.Schema, body []byte) ([]byte, error) {
	// Unlike avro.Unmarshal, a reader notices a body that is too short or too long.
	reader := avro.NewReader(bytes.NewReader(body), len(body)+1)
	value := readAvro(reader, schema)
	if reader.Error != nil {
		return nil, fmt.Errorf("decode Avro: %w", reader.Error)
	}
	if reader.Read(make([]byte, 1)); reader.Error == nil {
		return nil, fmt.Errorf("bytes are left after %v", value)
	}
	return json.Marshal(value)
}

func readAvro(reader *avro.Reader, schema avro.Schema) any {
	switch schema := schema.(type) {
	case *avro.RefSchema:
		return readAvro(reader, schema.Schema())
	case *avro.NullSchema:
		return nil
	case *avro.UnionSchema:
		branch := reader.ReadLong()
		if branch < 0 || branch >= int64(len(schema.Types())) {
			reader.ReportError("read union", "no such branch")
			return nil
		}
		return readAvro(reader, schema.Types()[branch])
	case *avro.RecordSchema:
		record := map[string]any{}
		for _, field := range schema.Fields() {
			record[field.Name()] = readAvro(reader, field.Type())
		}
		return record
	default:
		return reader.ReadNext(schema)
	}
}
