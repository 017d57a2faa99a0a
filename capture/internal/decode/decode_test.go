package decode

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/schema"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	b, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// One row, (-2, 'café', -1234.50, '2024-02-29 01:02:03', {"a": [1, "x"]}, 'b'), in each of MySQL's formats.
const (
	layout    = "06" + "030ff612f5fe" + "08" + "2800" + "0a02" + "00" + "04" + "f701" + "00"
	binaryDoc = "0001001800" + "0b000100" + "020c00" + "61" + "02000c00" + "050100" + "0c0a00" + "0178"
	logged    = "00" + "feffffff" + "05636166c3a9" + "7ffffb2dcd" + "99b2ba1083" + "19000000" + binaryDoc + "02"
	selected  = "00" + "feffffff" + "05636166c3a9" + "082d313233342e3530" + "07e807021d010203" + "0f7b2261223a205b312c202278225d7d" + "0200000000000000"
)

func sample(t testing.TB) (*Table, *Logged) {
	t.Helper()
	table, err := Compile(&schema.Table{Columns: []schema.Column{
		{Type: schema.Int}, {Type: schema.VarChar, Length: 10, Charset: "utf8mb4"}, {Type: schema.Decimal, Length: 10, Scale: 2},
		{Type: schema.DateTime}, {Type: schema.JSON}, {Type: schema.Enum, Labels: []string{"a", "b"}},
	}}, func(name string) (*charset.Charset, error) { return charset.Load(name, nil) })
	if err != nil {
		t.Fatal(err)
	}
	bound, err := table.Bind(unhex(t, layout))
	if err != nil {
		t.Fatal(err)
	}
	return table, bound
}

func TestBothFormatsGiveOneRowWithoutAllocating(t *testing.T) {
	want := schema.Row{
		{Int: -2}, {Bytes: []byte("café")}, {Bytes: unhex(t, "fe1dc6")}, {Int: 1_709_168_523_000_000}, {Bytes: []byte(`{"a": [1, "x"]}`)}, {Bytes: []byte("b")},
	}
	table, bound := sample(t)
	image, packet := unhex(t, logged), unhex(t, selected)
	var fromLog, fromSelect Buffer
	allocations := testing.AllocsPerRun(10, func() {
		rest, err := bound.Row(&fromLog, image)
		if err = errors.Join(err, table.Selected(&fromSelect, packet)); err != nil || len(rest) > 0 {
			t.Fatalf("%v, with %x left", err, rest)
		}
	})
	if diff := cmp.Diff([]schema.Row{want, want}, []schema.Row{fromLog.Row, fromSelect.Row}); diff != "" || allocations > 0 {
		t.Errorf("%v allocations\n%s", allocations, diff)
	}
}

func TestAnotherTablesMapIsRefused(t *testing.T) {
	table, _ := sample(t)
	for name, other := range map[string]string{
		"a column fewer": "05" + "030ff612f5" + "06" + "28000a020004" + "00",
		"another type":   "06" + "080ff612f5fe" + "08" + "28000a020004f701" + "00",
		"another scale":  "06" + "030ff612f5fe" + "08" + "28000a030004f701" + "00",
		"nullable":       "06" + "030ff612f5fe" + "08" + "28000a020004f701" + "02",
	} {
		if _, err := table.Bind(unhex(t, other)); !errors.Is(err, ErrShape) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkRow(b *testing.B) {
	table, bound := sample(b)
	image, packet := unhex(b, logged), unhex(b, selected)
	var buffer Buffer
	b.Run("binlog", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = bound.Row(&buffer, image)
		}
	})
	b.Run("select", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_ = table.Selected(&buffer, packet)
		}
	})
}

func FuzzRow(f *testing.F) {
	table, _ := sample(f)
	f.Add(unhex(f, layout), unhex(f, logged))
	f.Add(unhex(f, layout), unhex(f, selected))
	f.Fuzz(func(t *testing.T, layout, row []byte) {
		var buffer Buffer
		if err := table.Selected(&buffer, row); err != nil && !errors.Is(err, ErrShape) {
			t.Fatal(err)
		}
		if bound, err := table.Bind(layout); err == nil {
			if rest, err := bound.Row(&buffer, row); err == nil && len(rest) >= len(row) {
				t.Fatal("a row took no bytes")
			}
		}
	})
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{binaryDoc, "0b000000000000f83f", "0ff6050302817f00", "0f0c080000000000000000", "0f0f02cafe"} {
		f.Add(unhex(f, seed))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		if text, ok := appendDocument(nil, doc); ok && !json.Valid(text) {
			t.Fatalf("%x printed as %q", doc, text)
		}
	})
}
