package rules

import (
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
