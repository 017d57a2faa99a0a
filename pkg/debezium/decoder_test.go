package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/schema"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// samples returns an update with every kind of column, in JSON and in Avro.
func samples(t testing.TB) (client *registry.Client, row schema.Row, records [][2][]byte) {
	t.Helper()
	table := &schema.Table{Name: schema.Name{DB: "my db", Table: "仓库"}, Key: []schema.KeyPart{{Column: 1}, {Column: 0}}}
	add := func(c schema.Column, number int64, b string) {
		c.Name = fmt.Sprint("c", len(row))
		table.Columns, row = append(table.Columns, c), append(row, schema.Value{Int: number, Bytes: []byte(b), Null: c.Nullable})
	}
	for _, typ := range []schema.Type{schema.SmallInt, schema.Int, schema.BigInt, schema.Year, schema.Date, schema.Time, schema.DateTime} {
		add(schema.Column{Type: typ}, 2000, "")
	}
	add(schema.Column{Type: schema.Float}, int64(math.Float32bits(0.1)), "")
	add(schema.Column{Type: schema.Double}, int64(math.Float64bits(-1e200)), "")
	add(schema.Column{Type: schema.Timestamp, Scale: 6}, 1e15+1, "")
	add(schema.Column{Type: schema.Bit, Length: 1}, 1, "")
	add(schema.Column{Type: schema.Bit, Length: 17}, 0, "\x01\x02\x00")
	add(schema.Column{Type: schema.Decimal, Length: 9, Scale: 2}, 0, "\xff\x7f")
	add(schema.Column{Type: schema.Text}, 0, "a \"🌊\"\x00\n")
	add(schema.Column{Type: schema.Text, Nullable: true}, 0, "")
	add(schema.Column{Type: schema.JSON}, 0, `{"a":1,"payload":2}`)
	add(schema.Column{Type: schema.Blob}, 0, "\x00\xff")
	add(schema.Column{Type: schema.Point}, 0, "\xe6\x10\x00\x00\x01\x01\x00\x00\x00"+strings.Repeat("\x40", 16))
	add(schema.Column{Type: schema.Geometry}, 0, "\x00\x00\x00\x00wkb")
	add(schema.Column{Type: schema.Vector}, 0, "\x00\x00\xc0\x3f\x00\x00\x80\x7f")

	server := srfake.New()
	t.Cleanup(server.Close)
	var settings registry.Settings
	check(t, settings.UnmarshalText([]byte(server.URL())))
	client, err := registry.New(settings)
	check(t, err)
	for _, e := range []envelope.Encoding{{Format: envelope.JSON}, {Format: envelope.Avro, Registry: true}} {
		key, value := e.Codec("job", table).AvroSchemas()
		e.KeyID, e.ValueID, err = client.Register(t.Context(), "topic", key, value)
		check(t, err)
		codec, stamp := e.Codec("job", table), &envelope.Stamp{}
		codec.Stamp(stamp, &envelope.Source{CommitMicros: 1234567})
		records = append(records, [2][]byte{codec.AppendKey(nil, row), codec.AppendValue(nil, envelope.Update, row, row, stamp, 0)})
	}
	return client, row, records
}

func TestEveryKindDecodesWithoutAllocation(t *testing.T) {
	client, row, records := samples(t)
	d := NewDecoder(client)
	for _, r := range records {
		first, err := d.Decode(t.Context(), r[0], r[1])
		check(t, err)
		want := Event{first.Shape, envelope.Update, row, row, 1234567}
		if diff := cmp.Diff(want, first, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
		if got := fmt.Sprint(first.Shape.Name, first.Shape.KeyColumns()); got != "my db.仓库 [1 0]" {
			t.Errorf("the table is %s", got)
		}
		whole := bytes.Clone(r[1])
		if allocations := testing.AllocsPerRun(50, func() {
			if again, _ := d.Decode(t.Context(), r[0], r[1]); again.Shape != first.Shape {
				t.Fatal("the same schemas gave another shape")
			}
		}); allocations > 0 || !bytes.Equal(whole, r[1]) {
			t.Errorf("%v allocations a record, or the record was changed", allocations)
		}
		for size := 1; size < len(r[1])-1; size++ { // JSON's last byte only closes the wrapper
			if _, err := d.Decode(t.Context(), r[0], r[1][:size:size]); err == nil {
				t.Fatalf("accepted the first %d bytes of %q", size, r[1])
			}
		}
	}
}

// oneColumn returns an insert whose only column has a type and a value, laid out as JsonConverter would not.
func oneColumn(typ, value string) []byte {
	return fmt.Appendf(nil, `{ "payload": {"op": "c", "source": {"db": "a", "table": "b", "ts_ms": 1}, "after": {"c": %s}}, "schema": {"type": "struct", "fields": [
		{"field": "before", "type": "struct", "optional": true, "fields": [{"field": "c", %[2]s}]},
		{"field": "after", "type": "struct", "optional": true, "fields": [{"field": "c", %[2]s}]},
		{"field": "source", "type": "struct", "fields": [{"field": "db", "type": "string"}, {"field": "table", "type": "string"}, {"field": "ts_ms", "type": "int64"}]},
		{"field": "op", "type": "string"}]}}`, value, typ)
}

func TestOtherModes(t *testing.T) {
	const decimal = `"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "8"}`
	named := func(typ, name string) string { return fmt.Sprintf(`"type": %q, "name": %q`, typ, name) }
	for _, c := range []struct{ typ, value, want string }{
		{`"type": "int8"`, "-128", "smallint -128"},
		{decimal, "-1.29E-6", "decimal 0 ff7f"},
		{decimal, `"AAAAgA=="`, "decimal 0 0080"},
		{named("bytes", dataNames+"Bits") + `, "parameters": {"length": "20"}`, `"AQ=="`, "bit 0 010000"},
		{named("string", dataNames+"Enum"), `"\ud83c\udf0a"`, "text 0 f09f8c8a"},
		{named("int32", connectNames+"Time"), "1500", "time 1500000"},
		{named("int64", timeNames+"NanoTimestamp"), "-2000", "datetime -2"},
		{named("string", timeNames+"IsoDate"), `"1969-12-30Z"`, "date -2"},
		{named("string", timeNames+"IsoTime"), `"00:01:00.5Z"`, "time 60500000"},
		{named("string", timeNames+"ZonedTimestamp"), `"1970-01-01T01:00:01+01:00"`, "timestamp 1000000"},
		{`"type": "int16"`, "32768", ErrMalformed.Error()},
		{`"type": "int32"`, "null", ErrMalformed.Error()},
		{decimal, "1E-9", ErrMalformed.Error()},
		{decimal, "1E999999999", ErrMalformed.Error()},
		{named("struct", timeNames+"StructuredDate"), "{}", "time.precision.mode"},
		{`"type": "map"`, "{}", "custom converters"},
	} {
		event, err := NewDecoder(nil).Decode(t.Context(), nil, oneColumn(c.typ, c.value))
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s as %s: %v", c.value, c.typ, err)
			}
		} else if got := strings.TrimSpace(fmt.Sprintf("%s %d %x", event.Shape.Columns[0].Type, event.After[0].Int, event.After[0].Bytes)); got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.value, c.typ, got, c.want)
		}
	}
}

func TestOtherRecordsAreRefusedByCause(t *testing.T) {
	insert := string(oneColumn(`"type": "int32"`, "1"))
	for _, c := range []struct {
		key, value string
		want       error
	}{
		{"", `{"before":null,"after":{"id":1},"op":"c"}`, ErrSchemaless},
		{`{"c":1}`, insert, ErrSchemaless},
		{"Struct{c=1}", insert, ErrFormat},
		{`{"schema":{"type":"int32"},"payload":1}`, insert, errKey},
		{"", `{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"}]},"payload":{"id":1}}`, ErrUnwrapped},
		{"", "\x00\x00\x00\x00\x01\x02", ErrNoRegistry},
		{"", strings.Replace(insert, `"op": "c"`, `"op": "d"`, 1), ErrMalformed},
		{"", "", ErrTombstone},
	} {
		if _, err := NewDecoder(nil).Decode(t.Context(), []byte(c.key), []byte(c.value)); !errors.Is(err, c.want) {
			t.Errorf("%s %.80s: got %v, want %v", c.key, c.value, err, c.want)
		}
	}
	for _, text := range []string{
		`{"type":"record","name":"a","fields":[{"name":"x","type":"a"},{"name":"y","type":"a"}]}`,
		strings.Repeat("[", 9000) + strings.Repeat("]", 9000),
	} {
		if _, err := parseAvroSchema(text); !errors.Is(err, errHugeSchema) {
			t.Errorf("%.80s: got %v", text, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	client, _, records := samples(f)
	for _, r := range records {
		f.Add(r[0], r[1])
	}
	f.Add([]byte{}, oneColumn(`"type": "int32"`, "1"))
	d := NewDecoder(client)
	f.Fuzz(func(t *testing.T, key, value []byte) {
		event, err := d.Decode(t.Context(), key, value)
		if err == nil && (!event.complete() || len(d.values.scratch) > 32*len(value)) {
			t.Fatalf("got %+v with %d bytes of scratch", event, len(d.values.scratch))
		}
	})
}

func FuzzAvroSchema(f *testing.F) {
	f.Add(`{"type":"record","name":"a","fields":[{"name":"x","type":[{"type":"array","items":"float"},"null"]},{"name":"y","type":"bytes"}]}`, []byte("\x00\x01\x08abcd\x00\x00"))
	f.Fuzz(func(t *testing.T, text string, body []byte) {
		if parsed, err := parseAvroSchema(text); err == nil {
			_, _ = newPlan(parsed.root)
			p := avroParser{parser: &parser{}}
			if p.parse(parsed, body); len(p.scratch) > len(body) {
				t.Fatalf("%d bytes of scratch", len(p.scratch))
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	client, _, records := samples(b)
	for i, format := range []string{"json", "avro"} {
		b.Run(format, func(b *testing.B) {
			for d := NewDecoder(client); b.Loop(); {
				_, err := d.Decode(b.Context(), records[i][0], records[i][1])
				check(b, err)
			}
		})
	}
}

func TestOffsetsBecomeStartups(t *testing.T) {
	for offset, want := range map[string]string{
		`{"file":"b.01","pos":1000,"row":1,"event":2}`:                                       "b.01:890",
		`{"file":"b.01","pos":4}`:                                                            "b.01:4",
		`{"file":"b.01","pos":1000,"gtids":"u:1-7,v:1"}`:                                     "u:1-7,v:1",
		`{"file":"b.01","pos":1000,"gtids":"u:1-1"}`:                                         "b.01:890",
		`{"file":"b.01","pos":1000,"snapshot":"INITIAL","snapshot_completed":true}`:          "b.01:890",
		`{"file":"b.01","pos":1000,"snapshot":"INITIAL","snapshot_completed":false}`:         "has not finished",
		`{"file":"b.01","pos":1000,"snapshot":true}`:                                         "has not finished",
		`{"file":"b.01","pos":1000,"incremental_snapshot_collections":"[{\"id\":\"a.b\"}]"}`: "has not finished",
		`{"lsn":5}`: "has no binlog",
	} {
		if got, err := startupOf([]byte(offset)); got != want && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s: got %q, %v", offset, got, err)
		}
	}
}
