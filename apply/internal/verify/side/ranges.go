package side

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// bound is a key as a server printed it, with bytes in hexadecimal. It is nil for either end of a table.
type bound []string

// Range is the keys after from, up to and including to.
type Range struct{ from, to bound }

// Last reports whether the range reaches the end of its table.
func (r Range) Last() bool { return r.to == nil }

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

// boundLiteral spells one part of a bound.
func (v *View) boundLiteral(c *schema.Column, text string) string {
	switch moment := postgresMoments[c.Type]; {
	case isNumber(c) && strings.Trim(text, "-.0123456789") == "":
		return text
	case v.Postgres && v.inHex(c):
		return `E'\\x` + text + "'::bytea"
	case v.Postgres && moment != "":
		return v.text(c, text) + "::" + moment
	case moment != "":
		return "'" + text + "'"
	case c.Kind() == schema.KindBytes:
		return "x'" + text + "'"
	case v.inHex(c):
		return fmt.Sprintf("_%s x'%s' COLLATE %s", c.Charset, text, c.Collation)
	}
	return v.text(c, text)
}

// Within returns the conditions for a range: one of this view, or of a view whose key is Alike.
func (v *View) Within(r Range) (conditions []string) {
	if r.from != nil {
		conditions = append(conditions, v.compare(r.from, ">", ">"))
	}
	if r.to != nil {
		conditions = append(conditions, v.compare(r.to, "<", "<="))
	}
	return conditions
}

// compare returns the condition that the key lies on one side of a bound. finally is the operator for the whole, and
// strictly the same without equality. MySQL uses no index to compare rows, so for it each column is spelled out.
func (v *View) compare(b bound, strictly, finally string) (condition string) {
	var columns, values []string
	for i, c := range v.Key {
		columns, values = append(columns, v.column(c.Name)), append(values, v.boundLiteral(c, b[i]))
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
//
// To find where a range ends takes a search of the index. In a dense integer key, a range that is as wide as the last
// has about as many rows, so most ends are guessed. A wrong guess makes a range smaller, or larger within bounds.
type Walk struct {
	*View
	at bound
	// width is that of the last range that was searched for, and guesses how many more get the same.
	width   int64
	guesses int
}

// Next returns the next range, of about as many rows as given, and at most twice that.
func (w *Walk) Next(ctx context.Context, conn Conn, rows int) (_ Range, err error) {
	const guessesPerSearch = 7
	from := w.at
	start, isInteger := w.integer(from)
	if isInteger && w.guesses > 0 && w.width <= 2*int64(rows) {
		w.at, w.guesses = bound{strconv.FormatInt(start+w.width, 10)}, w.guesses-1
		return Range{from, w.at}, nil
	}
	if w.at, err = w.search(ctx, conn, rows); err != nil {
		return Range{}, err
	}
	if end, ok := w.integer(w.at); ok && isInteger {
		w.width, w.guesses = end-start, guessesPerSearch
	}
	return Range{from, w.at}, nil
}

// search returns the key that lies some rows on, or nil if the table ends before.
func (w *Walk) search(ctx context.Context, conn Conn, rows int) (bound, error) {
	var list, order []string
	for _, c := range w.Key {
		name := w.column(c.Name)
		order = append(order, name)
		if w.inHex(c) && w.Postgres {
			name = "encode(" + name + ", 'hex')"
		} else if w.inHex(c) {
			name = "HEX(" + name + ")"
		}
		list = append(list, name)
	}
	rest := w.query(list, w.Within(Range{from: w.at}))
	found, err := queryAll(ctx, conn, fmt.Sprintf("%s ORDER BY %s LIMIT 1 OFFSET %d", rest, strings.Join(order, ", "), rows-1))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// integer returns a bound as a number that is safe to add to, if the key is one integer.
func (w *Walk) integer(b bound) (int64, bool) {
	if len(b) != 1 || !strings.HasSuffix(string(w.Key[0].Type), "int") {
		return 0, false
	}
	n, err := strconv.ParseInt(b[0], 10, 62)
	return n, err == nil
}
