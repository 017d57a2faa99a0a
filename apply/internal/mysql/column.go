package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// column is a source column as the target has it.
type column struct {
	index              int // in the source's row
	name               string
	source             *schema.Column
	kind               schema.Kind
	role               target.Role
	typ                sqlType
	charset, collation string
	key, required      bool
	// converted is set if typ is not the usual one.
	converted bool
}

func columnOf(of target.Column) column {
	s := of.Source
	c := column{index: of.Index, name: of.Name, source: s, kind: s.Kind(), role: of.Role, key: of.Key}
	c.required = of.Required && (c.kind != schema.KindGeometry || c.key) // see appendLiteral
	c.charset, c.collation = s.Charset, strings.Replace(s.Collation, "utf8_", "utf8mb3_", 1)
	if c.charset == "utf8" {
		c.charset = "utf8mb3"
	}
	usual := c.usualType()
	c.typ = parseType(cmp.Or(synonyms.Replace(of.Type), usual))
	c.converted = c.typ.text != usual
	switch {
	case !c.typ.textual() && !c.typ.labelled():
		c.charset, c.collation = "", ""
	case c.typ.textual() && c.key || c.charset == "binary":
		c.charset, c.collation = "utf8mb4", exact
	case c.charset == "":
		c.charset = "utf8mb4"
	}
	return c
}

func columnsOf(all []target.Column) (columns []column) {
	for _, c := range all {
		columns = append(columns, columnOf(c))
	}
	return columns
}

// stored spells everything about the column's type.
func (c *column) stored() string { return c.typ.text + " " + c.charset + " " + c.collation }

var quote = target.Quote

// list puts each column's quoted name in the place of %s in format, and joins the results with commas.
func list(columns []column, format string) string {
	return join(columns, ", ", func(c *column) string { return strings.ReplaceAll(format, "%s", quote(c.name)) })
}

func join(columns []column, separator string, spell func(*column) string) string {
	parts := make([]string, len(columns))
	for i := range columns {
		parts[i] = spell(&columns[i])
	}
	return strings.Join(parts, separator)
}

// indexOf returns the place of a column, or -1. It ignores letter case, as MySQL does.
func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// those returns the columns that are wanted.
func those(columns []column, wanted func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !wanted(c) })
}

// identical returns the condition that two aliases agree in some columns. It tells apart what a collation does not, and takes NULL for NULL.
func identical(columns []column, a, b string) string {
	return join(columns, " AND ", func(c *column) string {
		if c.typ.textual() || c.typ.opaque() {
			return c.canonical(a+"."+quote(c.name)) + " <=> " + c.canonical(b+"."+quote(c.name))
		}
		return a + "." + quote(c.name) + " <=> " + b + "." + quote(c.name)
	})
}

// canonical brings a column, or a literal for it, to one form that has no collation.
func (c *column) canonical(value string) string {
	switch t := c.typ; {
	case t.is("char"):
		return "CAST(RTRIM(CONVERT(" + value + " USING utf8mb4)) AS BINARY)"
	case t.textual() || t.labelled():
		return "CAST(CONVERT(" + value + " USING utf8mb4) AS BINARY)"
	case t.is("json"):
		return "CAST(CAST(" + value + " AS JSON) AS BINARY)"
	case t.is("date", "time", "datetime", "binary"):
		return "CAST(" + value + " AS " + t.text + ")"
	case t.is("timestamp"):
		return fmt.Sprintf("CAST(%s AS DATETIME(%d))", value, t.size)
	case t.is("float"):
		return "CAST(CAST(" + value + " AS FLOAT) AS DOUBLE)"
	case t.is("double"):
		return "CAST(" + value + " AS DOUBLE)"
	case t.binary() || t.opaque():
		return "CAST(" + value + " AS BINARY)"
	default:
		return fmt.Sprintf("CAST(%s AS DECIMAL(65,%d))", value, t.scale)
	}
}
