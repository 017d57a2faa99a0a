package postgres

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

func TestNumericsAreReadBackByTheDriver(t *testing.T) {
	random, types := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for range 5000 {
		digits := make([]byte, 1+random.IntN(65))
		for i := range digits {
			digits[i] = "000019"[random.IntN(6)]
		}
		scale := random.IntN(31)
		value := schema.AppendDecimal(nil, append([]byte("-")[:random.IntN(2)], digits...))
		var got pgtype.Numeric
		if err := types.Scan(pgtype.NumericOID, pgtype.BinaryFormatCode, appendNumeric(nil, value, scale), &got); err != nil {
			t.Fatal(err)
		}
		plain := func(number string) string {
			if strings.Contains(number, ".") {
				return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
			}
			return number
		}
		text, _ := got.MarshalJSON()
		if want := string(schema.AppendDecimalText(nil, value, scale)); plain(string(text)) != plain(want) {
			t.Fatalf("%s arrives as %s", want, text)
		}
	}
}

func TestNULsNeverFoldTwoKeys(t *testing.T) {
	seen := map[string]string{}
	var grow func(key string, left int)
	grow = func(key string, left int) {
		target := string(new(encoder).text(nil, []byte(key), true))
		if other, taken := seen[target]; taken || strings.Contains(target, "\x00") {
			t.Fatalf("%+q becomes %+q, as %+q does", key, target, other)
		}
		if seen[target] = key; left > 0 {
			for _, next := range []string{"\x00", "\uFFFD", "\uFDD0", "a"} {
				grow(key+next, left-1)
			}
		}
	}
	grow("", 6)
}

func TestNamesFitAndStayApart(t *testing.T) {
	long := strings.Repeat("库", 21)
	seen := map[string]bool{}
	for _, name := range []string{"xmin", "XMIN_", "xmax", long, long + "a", long + "b"} {
		got := columnName(name)
		if len(got) > maxName || !utf8.ValidString(got) || seen[got] || got == "xmin" {
			t.Errorf("%s becomes %s", name, got)
		}
		seen[got] = true
	}
}

// BenchmarkSets measures a batch's way from records to what PostgreSQL is sent.
func BenchmarkSets(b *testing.B) {
	const rows = 10_000
	shape := &schema.Table{Name: schema.Name{DB: "d", Table: "t"}, Key: []schema.KeyPart{{}}, Columns: []schema.Column{
		{Name: "id", Type: schema.BigInt}, {Name: "note", Type: schema.Text}, {Name: "price", Type: schema.Decimal, Length: 10, Scale: 2}, {Name: "at", Type: schema.Timestamp},
	}}
	codec := envelope.New(envelope.Avro, "job", shape)
	var records []*kgo.Record
	for id := range int64(rows) {
		row := schema.Row{{Int: id}, {Bytes: []byte("some text")}, {Bytes: []byte{1, 2}}, {Int: 1e15}}
		records = append(records, &kgo.Record{Key: codec.AppendKey(nil, row), Value: codec.AppendValue(nil, envelope.Create, nil, row, &envelope.Stamp{}, 0)})
	}
	var w writing
	var reducer batch.Reducer
	part, target := Part{Table: &Table{plan: &plan{Codec: codec}}}, newRelation(Name{}, shape, false)
	b.ReportAllocs()
	for b.Loop() {
		part.Changes = reducer.Reduce(part.Changes[:0], codec, false, records)
		if err := w.sets.fill(&w.reader, &w.encoder, part, target, true); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
