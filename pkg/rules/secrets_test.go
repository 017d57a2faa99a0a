package rules

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/schema"
)

func TestAHashIsTheHMACOfTheValueAtAnyWidth(t *testing.T) {
	for _, c := range []struct {
		column schema.Column
		value  schema.Value
		input  string
	}{
		{schema.Column{Type: schema.TinyInt}, schema.Value{Int: 70}, "70"},
		{schema.Column{Type: schema.BigInt}, schema.Value{Int: -70}, "-70"},
		{schema.Column{Type: schema.BigInt, Unsigned: true}, number("70"), "70"},
		{schema.Column{Type: schema.Decimal, Length: 9, Scale: 3}, number("70.000"), "70"},
		{schema.Column{Type: schema.Decimal, Length: 9, Scale: 3}, number("0.000"), "0"},
		{schema.Column{Type: schema.Decimal, Length: 9, Scale: 3}, number("0.500"), "0.5"},
		{schema.Column{Type: schema.Float}, schema.Value{Int: int64(math.Float32bits(0.1))}, "0.1"},
		{schema.Column{Type: schema.Double}, schema.Value{Int: math.MinInt64}, "0"},
		{schema.Column{Type: schema.Bit, Length: 1}, schema.Value{Int: 1}, "1"},
		{schema.Column{Type: schema.Bit, Length: 9}, text("\x01\x00"), "1"},
		{schema.Column{Type: schema.DateTime}, schema.Value{Int: 10 * schema.Second}, "1970-01-01 00:00:10"},
		{schema.Column{Type: schema.Timestamp, Scale: 6}, schema.Value{Int: 10 * schema.Second}, "1970-01-01 00:00:10"},
		{schema.Column{Type: schema.Date}, schema.Value{Int: 1}, "1970-01-02"},
		{schema.Column{Type: schema.Enum, Labels: []string{"70"}}, text("70"), "70"},
		{schema.Column{Type: schema.Text}, text(""), ""},
		{schema.Column{Type: schema.Binary, Length: 2}, text("\xff\x00"), "\xff\x00"},
	} {
		c.column.Name = "c"
		table := &schema.Table{Columns: []schema.Column{c.column}, Key: []schema.KeyPart{{}}}
		plan := mustCompile(t, forAll(`{mask: {c: hash}, salt: pepper}`), table)
		mac := hmac.New(sha256.New, []byte("pepper"))
		mac.Write([]byte(c.input))
		if got, want := published(t, plan, schema.Row{c.value}), fmt.Sprintf(`c="%x"`, mac.Sum(nil)); got != want {
			t.Errorf("%s: got %s, want the hash of %q", c.column.Type, got, c.input)
		}
	}
}

func TestTheLabelsOfAHiddenEnumAreNotInTheShape(t *testing.T) {
	table := &schema.Table{Columns: []schema.Column{{Name: "id", Type: schema.Int}, {Name: "c", Type: schema.Enum, Labels: []string{"secret"}}}}
	for _, entries := range []string{
		`{drop: [c]}`, `{mask: {c: redact}}`, `{mask: {c: hash}, salt: s}`, `{set: {c: nil}}`, `{set: {c: 'id > 1 ? c : nil'}}`, `{set: {c: 'c[:1]'}}`,
	} {
		if shape := fmt.Sprint(*mustCompile(t, forAll(entries), table).Shape, mustCompile(t, forAll(entries), table).Shape.Columns); strings.Contains(shape, "secret") {
			t.Errorf("%s publishes %s", entries, shape)
		}
	}
}

func TestErrorsHoldNoHiddenValueAndNoSalt(t *testing.T) {
	for entries, want := range map[string]string{
		`{drop: [ssn], set: {n: 'int(ssn)'}}`:                                   `rules[0].set of "n" fails on the row (id)=(7) of shop.customers`,
		`{drop: [ssn], where: 'date(ssn) != nil'}`:                              `rules[0].where fails`,
		`{drop: [ssn], set: {n: 'duration(ssn)'}}`:                              `not a time`,
		`{drop: [ssn], set: {n: ssn}, cast: {n: double}}`:                       `rules[0].set or rules[0].cast of "n"`,
		`{key: [ssn], mask: {ssn: hash}, salt: pepper, cast: {credit: int}}`:    `fails on a row of`,
		`{drop: [ssn], where: 'ssn != "x" "078-05-1120"'}`:                      `unexpected token`,
		`{drop: [ssn], where: 'ssn matches "(078-05-1120"'}`:                    `regular expression`,
		`{mask: {ssn: pepper}}`:                                                 `redact or hash`,
		`{mask: {ssn: hash}, salt: pepper}, {mask: {ssn: hash}, salt: pepper2}`: `differs`,
		`{mask: {ssn: hash}, salt: 1120}`:                                       `put it in quotes`,
		`{mask: {ssn: hash}, salt: [pepper]}`:                                   `salt`,
		`{mask: {ssn: hash}, salt:pepper}`:                                      `space after the colon`,
	} {
		set, err := load(t, forAll(entries))
		var plan *Plan
		if err == nil {
			plan, err = set.Compile(customers())
		}
		if err == nil {
			_, err = plan.Apply(&Scratch{}, ann())
		}
		_, got, _ := strings.Cut(fmt.Sprint(err), "c.yaml") // the folder's name has random digits
		if got == "" {
			got = fmt.Sprint(err)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "1120") || strings.Contains(got, "pepper") {
			t.Errorf("%s\ngot  %s\nwant %s", entries, got, want)
		}
	}
}

func TestHidden(t *testing.T) {
	name := customers().Name
	set := mustLoad(t, forAll(`{drop: [SSN], cast: {id: string}}, {mask: {Phone: redact}, set: {credit: '0'}, keep: [id, phone, credit, Email]}`))
	if got := set.Hidden(name); !slices.Equal(got, []string{"credit", "phone", "ssn"}) {
		t.Errorf("got %q", got)
	}
	for column, want := range map[string]bool{"id": false, "EMAIL": false, "ssn": true, "PHONE": true, "credit": true, "added later": true} {
		if set.Hides(name, column) != want {
			t.Errorf("%s: want %v", column, want)
		}
	}
}

func TestAFingerprintChangesOnlyWithTheOutput(t *testing.T) {
	name := customers().Name
	seen := map[string]string{"": "no rules"}
	for _, alike := range [][]string{
		{`{drop: [a, b]}`, `{drop: [B, A], salt: unused}`, `{drop: [b]}, {drop: [a, b]}`},
		{`{drop: [a]}`},
		{`{keep: [a, b]}`, `{keep: [B, a, c]}, {keep: [a, b, d]}`, `{keep: [a, b], drop: [c]}`, `{keep: [a, b, c]}, {drop: [c]}`},
		{`{key: [a, b]}`, `{key: [A, B]}`},
		{`{key: [b, a]}`},
		{`{mask: {a: redact}}`, `{mask: {A: REDACT}, salt: unused}`},
		{`{mask: {a: hash}, salt: s}`},
		{`{mask: {a: hash}, salt: S}`},
		{`{where: 'a > 1 && b == "x"'}`, `{where: "(A>1) and ` + "`b`" + ` == 'x'"}`},
		{`{where: 'a > 1 && b == "X"'}`},
		{`{where: 'a > 1'}, {where: 'b > 1'}`, `{where: 'b > 1'}, {where: 'a > 1'}`},
		{`{set: {a: 'round(b) + 0.1', c: '1'}}`, `{set: {C: '1', A: 'ROUND(B)+0.1'}}`},
		{`{set: {a: 'round(b) + 0.10', c: '1'}}`},
		{`{set: {a: 'round(b) + 0.10000000000000000001', c: '1'}}`},
		{`{set: {a: 'b'}}`},
		{`{set: {a: '"b"'}}`},
		{`{cast: {a: string}}`, `{cast: {A: TEXT}}`},
		{`{cast: {a: 'decimal(5,0)'}}`, `{cast: {a: 'NUMERIC(5)'}}`},
		{`{cast: {a: 'decimal(5,1)'}}`},
	} {
		want := mustLoad(t, forAll(alike[0])).Fingerprint(name)
		if other, taken := seen[want]; taken {
			t.Errorf("%s has the fingerprint of %s", alike[0], other)
		}
		seen[want] = alike[0]
		for _, entries := range alike {
			if got := mustLoad(t, strings.ReplaceAll(forAll(entries), `'.*'`, `'shop.*'`)).Fingerprint(name); got != want {
				t.Errorf("%s differs from %s", entries, alike[0])
			}
		}
	}
	if got := mustLoad(t, `  - {match: other, drop: [a]}`).Fingerprint(name); got != "" {
		t.Errorf("another table's rule gives %s", got)
	}
	if _, taken := seen[Set{DecimalsAsDouble: true}.Fingerprint(name)]; taken {
		t.Error("decimals as double have no fingerprint of their own")
	}
	// Stored in Kafka: another value makes every job with rules snapshot its tables again after an upgrade.
	if got := mustLoad(t, typical).Fingerprint(name); got != "5e102c4db55715d130bf31fd03deefe4" {
		t.Errorf("got %s", got)
	}
}

func TestWhichRenamesReveal(t *testing.T) {
	set := mustLoad(t, `
  - {match: 'a\..*', drop: [ssn, card], mask: {phone: redact, email: hash, login: hash}, salt: s, set: {note: 'note ?? ""', last4: 'card[-4:]'}}
  - {match: 'b\..*', set: {ssn: 'trim(ssn)'}}`)
	for rename, want := range map[string]bool{
		"a.t.ssn a.t.tax": true, "a.t.ssn a.t.note": true, "a.t.ssn a.t.card": true, "a.t.phone a.t.email": true, "a.t.ssn b.t.ssn": true, "a.t.ssn c.t.ssn": true,
		"a.t.ssn a.t.SSN": false, "a.t.ssn a.t.phone": false, "a.t.email a.t.login": false, "a.t.email a.t.ssn": false, "a.t.card a.u.card": false, "a.t.id a.t.n": false,
	} {
		p := strings.FieldsFunc(rename, func(r rune) bool { return r == '.' || r == ' ' })
		if set.Reveals(schema.Name{DB: p[0], Table: p[1]}, p[2], schema.Name{DB: p[3], Table: p[4]}, p[5]) != want {
			t.Errorf("%s: want %v", rename, want)
		}
	}
}
