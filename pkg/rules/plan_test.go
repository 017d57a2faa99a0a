package rules

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/schema"
)

const typical = `
  - match: 'shop\.customers'
    drop: [ssn]
    mask: {phone: redact, email: hash}
    salt: pepper
    where: 'country != "XX"'
    set: {credit: 'round((credit ?? 0) * 1.19, 2)'}
    cast: {credit: string}
`

func BenchmarkApply(b *testing.B) {
	for _, c := range [][2]string{
		{"typical", typical},
		{"drop", forAll(`{drop: [ssn]}`)},
		{"hash", forAll(`{mask: {email: hash}, salt: pepper}`)},
	} {
		b.Run(c[0], func(b *testing.B) {
			plan, row := mustCompile(b, c[1], customers()), ann()
			var s Scratch
			b.ReportAllocs()
			for b.Loop() {
				if _, err := plan.Apply(&s, row); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestTypicalRulesAllocateNothing(t *testing.T) {
	plan, row := mustCompile(t, typical, customers()), ann()
	var s Scratch
	if n := testing.AllocsPerRun(100, func() { _, _ = plan.Apply(&s, row) }); n > 0 {
		t.Errorf("%v allocations a row", n)
	}
}

func TestPlansAndScratchesCanBeShared(t *testing.T) {
	plans := []*Plan{
		mustCompile(t, typical, customers()),
		mustCompile(t, forAll(`{keep: [id], mask: {id: hash}, salt: other}`), customers()),
		mustCompile(t, forAll(`{set: {a: 'upper(email + email)', b: 'credit / id', c: 'id * 9223372036854775807'}}`), customers()),
	}
	var wg sync.WaitGroup
	for seed := range uint64(4) {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(seed, 0))
			var reused Scratch
			for range 1000 {
				plan, row := plans[r.IntN(len(plans))], ann()
				row[0].Int, row[1] = r.Int64N(3), text(strings.Repeat("é", r.IntN(100)))
				want, wantErr := plan.Apply(&Scratch{}, row)
				got, err := plan.Apply(&reused, row)
				if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
					t.Errorf("got %v, %v; want %v, %v", got, err, want, wantErr)
					return
				}
			}
		})
	}
	wg.Wait()
}

// TestNoRuleLiftsAnothersMask adds random rules, before and after, to one that hides ssn.
func TestNoRuleLiftsAnothersMask(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	column := func() string { return pick("id", "email", "ssn", "SSN", "phone", "extra") }
	hiders := mustLoad(t, forAll(`{drop: [ssn]}, {mask: {ssn: redact}}, {mask: {ssn: hash}, salt: s}, {keep: [id, email, phone]}, {set: {ssn: 'nil'}}`)).Rules
	accepted := 0
	for range 5000 {
		set := Set{Rules: []Rule{hiders[r.IntN(len(hiders))]}}
		for range 1 + r.IntN(2) {
			rule := Rule{Match: hiders[0].Match, Salt: "s"}
			for range 1 + r.IntN(2) {
				switch r.IntN(6) {
				case 0:
					rule.Key = []string{column()}
				case 1:
					rule.Keep = []string{"id", column(), column()}
				case 2:
					rule.Drop = []string{column()}
				case 3:
					rule.Mask = map[string]Mask{column(): Mask(pick("redact", "hash"))}
				case 4:
					rule.Set = map[string]string{column(): column() + pick("", ` + ""`)}
				case 5:
					rule.Cast = map[string]string{column(): pick("string", "bytes", "int")}
				}
			}
			set.Rules = slices.Insert(set.Rules, r.IntN(len(set.Rules)+1), rule)
		}
		plan, err := set.Compile(customers())
		slices.Reverse(set.Rules)
		reversed, reversedErr := set.Compile(customers())
		if (err == nil) != (reversedErr == nil) {
			t.Fatalf("%+v: the order matters: %v, or %v", set.Rules, err, reversedErr)
		} else if err != nil {
			continue
		}
		accepted++
		row, err := plan.Apply(&Scratch{}, ann())
		if strings.Contains(fmt.Sprint(err), "078") || slices.ContainsFunc(row, func(v schema.Value) bool { return string(v.Bytes) == "078-05-1120" }) {
			t.Fatalf("%+v publishes ssn", set.Rules)
		}
		if other, _ := reversed.Apply(&Scratch{}, ann()); !reflect.DeepEqual(row, other) || !plan.Shape.Equal(reversed.Shape) {
			t.Fatalf("%+v: the order matters", set.Rules)
		}
	}
	if accepted < 500 {
		t.Errorf("only %d sets were accepted", accepted)
	}
}
