package calc

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

func str(s string) schema.Value { return schema.Value{Bytes: []byte(s)} }

func dec(s string) schema.Value { return schema.Value{Bytes: schema.AppendDecimal(nil, []byte(s))} }

func at(s string) schema.Value {
	t, err := time.Parse(time.DateTime, s)
	if err != nil {
		panic(err)
	}
	return schema.Value{Int: t.UnixMicro()}
}

// sample returns a table with a column of each kind, and one row. Its key is a date that does not exist.
func sample() (*schema.Table, schema.Row) {
	table, row := &schema.Table{Key: []schema.KeyPart{{Column: 0}}}, schema.Row{}
	impossible, _ := schema.Days(2023, 2, 30)
	for _, c := range []struct {
		schema.Column
		schema.Value
	}{
		{schema.Column{Name: "odd_day", Type: schema.Date}, schema.Value{Int: impossible}},
		{schema.Column{Name: "qty", Type: schema.Int}, schema.Value{Int: 3}},
		{schema.Column{Name: "tiny", Type: schema.TinyInt, Nullable: true}, null},
		{schema.Column{Name: "big", Type: schema.BigInt}, schema.Value{Int: math.MaxInt64}},
		{schema.Column{Name: "huge", Type: schema.BigInt, Unsigned: true}, dec("18446744073709551615")},
		{schema.Column{Name: "Price", Type: schema.Decimal, Length: 10, Scale: 2}, dec("19.99")},
		{schema.Column{Name: "credit", Type: schema.Decimal, Length: 10, Scale: 2, Nullable: true}, null},
		{schema.Column{Name: "wide", Type: schema.Decimal, Length: 65, Scale: 30}, dec("-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30))},
		{schema.Column{Name: "f", Type: schema.Float, Nullable: true}, schema.Value{Int: int64(math.Float32bits(0.1))}},
		{schema.Column{Name: "d", Type: schema.Double}, floatValue(-2.5)},
		{schema.Column{Name: "flag", Type: schema.Bit, Length: 1}, truth(true)},
		{schema.Column{Name: "bits", Type: schema.Bit, Length: 10}, schema.Value{Bytes: []byte{5, 2}}},
		{schema.Column{Name: "y", Type: schema.Year, Nullable: true}, schema.Value{Int: 1999}},
		{schema.Column{Name: "born", Type: schema.Date}, schema.Value{Int: -1}},
		{schema.Column{Name: "made", Type: schema.DateTime, Scale: 3}, at("1969-12-31 23:59:58.25")},
		{schema.Column{Name: "seen", Type: schema.Timestamp}, at("2024-03-10 06:30:00")},
		{schema.Column{Name: "took", Type: schema.Time, Scale: 1}, schema.Value{Int: -schema.Clock(100, 2, 3, 500000)}},
		{schema.Column{Name: "name", Type: schema.VarChar, Length: 20, Charset: "latin1"}, str(" Zoë Ünal")},
		{schema.Column{Name: "note", Type: schema.Text, Length: 65535, Nullable: true}, null},
		{schema.Column{Name: "email", Type: schema.Char, Length: 30}, str("zoe@example.com")},
		{schema.Column{Name: "state", Type: schema.Enum, Labels: []string{"new", "paid"}, Nullable: true}, str("paid")},
		{schema.Column{Name: "doc", Type: schema.JSON}, str(`{"a": 1}`)},
		{schema.Column{Name: "raw", Type: schema.VarBinary, Length: 4}, str("\x00\xff")},
		{schema.Column{Name: "place", Type: schema.Point}, str("\x00\x00\x00\x00\x01")},
		{schema.Column{Name: "vec", Type: schema.Vector}, str("\x00\x00\x80\x3f\x00\x00\x00\xc0")},
		{schema.Column{Name: "unit price", Type: schema.Int}, schema.Value{Int: 4}},
		{schema.Column{Name: "in", Type: schema.Int}, schema.Value{Int: 5}},
		{schema.Column{Name: "Größe", Type: schema.Int}, schema.Value{Int: 6}},
		{schema.Column{Name: "count", Type: schema.Int}, schema.Value{Int: 7}},
	} {
		table.Columns, row = append(table.Columns, c.Column), append(row, c.Value)
	}
	return table, row
}

func compile(table *schema.Table, source string, replaced int) (*Expr, error) {
	syntax, err := Parse(source)
	if err != nil {
		return nil, err
	}
	return syntax.Value(table, replaced)
}

// shown returns the value of x as text, or its error.
func shown(x *Expr, err error, row schema.Row) string {
	if err != nil {
		return "refused: " + err.Error()
	}
	var e Env
	e.Reset(row)
	switch v, err := spell(x).Eval(&e); {
	case err != nil:
		return "failed: " + err.Error()
	case v.Null:
		return "NULL"
	default:
		return string(v.Bytes)
	}
}

func typeName(c schema.Column) string {
	name := string(c.Type)
	if c.Length+int64(c.Scale) > 0 && c.Type != schema.Text && c.Type != schema.Blob {
		name += strings.TrimSuffix(fmt.Sprintf("(%d,%d", c.Length, c.Scale), ",0") + ")"
	}
	if c.Nullable {
		name += "?"
	}
	return name
}

// cases reads lines of `input => want`.
func cases(lines string) (pairs [][2]string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		if input, want, ok := strings.Cut(line, "=>"); ok {
			pairs = append(pairs, [2]string{strings.TrimSpace(input), strings.TrimSpace(want)})
		}
	}
	return pairs
}

// agrees compares a value exactly, and an error by a part of its text.
func agrees(got, want string) bool {
	if kind, part, _ := strings.Cut(want, ": "); kind == "refused" || kind == "failed" {
		return strings.HasPrefix(got, kind) && strings.Contains(got, part)
	}
	return got == want
}

func TestValues(t *testing.T) {
	table, row := sample()
	for _, c := range cases(readCases(t, "values.txt")) {
		x, err := compile(table, c[0], -1)
		if got := shown(x, err, row); !agrees(got, c[1]) {
			t.Errorf("%s\ngot  %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestTypes(t *testing.T) {
	table, _ := sample()
	for _, c := range cases(readCases(t, "types.txt")) {
		column, source, _ := strings.Cut(c[0], " = ")
		x, err := compile(table, source, table.Find(column))
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
		} else if got := typeName(x.Type); got != c[1] || x.Type.Labels != nil && !x.Copies() {
			t.Errorf("%s: got %s %q, want %s", c[0], got, x.Type.Labels, c[1])
		}
	}
}

func TestCasts(t *testing.T) {
	table, row := sample()
	for _, c := range cases(readCases(t, "casts.txt")) {
		source, name, _ := strings.Cut(c[0], " as ")
		x, err := compile(table, source, -1)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		target, err := ParseTarget(name)
		if err == nil {
			x, err = target.Cast(x)
		}
		if got := shown(x, err, row); !agrees(got, c[1]) {
			t.Errorf("%s\ngot  %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestAnImpossibleDateKeepsItsOwnTextInAKey(t *testing.T) {
	table, row := sample()
	if got := shown(Read(table, 0, true), nil, row); got != "2023-02-30" {
		t.Errorf("got %s", got)
	}
}

func TestLimits(t *testing.T) {
	table, row := sample()
	row[table.Find("note")] = str(strings.Repeat("a", 1000))
	doubling := "qty"
	for range 40 {
		doubling = "(1 < (" + doubling + " ? 1 : 2) < 3)"
	}
	for source, want := range map[string]string{
		strings.Repeat(" ", maxBytes) + "1":                       "refused: longer than",
		strings.Repeat("1+", 600) + "1":                           "refused: more than 1000 parts",
		strings.Repeat("(", 12000):                                "refused: nesting",
		doubling:                                                  "refused: more than 1000 parts",
		`replace(replace(note, "a", note), "a", note)`:            "failed: 64 MB",
		`name matches "` + strings.Repeat("[a-z]{1000}", 6) + `"`: "refused: too large",
		strings.Repeat("replace(", 9) + `"a"` + strings.Repeat(`, "a", "aaaaaaaaaa")`, 9): "refused: a constant is longer",
	} {
		x, err := compile(table, source, -1)
		if got := shown(x, err, row); !agrees(got, want) {
			t.Errorf("%.50s\ngot  %.200s\nwant %s", source, got, want)
		}
	}
}

func readCases(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
