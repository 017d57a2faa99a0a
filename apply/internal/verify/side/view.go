package side

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

// View is some rows and columns of a table.
type View struct {
	Postgres bool
	Name     schema.Name
	// Columns and Key are as the catalog has them. A part of the key that this side lacks is nil.
	Columns []schema.Column
	Key     []*schema.Column
	// filters are the conditions that all its rows meet.
	filters []string
}

// keep adds a filter, and leaves those of a copy of the view alone.
func (v *View) keep(filter string) { v.filters = append(slices.Clip(v.filters), filter) }

// KeepEqual narrows the view to the rows that have some text in a column.
func (v *View) KeepEqual(c *schema.Column, text string) {
	v.keep(v.column(c.Name) + " = " + v.text(c, text))
}

// KeepFalse narrows the view to the rows in which a flag is not set.
func (v *View) KeepFalse(column string) {
	if v.Postgres {
		v.keep("NOT " + v.column(column) + "::text::boolean") // whether it is a boolean or a number
	} else {
		v.keep(v.column(column) + " = 0")
	}
}

// KeepListed narrows the view to the rows that another table has too, by some columns.
func (v *View) KeepListed(list schema.Name, columns []string) {
	var same []string
	for _, name := range columns {
		same = append(same, "l."+v.quote(name)+" = "+v.column(name))
	}
	v.keep("EXISTS (SELECT 1 FROM " + v.table(list) + " l WHERE " + strings.Join(same, " AND ") + ")")
}

// quote returns an identifier.
func (v *View) quote(name string) string {
	if v.Postgres {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return schema.Quote(name)
}

// table returns a table's name, quoted.
func (v *View) table(name schema.Name) string { return v.quote(name.DB) + "." + v.quote(name.Table) }

// column returns a column of the view's table.
func (v *View) column(name string) string { return "t." + v.quote(name) }

// Select returns the query for the rows that meet some conditions.
func (v *View) Select(conditions ...string) string {
	list := make([]string, len(v.Columns))
	for i, c := range v.Columns {
		switch list[i] = v.column(c.Name); {
		case v.Postgres:
		case c.Type == schema.Float || c.Type == schema.Double:
			list[i] += " * 1e0" // by itself, it may print with fewer digits than it has
		case c.Type == schema.Bit:
			list[i] = "CAST(" + list[i] + " AS UNSIGNED)"
		}
	}
	return v.query(list, conditions)
}

func (v *View) query(list, conditions []string) string {
	return "SELECT " + strings.Join(list, ", ") + " FROM " + v.table(v.Name) + " t WHERE " +
		strings.Join(slices.Concat([]string{"TRUE"}, v.filters, conditions), " AND ")
}

var escapes = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// text returns a literal for comparing with a column.
func (v *View) text(c *schema.Column, text string) string {
	switch {
	case v.Postgres:
		return "E'" + escapes.Replace(text) + "'"
	case c.Collation == "" || c.Charset == "binary":
		return fmt.Sprintf("_utf8mb4 x'%x'", text)
	}
	return fmt.Sprintf("CONVERT(_utf8mb4 x'%x' USING %s) COLLATE %s", text, c.Charset, c.Collation)
}

// Literal spells a value for comparing with a part of the key. of gives the value's type, which the column need not have.
// It is empty where a query could miss the row.
func (v *View) Literal(part int, of *schema.Column, value schema.Value) string {
	c := v.Key[part]
	if c == nil || !Ordered(c) {
		return ""
	}
	const layout = "2006-01-02 15:04:05.999999"
	switch kind := of.Kind(); {
	case kind == schema.KindText && c.Kind() == kind:
		return v.text(c, string(value.Bytes))
	case kind == schema.KindDecimal && isNumber(c):
		return string(schema.AppendDecimalText(nil, value.Bytes, of.Scale))
	case isNumber(of) && isNumber(c):
		return strconv.FormatInt(value.Int, 10)
	case kind != c.Kind():
		return ""
	case kind == schema.KindBytes:
		return v.boundLiteral(c, fmt.Sprintf("%x", value.Bytes))
	case kind == schema.KindDate:
		return v.boundLiteral(c, time.UnixMicro(value.Int*schema.Day).UTC().Format(time.DateOnly))
	}
	return v.boundLiteral(c, time.UnixMicro(value.Int).UTC().Format(layout))
}

// Among returns the condition for some keys, each a Literal for each part. All must have the empty ones in the same parts.
func (v *View) Among(keys [][]string) string {
	var columns []string
	for part, literal := range keys[0] {
		if literal != "" {
			columns = append(columns, v.column(v.Key[part].Name))
		}
	}
	rows := make([]string, len(keys))
	for i, key := range keys {
		rows[i] = "(" + strings.Join(slices.DeleteFunc(slices.Clone(key), func(literal string) bool { return literal == "" }), ", ") + ")"
	}
	if v.Postgres && len(columns) > 1 { // it would plan a search for each row of a list
		rows[0] = "VALUES " + rows[0]
	}
	return "(" + strings.Join(columns, ", ") + ") IN (" + strings.Join(rows, ", ") + ")"
}
