package envelope

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hamba/avro/v2"

	"github.com/millrace-cdc/millrace/schema"
)

var encodings = []Encoding{
	{Format: Avro}, {Format: JSON}, {Format: JSONSchemaless},
	{Format: Avro, Registry: true, KeyID: 7, ValueID: 258, Decimals: DecimalText}, {Format: JSON, Decimals: DecimalText},
}

func everyKind() *schema.Table {
	t := &schema.Table{Name: schema.Name{DB: "1st db", Table: "仓库"}, Key: []schema.KeyPart{{Column: 0}}}
	for _, c := range []schema.Column{
		{Type: schema.Int}, {Type: schema.TinyInt}, {Type: schema.BigInt}, {Type: schema.Decimal, Length: 19, Scale: 2},
		{Type: schema.Float}, {Type: schema.Double}, {Type: schema.Bit, Length: 1}, {Type: schema.Bit, Length: 64}, {Type: schema.Year},
		{Type: schema.Date}, {Type: schema.Time}, {Type: schema.DateTime}, {Type: schema.DateTime, Scale: 6}, {Type: schema.Timestamp, Scale: 6},
		{Type: schema.Text}, {Type: schema.JSON}, {Type: schema.Blob}, {Type: schema.Point}, {Type: schema.Geometry}, {Type: schema.Vector},
	} {
		c.Name, c.Nullable = string(c.Type)+` "`+string(rune('a'+len(t.Columns))), len(t.Columns)%3 > 0
		t.Columns = append(t.Columns, c)
	}
	return t
}

func randomRow(random *rand.Rand, t *schema.Table) schema.Row {
	row := make(schema.Row, len(t.Columns))
	for i := range row {
		v := &row[i]
		if v.Null = t.Optional(i) && random.IntN(4) == 0; v.Null {
			continue
		}
		switch t.Columns[i].Kind() {
		case schema.KindInt16, schema.KindInt32, schema.KindYear, schema.KindDate:
			v.Int = int64(int16(random.Int()))
		case schema.KindInt64:
			v.Int = int64(random.Uint64())
		case schema.KindTime, schema.KindDateTime:
			v.Int = (random.Int64N(1e9) - 5e8) * 1000
		case schema.KindTimestamp:
			v.Int = random.Int64N(2e15)
		case schema.KindBool:
			v.Int = random.Int64N(2)
		case schema.KindFloat32:
			v.Int = int64(math.Float32bits(float32(random.NormFloat64())))
		case schema.KindFloat64:
			v.Int = int64(math.Float64bits(random.NormFloat64() * 1e200))
		case schema.KindDecimal:
			v.Bytes = schema.Unscaled{random.Uint64() >> 2}.Append(nil, random.IntN(2) == 0)
		case schema.KindText, schema.KindJSON:
			for range random.IntN(12) {
				v.Bytes = append(v.Bytes, []string{"a", `"`, `\`, "\x00", "\n", "\x1f", "é", "🌊", "null", "}"}[random.IntN(10)]...)
			}
		case schema.KindBits, schema.KindBytes:
			v.Bytes = binary.LittleEndian.AppendUint64(nil, random.Uint64())
		case schema.KindGeometry:
			v.Bytes = append(binary.LittleEndian.AppendUint32(nil, random.Uint32N(2)*4326), 1, 1, 0, 0, 0)
			v.Bytes = append(binary.LittleEndian.AppendUint64(v.Bytes, math.Float64bits(random.Float64())), make([]byte, 8)...)
		case schema.KindVector:
			for range random.IntN(4) {
				v.Bytes = binary.LittleEndian.AppendUint32(v.Bytes, math.Float32bits(random.Float32()))
			}
		}
	}
	return row
}

// source has a transaction block in some of the encodings.
func source(encoding Encoding) *Source {
	src := &Source{CommitMicros: 1e15 + 1, NowMicros: 2e15, GTID: []byte("u:1"), File: "binlog.000001", Pos: 4, Thread: 9}
	if encoding.Decimals == DecimalText {
		src.Transaction, src.TotalOrder, src.TableOrder = "u:1", 100, 10
	}
	return src
}

func stamped(t testing.TB, encoding Encoding) (*Codec, *Stamp) {
	t.Helper()
	codec := encoding.Codec("my-job", everyKind())
	stamp := &Stamp{}
	codec.Stamp(stamp, source(encoding))
	return codec, stamp
}

func TestEnvelopesReadBackAndSuitOtherReaders(t *testing.T) {
	for _, format := range encodings {
		codec, stamp := stamped(t, format)
		random := rand.New(rand.NewPCG(3, 4))
		var reader Reader
		for range 300 {
			before, after := randomRow(random, everyKind()), randomRow(random, everyKind())
			if random.IntN(2) == 0 {
				before = nil
			}
			codec.Stamp(stamp, source(format))
			value := codec.AppendValue(nil, Update, before, after, stamp, 7)
			gotBefore, gotAfter, err := reader.Read(codec, value)
			if diff := cmp.Diff([]schema.Row{before, after}, []schema.Row{gotBefore, gotAfter}, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Fatalf("%v: %v\n%s", format, err, diff)
			}
			if op, micros, err := reader.Origin(codec); op != Update || micros != 1e15+1 || err != nil {
				t.Fatalf("%v: Origin gave %c, %d, %v", format, op, micros, err)
			}
			plain, plainStamp := stamped(t, Encoding{Format: JSONSchemaless, Decimals: format.Decimals})
			if line, err := codec.AppendJSON(nil, value); string(line) != string(plain.AppendValue(nil, Update, before, after, plainStamp, 7)) {
				t.Fatalf("%v: AppendJSON gave %s, %v", format, line, err)
			}
			if codec.IsTruncate(value) || !codec.IsTruncate(codec.AppendValue(nil, Truncate, nil, nil, stamp, 0)) {
				t.Fatalf("%v: IsTruncate is wrong", format)
			}
			if codec.IsNew(value) != (before == nil) {
				t.Fatalf("%v: IsNew is wrong for %q", format, value)
			}
			var whole struct {
				Op      string `avro:"op"`
				Payload struct{ Op string }
			}
			if format.Format == Avro {
				var parsed avro.Schema
				_, text := codec.AvroSchemas()
				if parsed, err = avro.ParseWithCache(text, "", &avro.SchemaCache{}); err == nil {
					err = avro.Unmarshal(parsed, value[len(codec.valuePrefix):], &whole)
				}
			} else {
				err = json.Unmarshal(value, &whole)
			}
			if err != nil || whole.Op+whole.Payload.Op != "u" {
				t.Fatalf("%v: another reader got %+v, %v from %q", format, whole, err, value)
			}
		}
	}
}

// The fingerprint is what SchemaNormalization of Apache Avro 1.12 for Java gives for this schema.
func TestAvroRecordsStartWithTheSpecifiedFingerprint(t *testing.T) {
	if codec, _ := stamped(t, Encoding{Format: Avro}); string(codec.valuePrefix) != "\xc3\x01\x67\xe2\xf2\xb7\xbd\x23\xf8\xc1" {
		t.Errorf("records start with %x", codec.valuePrefix)
	}
}

func TestRowsCostNoAllocation(t *testing.T) {
	for _, format := range encodings {
		codec, stamp := stamped(t, format)
		row := randomRow(rand.New(rand.NewPCG(5, 6)), everyKind())
		var reader Reader
		var value []byte
		if allocations := testing.AllocsPerRun(100, func() {
			value = codec.AppendValue(value[:0], Update, row, row, stamp, 0)
			_, _, _ = reader.Read(codec, value)
		}); allocations > 0 {
			t.Errorf("%v: %v allocations a row", format, allocations)
		}
	}
}

func BenchmarkEnvelope(b *testing.B) {
	for _, format := range encodings {
		codec, stamp := stamped(b, format)
		row := randomRow(rand.New(rand.NewPCG(5, 6)), everyKind())
		value := codec.AppendValue(nil, Create, nil, row, stamp, 0)
		b.Run(fmt.Sprint(format)+"/write", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				value = codec.AppendValue(value[:0], Create, nil, row, stamp, 0)
			}
		})
		b.Run(fmt.Sprint(format)+"/read", func(b *testing.B) {
			b.ReportAllocs()
			var reader Reader
			for b.Loop() {
				if _, _, err := reader.Read(codec, value); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	var codecs []*Codec
	for _, format := range encodings[2:4] {
		codec, stamp := stamped(f, format)
		codecs = append(codecs, codec)
		f.Add(codec.AppendValue(nil, Create, nil, randomRow(rand.New(rand.NewPCG(7, 8)), everyKind()), stamp, 0))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		for _, codec := range codecs {
			var reader Reader
			before, after, err := reader.Read(codec, value)
			_, _, _ = reader.Origin(codec)
			_, _ = codec.AppendJSON(nil, value)
			if (err == nil) != (before != nil || after != nil) || len(reader.scratch) > 4*len(value) {
				t.Fatalf("got %v, %v, %v with %d bytes of scratch", before, after, err, len(reader.scratch))
			}
		}
	})
}

func TestNamesAreEscapedOneToOne(t *testing.T) {
	legalTopic, legalAvro := regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`), regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	random := rand.New(rand.NewPCG(9, 10))
	word := func() (w string) {
		for range 1 + random.IntN(4) {
			w += []string{"_", "x", "2E", ".", "_x2E", "5F", "1", "-", "库库库库库库库库库"}[random.IntN(9)]
		}
		return w
	}
	topics, names := map[string]schema.Name{}, map[string]string{}
	for range 30_000 {
		name := schema.Name{DB: word(), Table: word()}
		topic, escaped := TopicTemplate("").Name("job", name), avroName(name.Table)
		if other, taken := topics[topic]; taken && other != name || !legalTopic.MatchString(topic) {
			t.Fatalf("%q became the topic %s, which %q has", name, topic, other)
		}
		if other, taken := names[escaped]; taken && other != name.Table || !legalAvro.MatchString(escaped) {
			t.Fatalf("%q became the Avro name %s, which %q has", name.Table, escaped, other)
		}
		topics[topic], names[escaped] = name, name.Table
	}
	if got := TopicTemplate("").Name("shop", schema.Name{DB: "my_db", Table: "order_items"}); got != "shop.my_db.order_items" {
		t.Errorf("a plain name became %s", got)
	}
}

func TestTopicTemplates(t *testing.T) {
	for text, want := range map[string]string{
		"cdc-${Table_Name}": "cdc-a_x20b", "${database_name}_${table_name}.${name}": "db_a_x20b.job",
		"${name}.${database_name}": "", "${table_name}/x": "", "${table}.${table_name}": "",
	} {
		var template TopicTemplate
		err := template.UnmarshalText([]byte(text))
		if got := template.Name("job", schema.Name{DB: "db", Table: "a b"}); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}
