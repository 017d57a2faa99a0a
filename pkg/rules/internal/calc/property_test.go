package calc

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// randomDecimal favours runs of 9 and 0, where carries and roundings go wrong.
func randomDecimal(r *rand.Rand, whole, scale int) string {
	alphabet := []string{"0123456789", "9", "09", "05"}[r.IntN(4)]
	digits := func(n int) string {
		out := make([]byte, n)
		for i := range out {
			out[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(out)
	}
	return []string{"0", "-0"}[r.IntN(2)] + digits(max(whole-r.IntN(2)*r.IntN(whole+1), 0)) + strings.TrimSuffix("."+digits(scale), ".")
}

func rat(t *testing.T, s string) *big.Rat {
	t.Helper()
	n, ok := new(big.Rat).SetString(s)
	if !ok {
		t.Fatalf("%q is no number", s)
	}
	return n
}

// TestDecimalsAgreeWithFractions checks against big.Rat, whose FloatString rounds halves away from zero.
func TestDecimalsAgreeWithFractions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var e Env // reused, so that a leftover in it would show
	for range 3000 {
		var table schema.Table
		var row schema.Row
		var n [2]*big.Rat
		for i, name := range []string{"a", "b"} {
			whole, scale := 1+r.IntN(17), r.IntN(16)
			written := randomDecimal(r, whole, scale)
			column, value := schema.Column{Name: name, Type: schema.Decimal, Length: int64(whole + scale), Scale: scale}, dec(written)
			if n[i] = rat(t, written); scale == 0 {
				column, value = schema.Column{Name: name, Type: schema.BigInt}, schema.Value{Int: n[i].Num().Int64()}
			}
			table.Columns, row = append(table.Columns, column), append(row, value)
		}
		a, b, digits := n[0], n[1], r.IntN(12)
		floor := func(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }
		want := map[string]*big.Rat{
			"a + b": new(big.Rat).Add(a, b), "a - b": new(big.Rat).Sub(a, b), "-a": new(big.Rat).Neg(a), "floor(a)": floor(a),
			"a < b ? -1 : (a == b ? 0 : 1)":     big.NewRat(int64(a.Cmp(b)), 1),
			"max(a, b)":                         slices.MaxFunc(n[:], (*big.Rat).Cmp),
			fmt.Sprintf("round(a, %d)", digits): rat(t, a.FloatString(digits)),
		}
		if product := new(big.Rat).Mul(a, b); !a.IsInt() || !b.IsInt() || product.Num().IsInt64() {
			want["a * b"] = product
		}
		if b.Sign() != 0 {
			q := new(big.Rat).Quo(a, b)
			want["a / b"] = rat(t, q.FloatString(table.Columns[0].Scale+4))
			want[fmt.Sprintf("divide(a, b, %d)", digits)] = rat(t, q.FloatString(digits))
			cut := new(big.Rat).SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
			want["a % b"] = cut.Sub(a, cut.Mul(cut, b))
		}
		for source, value := range want {
			x, err := compile(&table, source, -1)
			if err != nil {
				t.Fatalf("%s: %v", source, err)
			}
			e.Reset(row)
			got, err := spell(x).Eval(&e)
			if err != nil || rat(t, string(got.Bytes)).Cmp(value) != 0 {
				t.Fatalf("%s with a=%s b=%s %v: got %s, %v; want %s", source, a.FloatString(15), b.FloatString(15), table.Columns, got.Bytes, err, value.FloatString(30))
			}
		}
		nearest, _ := a.Float64()
		if got, _ := Double(Read(&table, 0, false)).Eval(&e); math.Float64frombits(uint64(got.Int)) != nearest {
			t.Fatalf("%s as a double: got %v", a.FloatString(15), math.Float64frombits(uint64(got.Int)))
		}
	}
}

var forms = strings.Split(`X + X;X - X;X * X;X / X;X % X;-X;!X;X == X;X < X;X && X;X || X;X ?? X;X ?? X;X ? X : X;qty > 0 ? X : X;X in [X, X];X[X:X];X[:X];`+
	`abs(X);round(X);round(X, 1);floor(X);ceil(X);min(X, X);max(X, X, X);divide(X, X, 2);int(X);float(X);string(X);len(X);upper(X);trim(X, X);`+
	`replace(X, X, X);split(X, X)[X];indexOf(X, X);X contains X;date(X);datetime(X);duration(X);seconds(X);year(X);X matches X`, ";")

var literals = strings.Split(`nil;true;0;1;-1;300;2000;0.0;0.5;99.999;1e300;9223372036854775807;"";"e";"ßß";"12";"1h";"2024-01-01";"9999-12-31 23:59:59.5";b"a"`, ";")

// randomExpression grows an expression from parts that compile, so that deep ones compile too.
func randomExpression(r *rand.Rand, parts []string) string {
	pieces := strings.Split(forms[r.IntN(len(forms))], "X")
	for i := range len(pieces) - 1 {
		pieces[i] += "(" + parts[r.IntN(len(parts))] + ")"
	}
	return strings.Join(pieces, "")
}

// misfit says why a value is not one of a column, or nothing. The encoders and the target trust the type.
func misfit(c schema.Column, v schema.Value) string {
	x := typed(c)
	switch {
	case v.Null && !c.Nullable:
		return "NULL"
	case v.Null:
	case x.class == integer && (v.Int < x.low || v.Int > x.high), x.class == boolean && v.Int>>1 != 0:
		return "out of range"
	case x.class == decimal && new(big.Int).Abs(x.load(new(big.Int), &Env{}, v, c.Scale)).Cmp(&tens[c.Precision()]) >= 0:
		return "too many digits"
	case x.class == decimal && (c.Scale > c.Precision() || c.Scale > maxScale || c.Precision() > maxPrecision):
		return "no such decimal"
	case x.class == float && (math.IsInf(x.float(v), 0) || math.IsNaN(x.float(v))):
		return "not finite"
	case x.class == text && (!utf8.Valid(v.Bytes) || int64(utf8.RuneCount(v.Bytes)) > x.chars):
		return "too long, or not UTF-8"
	case x.dated() && (x.micros(v) < startOfCalendar*schema.Day || x.micros(v) >= endOfCalendar*schema.Day):
		return "outside the calendar"
	case (x.class == moment || x.class == duration) && scaleOf(v.Int) > c.Scale, x.class == duration && max(v.Int, -v.Int) > maxTime:
		return "too fine or too long"
	}
	return ""
}

func TestAnyExpressionIsRefusedOrYieldsItsType(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	table, row := sample()
	other := slices.Clone(row)
	for name, value := range map[string]schema.Value{
		"qty": {Int: math.MinInt32}, "tiny": {Int: -128}, "big": {Int: math.MinInt64}, "huge": dec("0"), "price": dec("-99999999.99"),
		"credit": dec("99999999.99"), "wide": dec("0"), "f": null, "d": floatValue(math.MaxFloat64), "flag": {}, "y": null, "born": null,
		"made": at("9999-12-31 23:59:59.999"), "took": {Int: maxTime}, "name": str(strings.Repeat("ß", 20)), "note": str("12"), "email": {}, "state": null,
	} {
		other[table.Find(name)] = value
	}
	parts := slices.Clone(literals)
	for _, column := range table.Columns {
		parts = append(parts, "`"+column.Name+"`")
	}
	leaves, compiled := len(parts), 0
	targets := strings.Fields("string int double boolean date datetime bytes decimal(5,2) decimal(65,30)")
	var e Env
	for range 60000 {
		source := randomExpression(r, parts[:[]int{leaves, len(parts)}[r.IntN(2)]])
		x, err := compile(table, source, r.IntN(2*len(row))-len(row))
		if err != nil {
			continue
		}
		if compiled++; len(source) < 80 {
			parts = append(parts, source)
		}
		results := []*Expr{x, Hash(x, "salt")}
		target, _ := ParseTarget(targets[r.IntN(len(targets))])
		if cast, err := target.Cast(x); err == nil {
			results = append(results, cast)
		}
		for i, result := range results {
			for _, row := range []schema.Row{row, other} {
				e.Reset(row)
				if v, err := result.Eval(&e); err == nil && misfit(result.Type, v) != "" {
					t.Fatalf("%s (result %d, cast %s) gives %v for %s: %s", source, i, target, v, typeName(result.Type), misfit(result.Type, v))
				}
			}
		}
	}
	if compiled < 5000 {
		t.Errorf("only %d expressions compiled", compiled)
	}
}

func TestDamagedExpressionsNeverPanic(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	table, row := sample()
	all := cases(readCases(t, "values.txt"))
	refused := 0
	for range 20000 {
		a, b := all[r.IntN(len(all))][0], all[r.IntN(len(all))][0]
		x, err := compile(table, a[:r.IntN(len(a)+1)]+b[r.IntN(len(b)+1):], -1)
		if strings.HasPrefix(shown(x, err, row), "refused") {
			refused++
		}
	}
	if refused == 0 || refused == 20000 {
		t.Errorf("%d were refused", refused)
	}
}
