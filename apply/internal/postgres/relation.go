package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// relation is a table in PostgreSQL that rows are written to, and the SQL that does it.
type relation struct {
	name    Name
	columns []column
	// key is empty for a multiset.
	key []column
	// upsert takes arrays of columns. remove takes arrays of the key, or for a multiset of columns and a count.
	upsert, remove, copyIn string
}

func newRelation(name Name, shape *schema.Table, keyOnly bool) *relation {
	r := &relation{name: name}
	for _, i := range shape.KeyColumns() {
		r.key = append(r.key, columnOf(shape, i))
	}
	for i := range shape.Columns {
		if !keyOnly || shape.Keyless() || shape.InKey(i) {
			r.columns = append(r.columns, columnOf(shape, i))
		}
	}
	r.copyIn = "COPY " + name.sql() + " (" + list(r.columns, "%s") + ") FROM STDIN (FORMAT binary)"
	r.upsert = r.upsertFrom(unnest(r.columns, 0), false)
	if r.keyless() {
		r.remove = r.removeCopies(unnest(append(slices.Clip(r.columns), countColumn), 0))
	} else {
		r.remove = "DELETE FROM " + name.sql() + " t USING " + unnest(r.key, 0) + " s WHERE " + r.sameKey("t", "s")
	}
	return r
}

// countColumn says how many copies of a keyless row to remove. Target names are in lower case, so none is called this.
var countColumn = column{name: "Copies", typ: "bigint", wire: wireTypes[schema.KindInt64], kind: schema.KindInt64}

func (r *relation) keyless() bool { return len(r.key) == 0 }

// list formats each column's quoted name, and joins them with commas.
func list(columns []column, format string) string { return join(columns, format, ", ") }

func join(columns []column, format, separator string) string {
	parts := make([]string, len(columns))
	for i := range columns {
		parts[i] = strings.ReplaceAll(format, "%s", quote(columns[i].name))
	}
	return strings.Join(parts, separator)
}

// unnest returns a subquery that turns array parameters, after the first skip, back into rows.
// In the select list the arrays are read in step, and nothing is stored in between.
func unnest(columns []column, skip int) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf("unnest($%d::%s[])", skip+i+1, c.wire.name)
		if c.kind == schema.KindVector {
			parts[i] += "::" + c.typ
		}
		parts[i] += " AS " + quote(c.name)
	}
	return "(SELECT " + strings.Join(parts, ", ") + ")"
}

func (r *relation) sameKey(a, b string) string { return join(r.key, a+".%s = "+b+".%s", " AND ") }

// sameRow compares stored bytes, so it tells apart what = does not, and takes NULL for NULL.
func (r *relation) sameRow(a, b string) string {
	return "record_image_eq(ROW(" + r.typed(a+".", false) + "), ROW(" + r.typed(b+".", false) + "))"
}

// typed lists the columns in the types that apply would give them.
func (r *relation) typed(prefix string, hashable bool) string {
	parts := make([]string, len(r.columns))
	for i, c := range r.columns {
		if parts[i] = prefix + quote(c.name) + "::" + c.typ; hashable && c.kind == schema.KindBits {
			parts[i] = "bit_send(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, ", ")
}

func (r *relation) rowHash(prefix string) string {
	return "hash_record_extended(ROW(" + r.typed(prefix, true) + "), 0)"
}

// hashIndex is what finds a keyless row without a scan.
func (r *relation) hashIndex() index { return index{r.name.helper("rows"), r.name, r.rowHash("")} }

// removeCopies deletes as many copies of each row of source as its count says.
func (r *relation) removeCopies(source string) string {
	return fmt.Sprintf("DELETE FROM %[1]s d USING %[2]s s, LATERAL (SELECT t.tableoid, t.ctid FROM %[1]s t WHERE %[3]s = %[4]s AND %[5]s LIMIT s.%[6]s) m"+
		" WHERE d.ctid = m.ctid AND d.tableoid = m.tableoid",
		r.name.sql(), source, r.rowHash("t."), r.rowHash("s."), r.sameRow("t", "s"), quote(countColumn.name))
}

// upsertFrom writes the rows of source. MERGE is safe because the marks admit one
// writer per key, and unlike ON CONFLICT it does not lock a row before updating it.
func (r *relation) upsertFrom(source string, onlyIfDifferent bool) string {
	names := list(r.columns, "%s")
	if r.keyless() {
		return "INSERT INTO " + r.name.sql() + " (" + names + ") SELECT " + names + " FROM " + source + " s"
	}
	sql := "MERGE INTO " + r.name.sql() + " t USING " + source + " s ON " + r.sameKey("t", "s")
	if others := slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool { return c.key }); len(others) > 0 {
		if sql += " WHEN MATCHED"; onlyIfDifferent {
			sql += " AND NOT " + r.sameRow("t", "s")
		}
		sql += " THEN UPDATE SET " + list(others, "%s = s.%s")
	}
	return sql + " WHEN NOT MATCHED THEN INSERT (" + names + ") VALUES (" + list(r.columns, "s.%s") + ")"
}

func (r *relation) create() string {
	var parts []string
	for i := range r.columns {
		parts = append(parts, r.columns[i].definition())
	}
	if !r.keyless() {
		parts = append(parts, "PRIMARY KEY ("+list(r.key, "%s")+")")
	}
	return "CREATE TABLE " + r.name.sql() + " (" + strings.Join(parts, ", ") + ")"
}

func (r *relation) drop() string { return "DROP TABLE IF EXISTS " + r.name.sql() }

// index is one that apply adds when it first needs it.
type index struct {
	name, table Name
	expressions string
}
