package postgres

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/schema"
)

// Template is the value of target.table.
type Template struct{ schema, table string }

// DefaultTemplate returns public.st_${table_name}.
func DefaultTemplate() Template { return Template{"public", "st_${table_name}"} }

// UnmarshalText parses [schema.]table.
func (t *Template) UnmarshalText(text []byte) error {
	parts := strings.Split(strings.ToLower(string(text)), ".")
	if len(parts) == 1 {
		parts = []string{"public", parts[0]}
	}
	if len(parts) != 2 || slices.Contains(parts, "") || strings.Contains(expand(parts[0]+parts[1], schema.Name{}), "${") {
		return fmt.Errorf("is %q: write schema.table, in which ${database_name} and ${table_name} stand for the source's names", text)
	}
	t.schema, t.table = parts[0], parts[1]
	return nil
}

func expand(template string, source schema.Name) string {
	return strings.NewReplacer("${database_name}", source.DB, "${table_name}", source.Table).Replace(template)
}

func (t Template) target(source schema.Name) Name {
	return Name{fit(expand(t.schema, source)), fit(expand(t.table, source))}
}

// home returns the schema of apply's own tables: the targets', or one of its own where those differ from table to table.
func (t Template) home() string {
	if strings.Contains(t.schema, "${") {
		return "millrace"
	}
	return fit(t.schema)
}

// Name is a table or index in PostgreSQL.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

func (n Name) String() string { return n.Schema + "." + n.Table }

func (n Name) sql() string { return pgx.Identifier{n.Schema, n.Table}.Sanitize() }

// helper names an object that apply keeps beside a table.
func (n Name) helper(kind string, details ...string) Name {
	sum := sha256.Sum256([]byte(n.Table + "\x00" + strings.Join(details, "\x00")))
	return Name{n.Schema, fmt.Sprintf("millrace_%s_%x", kind, sum[:8])}
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// maxName is PostgreSQL's limit, in bytes. It would cut a longer name silently.
const maxName = 63

// fit lower-cases a name. A long one is cut, and ends in a hash of the whole.
func fit(name string) string {
	if name = strings.ToLower(name); len(name) <= maxName {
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

// columnName returns a column's name in the target. The names of system columns get an underscore, and those that already have some one more.
func columnName(name string) string {
	if slices.Contains(systemColumns, strings.TrimRight(strings.ToLower(name), "_")) {
		name += "_"
	}
	return fit(name)
}
