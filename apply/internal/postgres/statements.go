package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// Compile implements target.Database.
func (c *Conn) Compile(of *target.Relation) target.Sink {
	r, name := relationOf(of), of.Name
	r.copyIn = "COPY " + name.SQL() + " (" + list(r.columns, "%s") + ") FROM STDIN (FORMAT binary)"
	rows, byKey := unnest(r.columns), lookUp(r.key)
	r.upsert = r.upsertFrom(rows, byKey, "", newValue)
	r.upsertLarge = r.upsertFrom(rows, byKey, "", storedIfSame)
	switch {
	case r.keyless():
		r.remove = r.removeCopies(unnest(append(slices.Clip(r.columns), countColumn)))
	case of.SoftDeletes():
		r.remove = "UPDATE " + name.SQL() + " t SET " + r.assignments(r.noted(true, "now()")) + " FROM " + unnest(r.key) + " s WHERE " + byKey + " AND " + r.own("t", true)
	default:
		r.remove = "DELETE FROM " + name.SQL() + " t USING " + unnest(r.key) + " s WHERE " + byKey
	}
	return r
}

// countColumn says how many copies of a keyless row to remove. No name in MySQL ends in a space.
var countColumn = column{name: "copies ", typ: "bigint", wire: wireTypes[schema.KindInt64], kind: schema.KindInt64}

// unnest returns a subquery that turns array parameters back into rows.
// In the select list the arrays are read in step, and nothing is stored in between.
func unnest(columns []column) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.fromWire(fmt.Sprintf("unnest($%d::%s[])", i+1, c.wire.name)) + " AS " + quote(c.name)
	}
	return "(SELECT " + strings.Join(parts, ", ") + ")"
}

// lookUp is the condition that finds each row of s in t, through an index on these columns.
func lookUp(columns []column) string {
	conditions := make([]string, len(columns))
	for i, c := range columns {
		conditions[i] = indexed(i, "t."+quote(c.name), "s."+quote(c.name))
	}
	return strings.Join(conditions, " AND ")
}

// indexed compares the column at a place in an index. With = on the first, PostgreSQL would read the whole index for each
// value if it last saw the table almost empty, as it often does a queue. Before version 17, it may ignore ANY on the others.
func indexed(place int, stored, value string) string {
	if place > 0 {
		return stored + " = " + value
	}
	return stored + " = ANY(ARRAY[" + value + "])"
}

// removeCopies deletes as many copies of each row of source as its count says.
func (r *relation) removeCopies(source string) string {
	return fmt.Sprintf("DELETE FROM %[1]s d USING %[2]s s, LATERAL (SELECT t.tableoid, t.ctid FROM %[1]s t WHERE %[3]s = %[4]s AND %[5]s AND %[7]s LIMIT s.%[6]s) m"+
		" WHERE d.ctid = m.ctid AND d.tableoid = m.tableoid",
		r.name.SQL(), source, r.rowHash("t."), r.rowHash("s."), r.sameRow("t", "s"), quote(countColumn.name), r.own("t", false))
}

// upsertFrom writes the rows of source, as s, to the table, as t. A row that matches by on is updated if the further
// condition holds. MERGE is safe because the marks admit one writer per key, and unlike ON CONFLICT it locks no row beforehand.
func (r *relation) upsertFrom(source, on, further string, value func(column) string) string {
	names := list(r.columns, "%s")
	if r.keyless() {
		return "INSERT INTO " + r.name.SQL() + " (" + names + ") SELECT " + names + " FROM " + source + " s"
	}
	var assignments []string
	for _, c := range r.columns {
		if !c.key {
			assignments = append(assignments, quote(c.name)+" = "+value(c))
		}
	}
	sql := "MERGE INTO " + r.name.SQL() + " t USING " + source + " s ON " + on
	if assignments != nil {
		sql += " WHEN MATCHED" + further + " THEN UPDATE SET " + strings.Join(assignments, ", ")
	}
	return sql + " WHEN NOT MATCHED THEN INSERT (" + names + ") VALUES (" + list(r.columns, "s.%s") + ")"
}

func newValue(c column) string { return "s." + quote(c.name) }

// storedIfSame assigns a column its own value if the new one has the same bytes. PostgreSQL then neither compresses nor logs it again.
func storedIfSame(c column) string {
	large := c.kind == schema.KindText || c.kind == schema.KindJSON || c.kind == schema.KindBytes || c.kind == schema.KindGeometry
	if !large || c.converted {
		return newValue(c)
	}
	return fmt.Sprintf("CASE WHEN record_image_eq(ROW(%[1]s), ROW(%[2]s)) THEN %[1]s ELSE %[2]s END", "t."+quote(c.name)+"::"+c.typ, newValue(c))
}
