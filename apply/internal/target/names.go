package target

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// Template is the value of target.table. Its schema is empty if it names none.
type Template struct{ schema, table string }

var placeholder = regexp.MustCompile(`(?i)\$\{(database_name|schema_name|table_name)\}`)

// UnmarshalText parses [schema.]table.
func (t *Template) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), ".")
	if len(parts) > 2 || slices.Contains(parts, "") || strings.Contains(placeholder.ReplaceAllString(string(text), ""), "${") {
		return fmt.Errorf("is %q: write schema.table, in which ${database_name} and ${table_name} stand for the source's names", text)
	}
	if *t = (Template{table: parts[len(parts)-1]}); len(parts) == 2 {
		t.schema = parts[0]
	}
	return nil
}

// expand fills in the source's names. In MySQL, a schema is a database.
func expand(template string, source schema.Name) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string {
		if strings.EqualFold(found, "${table_name}") {
			return source.Table
		}
		return source.DB
	})
}

// name returns a table's target. A schema without a placeholder, such as public, is not put in upper case.
func (s Settings) name(t Template, letters NameCase, source schema.Name) Name {
	name := Name{s.defaultSchema(), letters.apply(expand(t.table, source))}
	if letters == Upper && !placeholder.MatchString(t.schema) {
		letters = Lower
	}
	if t.schema != "" {
		name.Schema = letters.apply(expand(t.schema, source))
	}
	return name
}

// Home returns the schema of apply's own tables: that of target.table, or one of its own where that differs from table to table.
func (s Settings) Home() string {
	switch {
	case s.IsMySQL():
		return s.defaultSchema()
	case placeholder.MatchString(s.Table.schema):
		return "millrace"
	}
	return s.name(s.Table, s.NameCase, schema.Name{}).Schema
}

// Name is a table or index in the target.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

func (n Name) String() string { return n.Schema + "." + n.Table }

// SQL returns the name, quoted.
func (n Name) SQL() string { return Quote(n.Schema) + "." + Quote(n.Table) }

// Quote returns an identifier of standard SQL.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Helper names an object that apply keeps beside a table.
func (n Name) Helper(kind string, details ...string) Name {
	sum := sha256.Sum256([]byte(n.Table + "\x00" + strings.Join(details, "\x00")))
	return Name{n.Schema, fmt.Sprintf("millrace_%s_%x", kind, sum[:8])}
}

// apply returns a name in the letter case, and no longer than the database takes.
func (c NameCase) apply(name string) string {
	switch c {
	case Upper:
		return fit(strings.ToUpper(name))
	case KeepCase:
		return fit(name)
	default:
		return fit(strings.ToLower(name))
	}
}

// maxName is PostgreSQL's limit, in bytes. It would cut a longer name silently.
const maxName = 63

// fit cuts a long name, and ends it in a hash of the whole.
func fit(name string) string {
	if len(name) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:4])
	end := maxName - len(suffix)
	for !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end] + suffix
}

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// column returns a column's name in the target. The names of PostgreSQL's system columns get an underscore, and those that already have some one more.
func (f Form) column(name string) string {
	if !f.MySQL && slices.Contains(systemColumns, strings.TrimRight(strings.ToLower(name), "_")) {
		name += "_"
	}
	return f.Case.apply(name)
}
