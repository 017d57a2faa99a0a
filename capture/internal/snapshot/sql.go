package snapshot

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
)

// rangeSQL selects the rows after from, up to and including to.
func rangeSQL(t *schema.Table, list string, from, to state.Bound) string {
	sql := "SELECT " + list + " FROM " + t.SQL()
	if t.Keyless() {
		return sql
	}
	var conditions, order []string
	if from != nil {
		conditions = append(conditions, beyond(t, from, true))
	}
	if to != nil {
		conditions = append(conditions, beyond(t, to, false))
	}
	for _, part := range t.Key {
		column := t.SQL() + "." + schema.Quote(t.Columns[part.Column].Name)
		if part.Descending {
			column += " DESC"
		}
		order = append(order, column)
	}
	sql += " FORCE INDEX (" + schema.Quote(t.KeyIndex) + ")"
	if conditions != nil {
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	return sql + " ORDER BY " + strings.Join(order, ", ")
}

// boundSQL selects, as a state.Bound, the key of the nth row of a range.
func boundSQL(t *schema.Table, from, to state.Bound, n int) string {
	list := make([]string, len(t.Key))
	for i, part := range t.Key {
		c := &t.Columns[part.Column]
		switch name := schema.Quote(c.Name); {
		case c.Type == schema.Enum || c.Type == schema.Set || c.Type == schema.Bit || c.Type == schema.Year:
			list[i] = "CAST(" + name + " AS UNSIGNED)"
		case c.Type == schema.Float || c.Type == schema.Double:
			list[i] = name + " + 0e0" // all the digits of the stored value
		case isString(c):
			list[i] = "HEX(" + name + ")"
		default:
			list[i] = name
		}
	}
	return rangeSQL(t, strings.Join(list, ", "), from, to) + fmt.Sprintf(" LIMIT 1 OFFSET %d", n-1)
}

// integerBound returns a bound as a number that is safe to add to, if the key is one ascending integer.
func integerBound(t *schema.Table, bound state.Bound) (int64, bool) {
	if len(bound) != 1 || t.Key[0].Descending || !strings.HasSuffix(string(t.Columns[t.Key[0].Column].Type), "int") {
		return 0, false
	}
	n, err := strconv.ParseInt(bound[0], 10, 62)
	return n, err == nil
}

func isString(c *schema.Column) bool {
	kind := c.Kind()
	return kind == schema.KindText || kind == schema.KindBytes || kind == schema.KindGeometry
}

// beyond returns the condition for keys after the bound, or else for keys up to
// it. It is spelled out, as MySQL uses no index range for (a, b) > (x, y).
func beyond(t *schema.Table, bound state.Bound, after bool) string {
	var alternatives, equal []string
	for i, part := range t.Key {
		c := &t.Columns[part.Column]
		name := schema.Quote(c.Name)
		alternatives = append(alternatives, strings.Join(append(equal[:i:i], unequal(c, bound[i], after != part.Descending)), " AND "))
		equal = append(equal, name+" = "+literal(c, bound[i]))
	}
	if !after {
		alternatives = append(alternatives, strings.Join(equal, " AND "))
	}
	return "(" + strings.Join(alternatives, " OR ") + ")"
}

func unequal(c *schema.Column, value string, greater bool) string {
	name := schema.Quote(c.Name)
	if c.Type == schema.Enum { // its index serves equality only
		pivot, _ := strconv.Atoi(value)
		var members []string
		for member := range len(c.Labels) + 1 {
			if member != pivot && member > pivot == greater {
				members = append(members, strconv.Itoa(member))
			}
		}
		if members == nil {
			return "FALSE"
		}
		return name + " IN (" + strings.Join(members, ", ") + ")"
	}
	if greater {
		return name + " > " + literal(c, value)
	}
	return name + " < " + literal(c, value)
}

// literal turns one value of a bound back into SQL. MySQL wrote it: it has only digits, hexadecimal and punctuation of numbers and dates.
func literal(c *schema.Column, value string) string {
	switch kind := c.Kind(); {
	case c.Type == schema.Enum || c.Type == schema.Set:
		return value
	case kind == schema.KindText:
		return fmt.Sprintf("_%s x'%s' COLLATE %s", c.Charset, value, c.Collation)
	case isString(c):
		return "x'" + value + "'"
	case kind == schema.KindDate || kind == schema.KindTime || kind == schema.KindDateTime || kind == schema.KindTimestamp:
		return "'" + value + "'"
	case (kind == schema.KindFloat32 || kind == schema.KindFloat64) && !strings.Contains(value, "e"):
		return value + "e0"
	}
	return value
}
