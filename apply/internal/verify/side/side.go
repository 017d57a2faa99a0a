// Package side reads a table of either database as text: whole, by ranges of its key, or by keys.
// It has its own view of the catalogs, so that what capture or apply get wrong about a column shows.
package side

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

// Conn is one connection, for one goroutine at a time. After an error, it can only be closed.
type Conn interface {
	// Scan visits the rows of a query. Fields are valid during the visit, and nil for NULL.
	Scan(ctx context.Context, sql string, visit func(fields [][]byte) error) error
	// Describe returns a table's columns, of which it has none if it does not exist.
	Describe(ctx context.Context, name schema.Name) (*schema.Table, error)
	Close()
}

// Query returns the rows of a query. NULL is empty.
func Query(ctx context.Context, conn Conn, sql string) (rows [][]string, err error) {
	err = conn.Scan(ctx, sql, func(fields [][]byte) error {
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = string(field)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// View is some rows and columns of a table.
type View struct {
	Postgres bool
	Name     schema.Name
	// Columns and Key are as the catalog has them. A part of the key that this side lacks is nil.
	Columns []schema.Column
	Key     []*schema.Column
	// Filters are the conditions that all its rows meet. They call the table t.
	Filters []string
}

// Quote returns an identifier.
func (v *View) Quote(name string) string {
	if v.Postgres {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return schema.Quote(name)
}

// Table returns a table's name, quoted.
func (v *View) Table(name schema.Name) string { return v.Quote(name.DB) + "." + v.Quote(name.Table) }

// Column returns a column of the view's table.
func (v *View) Column(name string) string { return "t." + v.Quote(name) }

// Select returns the query for the rows that meet some conditions.
func (v *View) Select(conditions ...string) string {
	list := make([]string, len(v.Columns))
	for i, c := range v.Columns {
		switch list[i] = v.Column(c.Name); {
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
	return "SELECT " + strings.Join(list, ", ") + " FROM " + v.Table(v.Name) + " t WHERE " +
		strings.Join(slices.Concat([]string{"TRUE"}, v.Filters, conditions), " AND ")
}

var escapes = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// Text returns a literal for comparing with a column.
func (v *View) Text(c *schema.Column, text string) string {
	switch {
	case v.Postgres:
		return "E'" + escapes.Replace(text) + "'"
	case c.Collation == "" || c.Charset == "binary":
		return fmt.Sprintf("_utf8mb4 x'%x'", text)
	}
	return fmt.Sprintf("CONVERT(_utf8mb4 x'%x' USING %s) COLLATE %s", text, c.Charset, c.Collation)
}

// Literal spells a value, which has the type of, for a part of the key. It is empty where a query could miss the row.
func (v *View) Literal(part int, of *schema.Column, value schema.Value) string {
	c := v.Key[part]
	if c == nil || !Ordered(c) {
		return ""
	}
	const layout = "2006-01-02 15:04:05.999999"
	switch kind := of.Kind(); {
	case kind == schema.KindText && c.Kind() == kind:
		return v.Text(c, string(value.Bytes))
	case kind == schema.KindDecimal && isNumber(c):
		return string(schema.AppendDecimalText(nil, value.Bytes, of.Scale))
	case isNumber(of) && isNumber(c):
		return strconv.FormatInt(value.Int, 10)
	case kind != c.Kind():
		return ""
	case kind == schema.KindBytes:
		return v.bound(c, fmt.Sprintf("%x", value.Bytes))
	case kind == schema.KindDate:
		return v.bound(c, time.UnixMicro(value.Int*schema.Day).UTC().Format(time.DateOnly))
	}
	return v.bound(c, time.UnixMicro(value.Int).UTC().Format(layout))
}

// Among returns the condition for some keys, which have their literals in the same parts.
func (v *View) Among(keys [][]string) string {
	var columns []string
	for part, literal := range keys[0] {
		if literal != "" {
			columns = append(columns, v.Column(v.Key[part].Name))
		}
	}
	rows := make([]string, len(keys))
	for i, key := range keys {
		rows[i] = "(" + strings.Join(slices.DeleteFunc(key, func(literal string) bool { return literal == "" }), ", ") + ")"
	}
	if v.Postgres && len(columns) > 1 { // it would plan a search for each row of a list
		rows[0] = "VALUES " + rows[0]
	}
	return "(" + strings.Join(columns, ", ") + ") IN (" + strings.Join(rows, ", ") + ")"
}
