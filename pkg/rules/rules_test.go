package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/schema"
)

type file struct {
	Rules []Rule `koanf:"rules"`
}

func (f *file) Validate() error { return Set{Rules: f.Rules}.Validate() }

// load reads the entries of `rules` the way capture does.
func load(t testing.TB, entries string) (Set, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte("rules:\n"+entries), 0o600); err != nil {
		t.Fatal(err)
	}
	var f file
	err := config.Load(path, &f)
	return Set{Rules: f.Rules}, err
}

func mustLoad(t testing.TB, entries string) Set {
	t.Helper()
	set, err := load(t, entries)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func mustCompile(t testing.TB, entries string, table *schema.Table) *Plan {
	t.Helper()
	plan, err := mustLoad(t, entries).Compile(table)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func varchar(name string, length int64) schema.Column {
	return schema.Column{Name: name, Type: schema.VarChar, Length: length, Nullable: true, Charset: "utf8mb4", Collation: "utf8mb4_0900_ai_ci"}
}

func customers() *schema.Table {
	return &schema.Table{
		Name: schema.Name{DB: "shop", Table: "customers"},
		Columns: []schema.Column{
			{Name: "id", Type: schema.Int}, varchar("Email", 100), varchar("ssn", 11), varchar("phone", 20), varchar("country", 2),
			{Name: "credit", Type: schema.Decimal, Length: 10, Scale: 2, Nullable: true},
		},
		Key: []schema.KeyPart{{Column: 0}}, KeyIndex: "PRIMARY",
		ForeignKeys: []schema.ForeignKey{{Name: "fk"}},
	}
}

var null = schema.Value{Null: true}

func text(s string) schema.Value { return schema.Value{Bytes: []byte(s)} }

func number(s string) schema.Value { return schema.Value{Bytes: schema.AppendDecimal(nil, []byte(s))} }

func ann() schema.Row {
	return schema.Row{{Int: 7}, text("ann@example.com"), text("078-05-1120"), text("555-0100"), text("DE"), number("12.50")}
}

// published spells what a plan makes of a row.
func published(t *testing.T, plan *Plan, row schema.Row) string {
	t.Helper()
	out, err := plan.Apply(&Scratch{}, row)
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for i, value := range out {
		one := schema.Table{Columns: plan.Shape.Columns, Key: []schema.KeyPart{{Column: i}}}
		if value.Null {
			parts = append(parts, one.Columns[i].Name+"=NULL")
		} else {
			parts = append(parts, strings.NewReplacer("(", "", ")", "").Replace(one.KeyText(out)))
		}
	}
	return strings.Join(parts, " ")
}

func TestTheDocumentedRule(t *testing.T) {
	plan := mustCompile(t, `
  - match: 'shop\.customers'
    key: [email]
    drop: [ssn]
    mask: {phone: redact}
    where: 'country != "XX"'
    set: {credit: 'credit ?? 0'}
    cast: {credit: string}
`, customers())
	for _, c := range []struct {
		column int
		value  schema.Value
		want   string
	}{
		{0, schema.Value{Int: 7}, `id=7 Email="ann@example.com" phone="***" country="DE" credit="12.50"`},
		{5, null, `id=7 Email="ann@example.com" phone="***" country="DE" credit="0.00"`},
		{3, null, `id=7 Email="ann@example.com" phone=NULL country="DE" credit="12.50"`},
		{4, null, `id=7 Email="ann@example.com" phone="***" country=NULL credit="12.50"`},
		{4, text("XX"), ``},
	} {
		row := ann()
		row[c.column] = c.value
		if got := published(t, plan, row); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestThePlanDescribesItsColumns(t *testing.T) {
	source := customers()
	plan := mustCompile(t, `
  - {match: 'shop\..*', drop: [SSN], where: 'country != "XX"'}
  - {match: '.*customers', key: [EMAIL, id], mask: {Phone: Redact}, set: {Zone: 'lower(country)', area: '1'}}
  - {match: 'shop\.cust', drop: [id]}
`, source)
	if got, want := published(t, plan, ann()), `id=7 Email="ann@example.com" phone="***" country="DE" credit=12.50 area=1 zone="de"`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	var copies []int
	var reads []bool
	for i := range source.Columns {
		copies, reads = append(copies, plan.Copy(i)), append(reads, plan.Reads(i))
	}
	got := fmt.Sprint(plan.From, copies, reads, plan.Filters(), plan.Conceals(), plan.Shape.KeyColumns(), plan.Shape.Columns[1].Nullable, plan.Shape.ForeignKeys)
	if want := "[0 1 -1 4 5 -1 -1] [0 1 -1 -1 3 4] [false false false true true false] true true [1 0] false []"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if !source.Equal(customers()) {
		t.Error("the source's shape was changed")
	}
	if plan := mustCompile(t, `  - {match: .*, set: {n: '1'}, cast: {credit: string}}`, source); plan.Conceals() || plan.Filters() || plan.Shape.KeyIndex != "PRIMARY" {
		t.Errorf("a new column and a cast give %+v", plan)
	}
}

func TestResults(t *testing.T) {
	for entries, want := range map[string]string{
		`{keep: [id, country]}`:                                                  `id=7 country="DE"`,
		`{keep: [id, country, phone]}, {keep: [id, phone, ssn]}`:                 `id=7 phone="555-0100"`,
		`{keep: [id, country]}, {drop: [country, ssn]}`:                          `id=7`,
		`{keep: [id, n], set: {n: 'len(ssn)', last4: 'ssn[-4:]'}}`:               `id=7 last4="1120" n=11`,
		`{keep: [id], set: {mail: email}}`:                                       `id=7 mail="ann@example.com"`,
		`{keep: [email], key: [email]}`:                                          `Email="ann@example.com"`,
		`{keep: [id, phone, country], set: {phone: country, country: phone}}`:    `id=7 phone="DE" country="555-0100"`,
		`{keep: [id, phone], mask: {phone: redact}}, {set: {phone: 'phone'}}`:    `id=7 phone="***"`,
		`{keep: [id, credit], mask: {credit: redact}}, {mask: {credit: redact}}`: `id=7 credit="***"`,
		`{keep: [id]}, {where: 'ssn != nil'}, {where: 'credit > 12'}`:            `id=7`,
		`{where: 'id * 9223372036854775807 > 0'}, {where: 'credit > 13'}`:        ``,
		`{keep: [id], cast: {id: 'decimal(12,2)'}}`:                              `id=7.00`,
	} {
		if got := published(t, mustCompile(t, forAll(entries), customers()), ann()); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", entries, got, want)
		}
	}
}

// forAll makes `{…}, {…}` a list of rules that match every table.
func forAll(entries string) string {
	return "  [{match: '.*', " + strings.ReplaceAll(entries[1:], "}, {", "}, {match: '.*', ") + "]"
}

func TestRefusals(t *testing.T) {
	const early, late = "Validate", "Compile"
	for _, c := range []struct{ entries, when, want string }{
		{`{salt: s}`, early, "rules[0].match is all"},
		{`{dorp: [ssn]}`, early, `"rules[0].drop"`},
		{`{mask: [ssn]}`, early, "as in mask: {phone: redact}"},
		{`{drop: [ssn], where: !deleted }`, early, "in single quotes"},
		{`{keep: []}`, early, "keep is empty"},
		{`{key: [id, ID]}`, early, "twice"},
		{`{mask: {ssn: hash}}`, early, "add `salt:"},
		{`{mask: {ssn: null}}`, early, "redact or hash"},
		{`{mask: {ssn: redact, SSN: hash}, salt: s}`, early, "differs"},
		{`{keep: [id, ssn], drop: [ssn]}`, early, "choose one"},
		{`{drop: [ssn], mask: {ssn: redact}}`, early, "choose one"},
		{`{drop: [ssn], set: {ssn: '1'}}`, early, "choose one"},
		{`{keep: [id], cast: {ssn: int}}`, early, "add it to keep"},
		{`{mask: {ssn: redact}, cast: {ssn: int}}`, early, "remove the cast"},
		{`{mask: {ssn: redact}, set: {copy: ssn}}`, early, "would publish the masked column"},
		{`{cast: {credit: decimal(10,2)}}`, early, "in quotes"},
		{`{where: 'id >'}`, early, "rules[0].where: at character"},
		{`{set: {n: ''}}`, early, `set of "n"`},
		{`{set: {n: 'now()'}}`, early, "not supported"},
		{`{key: [email], mask: {email: redact}}`, early, "use hash"},
		{`{key: [n], set: {n: '1'}}`, early, "part of the key"},

		{`{drop: [sn]}`, late, `rules[0].drop: there is no column "sn" (the nearest are ["ssn"`},
		{`{drop: [ssn]}, {mask: {fone: redact}}`, late, `rules[1].mask: there is no column "fone" (the nearest are ["phone"`},
		{`{keep: [id, mail]}`, late, `"Email"`},
		{`{key: [mail]}`, late, `"Email"`},
		{`{cast: {credits: string}}`, late, `"credit"`},
		{`{where: 'land == "DE"'}`, late, `no column "land"`},
		{`{set: {a: '1', b: 'a'}}`, late, `no column "a"`},
		{`{set: {' n': '1'}}`, late, "1 to 64"},
		{`{where: id}`, late, "true or false"},
		{`{where: 'country > 1'}`, late, "text and an integer"},
		{`{drop: [id]}`, late, "part of the key"},
		{`{keep: [email]}`, late, "part of the key"},
		{`{mask: {id: redact}}`, late, "use hash"},
		{`{set: {id: 'id % 2'}}`, late, "part of the key"},
		{`{cast: {id: boolean}}`, late, "cannot tell all its values apart"},
		{`{key: [phone], cast: {phone: int}}`, late, "cannot tell all its values apart"},
		{`{key: [credit], cast: {credit: 'decimal(10,1)'}}`, late, "cannot tell all its values apart"},
		{`{key: [email]}, {key: [phone]}`, late, "rules[1].key differs from that in rules[0]"},
		{`{key: [email]}, {drop: [email]}`, late, "part of the key"},
		{`{mask: {ssn: redact}}, {mask: {ssn: hash}, salt: s}`, late, "differs"},
		{`{mask: {ssn: hash}, salt: a}, {mask: {ssn: hash}, salt: b}`, late, "differs"},
		{`{cast: {id: string}}, {cast: {id: int}}`, late, "differs"},
		{`{set: {n: '1'}}, {set: {n: '2'}}`, late, "differs"},
		{`{mask: {ssn: redact}}, {set: {copy: 'ssn + ""'}}`, late, "which rules[0] hides"},
		{`{set: {copy: 'ssn + ""'}}, {drop: [ssn]}`, late, "which rules[1] hides"},
		{`{drop: [ssn]}, {drop: [ssn], set: {copy: ssn}}`, late, "which rules[0] hides"},
		{`{keep: [id]}, {set: {ssn: ssn}}`, late, "which rules[0] hides"},
		{`{set: {ssn: '""'}}, {set: {copy: ssn}}`, late, "which rules[0] hides"},
	} {
		when := early
		set, err := load(t, forAll(c.entries))
		if err == nil {
			when = late
			_, err = set.Compile(customers())
		}
		if err == nil || when != c.when || !strings.Contains(err.Error(), c.want) || when == late && !strings.Contains(err.Error(), "shop.customers") {
			t.Errorf("%s\ngot from %s: %v\nwant from %s: %s", c.entries, when, err, c.when, c.want)
		}
	}
	if _, err := load(t, "  - drop: [ssn]"); err == nil || !strings.Contains(err.Error(), "lacks match") {
		t.Errorf("a rule without match: %v", err)
	}
}

func TestANamedKey(t *testing.T) {
	row := ann()
	row[1] = null
	if got := published(t, mustCompile(t, forAll(`{key: [email]}`), customers()), row); !strings.Contains(got, `"email" is NULL`) {
		t.Errorf("a NULL in the key gives %s", got)
	}
	if got := published(t, mustCompile(t, forAll(`{key: [email], where: 'email != nil'}`), customers()), row); got != "" {
		t.Errorf("a NULL in the key of a row that is left out gives %s", got)
	}

	// Zero dates have stand-ins in the source's key, which must not show once they are outside the key.
	zero, _ := schema.Days(0, 0, 0)
	table := &schema.Table{
		Columns: []schema.Column{{Name: "d", Type: schema.Date}, {Name: "dt", Type: schema.DateTime}, {Name: "ts", Type: schema.Timestamp}, {Name: "n", Type: schema.Int}},
		Key:     []schema.KeyPart{{Column: 0}, {Column: 1}, {Column: 2}},
	}
	plan := mustCompile(t, forAll(`{key: [n]}`), table)
	if got := published(t, plan, schema.Row{{Int: zero}, {Int: zero * schema.Day}, {}, {Int: 1}}); got != "d=NULL dt=NULL ts=NULL n=1" {
		t.Errorf("got %s", got)
	}
}

func TestDecimalsAsDouble(t *testing.T) {
	decimal := func(name string, digits int64) schema.Column {
		return schema.Column{Name: name, Type: schema.Decimal, Length: digits, Scale: 2}
	}
	table := &schema.Table{
		Columns: []schema.Column{decimal("short", 15), decimal("long", 16), decimal("plain", 30), decimal("cast", 5), {Name: "u", Type: schema.BigInt, Unsigned: true}},
		Key:     []schema.KeyPart{{Column: 0}, {Column: 1}},
	}
	set := mustLoad(t, forAll(`{cast: {cast: 'decimal(6,3)'}, set: {sum: 'short + 0.2'}}`))
	set.DecimalsAsDouble = true
	plan, err := set.Compile(table)
	if err != nil {
		t.Fatal(err)
	}
	got := published(t, plan, schema.Row{number("0.10"), number("0.10"), number("12345678901234567890.12"), number("0.10"), number("1")})
	if want := "short=0.1 long=0.10 plain=1.2345678901234567e+19 cast=0.100 u=1 sum=0.3"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	table = &schema.Table{Columns: table.Columns[4:]}
	for _, set := range []Set{{}, {DecimalsAsDouble: true}, mustLoad(t, `  - {match: other, drop: [x]}`)} {
		if plan, err := set.Compile(table); plan != nil || err != nil {
			t.Errorf("where nothing applies: %v, %v", plan, err)
		}
	}
}
