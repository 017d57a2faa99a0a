package form

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

func formOf(keyed bool, columns ...schema.Column) *Form {
	f, shape := &Form{Postgres: true}, &schema.Table{Columns: columns}
	if keyed {
		shape.Key = []schema.KeyPart{{Column: 0}}
	}
	for i, c := range columns {
		f.Add(shape, i, Conversion{To: c})
	}
	return f
}

func TestWhichTextsAreOneValue(t *testing.T) {
	of := func(typ schema.Type) schema.Column { return schema.Column{Type: typ} }
	decimal := schema.Column{Type: schema.Decimal, Length: 65, Scale: 2}
	for _, c := range []struct {
		column       schema.Column
		key          bool
		mySQL, same  string
		otherAndNear []string
	}{
		{of(schema.BigInt), false, "-9223372036854775808", "-9223372036854775808", []string{"9223372036854775808", "x"}},
		{of(schema.Int), false, "0010", "10.00", []string{"10.01", "100", "-10", "1", ""}},
		{decimal, false, "-1.50", "-1.5000", []string{"-1.501", "1.50", "-15.0", "NaN"}},
		{decimal, false, "0.00", "0", []string{"0.001", "NaN"}},
		{of(schema.Float), false, "0.10000000149011612", "0.1", []string{"0.10000001"}},
		{of(schema.Double), false, "-0", "-0", []string{"0"}},
		{of(schema.Double), true, "-0", "0", []string{"5e-324"}},
		{schema.Column{Type: schema.Bit, Length: 9}, false, "256", "100000000", []string{"000000001", "1100000000"}},
		{of(schema.Time), false, "-838:59:58.500", "-838:59:58.5", []string{"838:59:58.5", "-838:59:58.05", "1 day -838:59:58.5"}},
		{of(schema.Timestamp), false, "2024-02-29 01:02:03.000", "2024-02-29 01:02:03+00", []string{"2024-03-01 01:02:03+00", "2024-02-29 01:02:03+00 BC", "infinity"}},
		{of(schema.Date), true, "0000-00-01", "10000-01-02", []string{"10000-01-01", "10000-01-02 00:00:01"}},
		{of(schema.Timestamp), true, "0000-00-00 00:00:00", "1970-01-01 00:00:00+00", []string{"10000-01-01 00:00:00+00"}},
		{of(schema.Text), false, "a\x00\xed\xa0\x80", "a\uFFFD\uFFFD", []string{"a", "A\uFFFD\uFFFD", "a\uFFFD\uFFFD "}},
		{of(schema.Text), true, "\x00\uFDD0", "\uFFFD\uFDD0\uFDD0\uFDD0", []string{"\uFFFD\uFDD0"}},
		{of(schema.Blob), false, "\x00\xff", `\x00ff`, []string{`\x00ff00`, `\x`}},
		{of(schema.JSON), false, `{"a": [1e3, -0.50], "\u0000": "\/"}`, "{\"\uFFFD\": \"/\", \"a\": [1000, -0.5]}", []string{
			"{\"\uFFFD\": \"/\", \"a\": [-0.5, 1000]}", "{\"\uFFFD\": \"/\", \"a\": [1000, 0.5]}", "{\"\uFFFD\": \"/\", \"a\": [100, -0.5]}",
			"{\"a\": \"/\", \"\uFFFD\": [1000, -0.5]}", `{"a": [1000, -0.5]}`, `{"a`, ""}},
		{of(schema.JSON), false, `[[], "1", null]`, `[[],"1",null]`, []string{`[{}, "1", null]`, `[[], 1, null]`, `[["1"], null]`, `[[], "1", "null"]`}},
	} {
		f := formOf(c.key, c.column)
		sum := func(text string, origin Origin) uint64 {
			var d Digest
			row, _ := NewParser(&f.Shape, origin == Target).Parse([][]byte{[]byte(text)})
			f.Digest(&d, row, origin)
			return d.Sum
		}
		want := sum(c.mySQL, Source)
		if sum(c.same, Target) != want {
			t.Errorf("%s: %q is not taken for %q", c.column.Type, c.same, c.mySQL)
		}
		for _, other := range c.otherAndNear {
			if sum(other, Target) == want {
				t.Errorf("%s: %q is taken for %q", c.column.Type, other, c.mySQL)
			}
		}
	}
}

func TestCalendar(t *testing.T) {
	for year := 1; year <= 2400; year++ {
		for _, date := range [][2]int{{1, 1}, {2, 28}, {2, 29}, {2, 30}, {3, 1}, {4, 31}, {12, 31}} {
			text := fmt.Sprintf("%04d-%02d-%02d", year, date[0], date[1])
			want, err := time.Parse(time.DateOnly, text)
			if got, ok := moment([]byte(text), schema.KindDate, false); !ok || got.Null != (err != nil) || err == nil && got.Int*86_400 != want.Unix() {
				t.Fatalf("%s is %+v", text, got)
			}
		}
	}
}

func TestARowCostsNoAllocation(t *testing.T) {
	var columns []schema.Column
	var fields [][]byte
	for typ, text := range map[schema.Type]string{
		schema.BigInt: "12", schema.Decimal: "12345", schema.Double: "0.1", schema.DateTime: "2024-01-02 03:04:05.6",
		schema.Text: "é", schema.Blob: `\x00`, schema.JSON: `{"a": [1.5, "b"]}`,
	} {
		columns, fields = append(columns, schema.Column{Type: typ}), append(fields, []byte(text))
	}
	f, d := formOf(true, columns...), &Digest{}
	parser := NewParser(&f.Shape, true)
	if allocations := testing.AllocsPerRun(10, func() {
		row, _ := parser.Parse(fields)
		f.Digest(d, row, Source)
	}); allocations > 0 {
		t.Fatalf("%v allocations", allocations)
	}
}
