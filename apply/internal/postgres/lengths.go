package postgres

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// PostgreSQL refuses a string that is too long for varchar(n) or char(n), unless the excess is spaces: those it cuts silently.
// Only the user gives a column such a type.

var limitedType = regexp.MustCompile(`^(?:varchar|char|character|character varying) ?\((\d+)\)$`)

// uncut returns an expression that has a value, and fails if that is too long for a type.
func uncut(value, typ string) string {
	length := limitedType.FindStringSubmatch(typ)
	if length == nil {
		return value
	}
	// These functions are what an assignment calls. They take the length plus 4, and the dot leaves them no spaces to cut.
	refuse := "bpchar"
	if strings.Contains(typ, "var") {
		refuse = "varchar"
	}
	return fmt.Sprintf("CASE WHEN length(%[1]s) > %[2]s THEN pg_catalog.%[3]s(%[1]s || '.', %[2]s + 4, false) ELSE %[1]s END", "("+value+")::text", length[1], refuse)
}

// limits returns the types of the columns that have a length. It asks each time, since the user may
// widen one that refuses a row. A table that has none is asked only once.
func (c *Conn) limits(ctx context.Context, r *relation) (map[string]string, error) {
	if r.unlimited.Load() {
		return nil, nil
	}
	types, err := c.columnTypes(ctx, r.name)
	maps.DeleteFunc(types, func(name, typ string) bool { return !limitedType.MatchString(typ) || r.of.Named(name) == nil })
	r.unlimited.Store(err == nil && len(types) == 0)
	return types, err
}

// uncutValues applies uncut to the values of an UPDATE, by column.
func (c *Conn) uncutValues(ctx context.Context, r *relation, values map[string]string) error {
	limits, err := c.limits(ctx, r)
	for name, value := range values {
		values[name] = uncut(value, limits[name])
	}
	return err
}

// uncutRows applies uncut to the columns of a table or subquery.
func (r *relation) uncutRows(source string, limits map[string]string) string {
	parts := make([]string, len(r.columns))
	for i, c := range r.columns {
		parts[i] = uncut(quote(c.name), limits[c.name]) + " AS " + quote(c.name)
	}
	return "(SELECT " + strings.Join(parts, ", ") + " FROM " + source + " s)"
}

// uncutArrays is unnest for a table with limits.
func (r *relation) uncutArrays(limits map[string]string) string {
	return r.uncutRows(unnest(r.withoutLimits(limits)), limits)
}

// removeFitting is a multiset's remove for a table with limits. A row that is too long was refused, so none of the table's is its copy.
func (r *relation) removeFitting(limits map[string]string) string {
	rows := "(SELECT * FROM " + unnest(append(r.withoutLimits(limits), countColumn)) + " s WHERE TRUE"
	for _, c := range r.columns {
		if length := limitedType.FindStringSubmatch(limits[c.name]); length != nil {
			rows += fmt.Sprintf(" AND (length(%s::text) > %s) IS NOT TRUE", quote(c.name), length[1])
		}
	}
	return r.removeCopies(rows + ")")
}

// withoutLimits returns the columns, with text in the place of the types that have a length.
func (r *relation) withoutLimits(limits map[string]string) []column {
	columns := slices.Clone(r.columns)
	for i, c := range columns {
		if limits[c.name] != "" {
			columns[i].typ = "text" // a cast to the user's domain would cut
		}
	}
	return columns
}
