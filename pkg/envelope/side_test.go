package envelope

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"

	"github.com/millrace-cdc/millrace/schema"
)

func TestSideRecords(t *testing.T) {
	table := everyKind()
	src := &Source{File: "binlog.000002", Pos: 77, CommitMicros: 5000, NowMicros: 6000}
	for want, c := range map[string]struct {
		kind  SideKind
		write func(*Side) (key, value []byte)
	}{
		`__debezium-heartbeat.job {"serverName":"job"} {"ts_ms":5}`: {Heartbeats, func(s *Side) (_, _ []byte) { return s.Heartbeat(5000) }},
		`job.transaction {"id":"file=binlog.000002,pos=77"} {"status":"BEGIN","id":"file=binlog.000002,pos=77","event_count":null,"data_collections":null,"ts_ms":5}`: {
			Transactions, func(s *Side) (_, _ []byte) { return s.Begin(TransactionID(src), 5000) },
		},
		`"event_count":5,"data_collections":[{"data_collection":"a.b","event_count":2},{"data_collection":"a.c","event_count":3}],"ts_ms":5}`: {
			Transactions, func(s *Side) (_, _ []byte) {
				return s.End("u:1", 5000, []TableCount{{schema.Name{DB: "a", Table: "b"}, 2}, {schema.Name{DB: "a", Table: "c"}, 3}})
			},
		},
		`"enumValues":null}],"comment":null}},{"type":"DROP","id":"\"a\".\"b\"","table":null}]}`: {
			SchemaChanges, func(s *Side) (_, _ []byte) {
				return s.SchemaChange(src, "a", "RENAME …", []TableChange{{Created, table.Name, table}, {Dropped, schema.Name{DB: "a", Table: "b"}, nil}})
			},
		},
	} {
		plain := Encoding{Format: JSONSchemaless}.Side(c.kind, "job")
		key, value := c.write(plain)
		if got := plain.Topic() + " " + string(key) + " " + string(value); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want its end to be %s", got, want)
		}
		if key, value := c.write(Encoding{Format: JSON}.Side(c.kind, "job")); !json.Valid(key) || !json.Valid(value) {
			t.Errorf("no JSON: %s %s", key, value)
		}
		side := Encoding{Format: Avro, Registry: true, ValueID: 258}.Side(c.kind, "job")
		_, text := side.AvroSchemas()
		_, value = c.write(side)
		var read struct {
			Millis int64 `avro:"ts_ms"`
		}
		if err := avro.Unmarshal(parse(t, text), value[5:], &read); err != nil || read.Millis < 5 || string(value[:5]) != "\x00\x00\x00\x01\x02" {
			t.Errorf("another reader got %+v, %v from %q", read, err, value)
		}
	}
}

func parse(t *testing.T, text string) avro.Schema {
	t.Helper()
	parsed, err := avro.ParseWithCache(text, "", &avro.SchemaCache{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestRegistrySchemasReadTheRecordsOfEarlierShapes(t *testing.T) {
	shape := func() *schema.Table {
		return &schema.Table{Name: schema.Name{DB: "a", Table: "b"}, Key: []schema.KeyPart{{Column: 0}}, Columns: []schema.Column{
			{Name: "id", Type: schema.Int}, {Name: "note", Type: schema.VarChar, Nullable: true}, {Name: "weight", Type: schema.Float},
			{Name: "size", Type: schema.Enum, Labels: []string{"s"}}, {Name: "price", Type: schema.Decimal, Length: 5, Scale: 2},
		}}
	}
	for name, c := range map[string]struct {
		alter   func(*schema.Table)
		refused bool
	}{
		"add every kind": {alter: func(t *schema.Table) { t.Columns = append(t.Columns, everyKind().Columns...) }},
		"drop":           {alter: func(t *schema.Table) { t.Columns = t.Columns[:2] }},
		"rename":         {alter: func(t *schema.Table) { t.Columns[0].Name, t.Columns[2].Name = "number", "mass" }},
		"widen": {alter: func(t *schema.Table) {
			t.Columns[0].Type, t.Columns[2].Type, t.Columns[4].Length = schema.BigInt, schema.Double, 9
		}},
		"NULL and NOT NULL": {alter: func(t *schema.Table) { t.Columns[1].Nullable, t.Columns[2].Nullable = false, true }},
		"ENUM members":      {alter: func(t *schema.Table) { t.Columns[3].Labels = []string{"m", "l"} }},
		"another key":       {alter: func(t *schema.Table) { t.Key = []schema.KeyPart{{Column: 1}, {Column: 2}, {Column: 4}} }},
		"text to number":    {alter: func(t *schema.Table) { t.Columns[1].Type = schema.Int }, refused: true},
	} {
		encoding, altered := Encoding{Format: Avro, Registry: true}, shape()
		c.alter(altered)
		oldKey, oldValue := encoding.Codec("job", shape()).AvroSchemas()
		key, value := encoding.Codec("job", altered).AvroSchemas()
		keyErr := avro.NewSchemaCompatibility().Compatible(parse(t, key), parse(t, oldKey))
		err := avro.NewSchemaCompatibility().Compatible(parse(t, value), parse(t, oldValue))
		if keyErr != nil || (err != nil) != c.refused {
			t.Errorf("%s: the key gave %v, and the value %v", name, keyErr, err)
		}
	}
}
