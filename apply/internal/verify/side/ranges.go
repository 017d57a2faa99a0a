package side

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Bound is a key as a server printed it, with bytes in hexadecimal. It is nil for either end of a table.
type Bound []string

func isNumber(c *schema.Column) bool {
	return strings.HasSuffix(string(c.Type), "int") || c.Type == schema.Decimal || c.Type == schema.Year
}

// Ordered reports whether a key column can bound a range.
func Ordered(c *schema.Column) bool {
	return isNumber(c) || slices.Contains([]schema.Type{schema.Char, schema.VarChar, schema.Text, schema.Binary, schema.VarBinary, schema.Blob,
		schema.Date, schema.DateTime, schema.Timestamp}, c.Type)
}

// Alike reports whether two key columns are in the same order, and so can share bounds.
func Alike(a, b *schema.Column) bool {
	return isNumber(a) && isNumber(b) || a.Kind() == schema.KindBytes && b.Kind() == schema.KindBytes
}

var postgresMoments = map[schema.Type]string{schema.Date: "date", schema.DateTime: "timestamp", schema.Timestamp: "timestamptz"}

// inHex reports whether a bound has the column's bytes, which MySQL could not get back from UTF-8.
func (v *View) inHex(c *schema.Column) bool {
	return c.Kind() == schema.KindBytes || !v.Postgres && c.Kind() == schema.KindText && c.Charset != "binary"
}

func (v *View) bound(c *schema.Column, text string) string {
	switch moment := postgresMoments[c.Type]; {
	case isNumber(c) && strings.Trim(text, "-.0123456789") == "":
		return text
	case v.Postgres && v.inHex(c):
		return `E'\\x` + text + "'::bytea"
	case v.Postgres && moment != "":
		return v.Text(c, text) + "::" + moment
	case moment != "":
		return "'" + text + "'"
	case c.Kind() == schema.KindBytes:
		return "x'" + text + "'"
	case v.inHex(c):
		return fmt.Sprintf("_%s x'%s' COLLATE %s", c.Charset, text, c.Collation)
	}
	return v.Text(c, text)
}

// Between returns the conditions for the keys after from, up to and including to.
func (v *View) Between(from, to Bound) (conditions []string) {
	if from != nil {
		conditions = append(conditions, v.compare(from, ">", ">"))
	}
	if to != nil {
		conditions = append(conditions, v.compare(to, "<", "<="))
	}
	return conditions
}

// compare spells the comparison out for MySQL, which uses no index for one of rows.
func (v *View) compare(b Bound, strictly, finally string) (condition string) {
	var columns, values []string
	for i, c := range v.Key {
		columns, values = append(columns, v.Column(c.Name)), append(values, v.bound(c, b[i]))
	}
	if v.Postgres {
		return "(" + strings.Join(columns, ", ") + ") " + finally + " (" + strings.Join(values, ", ") + ")"
	}
	last := len(b) - 1
	condition = columns[last] + " " + finally + " " + values[last]
	for i := last - 1; i >= 0; i-- {
		condition = fmt.Sprintf("(%[1]s %[2]s %[3]s OR %[1]s = %[3]s AND %[4]s)", columns[i], strictly, values[i], condition)
	}
	return condition
}

// Walk cuts a view into ranges.
type Walk struct {
	*View
	at Bound
	// width is how far apart the last two bounds of a dense integer key were, and guesses how many more will be that far apart.
	width   int64
	guesses int
}

// Next returns the next range, of about as many rows as given, and at most twice that. The last has no upper bound.
func (w *Walk) Next(ctx context.Context, conn Conn, rows int) (from, to Bound, err error) {
	const guessesPerSearch = 7
	from = w.at
	start, whole := w.integer(from)
	if whole && w.guesses > 0 && w.width <= 2*int64(rows) {
		w.at, w.guesses = Bound{strconv.FormatInt(start+w.width, 10)}, w.guesses-1
		return from, w.at, nil
	}
	var list, order []string
	for _, c := range w.Key {
		name := w.Column(c.Name)
		if order = append(order, name); w.inHex(c) && w.Postgres {
			name = "encode(" + name + ", 'hex')"
		} else if w.inHex(c) {
			name = "HEX(" + name + ")"
		}
		list = append(list, name)
	}
	found, err := Query(ctx, conn, fmt.Sprintf("%s ORDER BY %s LIMIT 1 OFFSET %d", w.query(list, w.Between(from, nil)), strings.Join(order, ", "), rows-1))
	if err != nil || len(found) == 0 {
		return from, nil, err
	}
	w.at = found[0]
	if end, ok := w.integer(w.at); ok && whole {
		w.width, w.guesses = end-start, guessesPerSearch
	}
	return from, w.at, nil
}

// integer returns a bound as a number that is safe to add to, if the key is one integer.
func (w *Walk) integer(b Bound) (int64, bool) {
	if len(b) != 1 || !strings.HasSuffix(string(w.Key[0].Type), "int") {
		return 0, false
	}
	n, err := strconv.ParseInt(b[0], 10, 62)
	return n, err == nil
}
