package postgres

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// relation is a table in PostgreSQL that rows are written to, and the SQL that does it.
type relation struct {
	of      *target.Relation
	name    target.Name
	columns []column
	// key is empty for a multiset.
	key []column
	// upsert takes arrays of columns. remove takes arrays of the key, or for a multiset of columns and a count.
	upsert, remove, copyIn string
	// copyRest counts the batches that go without COPY, after it met rows that were there.
	copyRest atomic.Int32
}

// Relation implements target.Sink.
func (r *relation) Relation() *target.Relation { return r.of }

func compiled(sink target.Sink) *relation { return sink.(*relation) }

// relationOf returns a relation without the statements of a write.
func relationOf(of *target.Relation) *relation {
	return &relation{of: of, name: of.Name, columns: columnsOf(of.Columns), key: columnsOf(of.Key)}
}

// Compile implements target.Database.
func (c *Conn) Compile(of *target.Relation) target.Sink {
	r, name := relationOf(of), of.Name
	r.copyIn = "COPY " + name.SQL() + " (" + list(r.columns, "%s") + ") FROM STDIN (FORMAT binary)"
	r.upsert = r.upsertFrom(unnest(r.columns, 0), false)
	if r.keyless() {
		r.remove = r.removeCopies(unnest(append(slices.Clip(r.columns), countColumn), 0))
	} else {
		r.remove = "DELETE FROM " + name.SQL() + " t USING " + unnest(r.key, 0) + " s WHERE " + r.of.SameKey("t", "s")
	}
	return r
}

// countColumn says how many copies of a keyless row to remove. No name in MySQL ends in a space.
var countColumn = column{name: "copies ", typ: "bigint", wire: wireTypes[schema.KindInt64], kind: schema.KindInt64}

func (r *relation) keyless() bool { return len(r.key) == 0 }

var quote = target.Quote

// list puts each column's quoted name in the place of every %s in format, and joins the results with commas.
func list(columns []column, format string) string {
	parts := make([]string, len(columns))
	for i := range columns {
		parts[i] = strings.ReplaceAll(format, "%s", quote(columns[i].name))
	}
	return strings.Join(parts, ", ")
}

// unnest returns a subquery that turns array parameters, after the first skip, back into rows.
// In the select list the arrays are read in step, and nothing is stored in between.
func unnest(columns []column, skip int) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.fromWire(fmt.Sprintf("unnest($%d::%s[])", skip+i+1, c.wire.name)) + " AS " + quote(c.name)
	}
	return "(SELECT " + strings.Join(parts, ", ") + ")"
}

// sameRow compares stored bytes, so it tells apart what = does not, and takes NULL for NULL.
func (r *relation) sameRow(a, b string) string {
	return "record_image_eq(ROW(" + r.typed(a+".", false) + "), ROW(" + r.typed(b+".", false) + "))"
}

// typed lists the columns but the notes, in the types that apply would give them. If hashable is set, it avoids the types that have no hash function.
func (r *relation) typed(prefix string, hashable bool) string {
	var parts []string
	for _, c := range r.columns {
		switch value := prefix + quote(c.name) + "::" + c.typ; {
		case c.role.IsNote():
		case hashable && c.converted: // the user's type can be any, such as json
			parts = append(parts, "NULL::integer")
		case hashable && c.kind == schema.KindBits:
			parts = append(parts, "bit_send("+value+")")
		default:
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ", ")
}

var literalEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// own returns the condition for the rows of a table's alias that are of the relation's shard and, if alive is set, not marked as deleted.
func (r *relation) own(alias string, alive bool) string {
	condition := "TRUE"
	if shard := r.of.Shard; shard != nil {
		for i, name := range []string{shard.DB, shard.Table} {
			condition += fmt.Sprintf(" AND %s.%s = E'%s'", alias, quote(r.of.Role(target.SourceDB+target.Role(i)).Name), literalEscapes.Replace(name))
		}
	}
	if deleted := r.of.Role(target.Deleted); deleted != nil && alive {
		condition += " AND NOT " + alias + "." + quote(deleted.Name) + "::boolean"
	}
	return condition
}

// noted returns the values, by column, that mark a row as changed or as deleted. at is the time, in SQL.
func (r *relation) noted(deleted bool, at string) map[string]string {
	values := map[target.Role]string{target.Op: "'u'", target.CommitTime: at}
	if deleted {
		values[target.Op], values[target.Deleted] = "'d'", "true"
	}
	assigned := map[string]string{}
	for _, c := range r.columns {
		if value, noted := values[c.role]; noted {
			assigned[c.name] = c.fromWire("(" + value + ")::" + c.wire.name)
		}
	}
	return assigned
}

// assignments lists those of some values that are for the relation's columns.
func (r *relation) assignments(values map[string]string) string {
	var parts []string
	for _, c := range r.columns {
		if value, changes := values[c.name]; changes {
			parts = append(parts, quote(c.name)+" = "+value)
		}
	}
	return strings.Join(parts, ", ")
}

// rowHash returns the expression that hashIndex holds. prefix is an alias with its dot, or empty.
func (r *relation) rowHash(prefix string) string {
	return "hash_record_extended(ROW(" + r.typed(prefix, true) + "), 0)"
}

// removeCopies deletes as many copies of each row of source as its count says.
func (r *relation) removeCopies(source string) string {
	return fmt.Sprintf("DELETE FROM %[1]s d USING %[2]s s, LATERAL (SELECT t.tableoid, t.ctid FROM %[1]s t WHERE %[3]s = %[4]s AND %[5]s AND %[7]s LIMIT s.%[6]s) m"+
		" WHERE d.ctid = m.ctid AND d.tableoid = m.tableoid",
		r.name.SQL(), source, r.rowHash("t."), r.rowHash("s."), r.sameRow("t", "s"), quote(countColumn.name), r.own("t", false))
}

// upsertFrom writes the rows of source. MERGE is safe because the marks admit one
// writer per key, and unlike ON CONFLICT it does not lock a row before updating it.
func (r *relation) upsertFrom(source string, onlyIfDifferent bool) string {
	names := list(r.columns, "%s")
	if r.keyless() {
		return "INSERT INTO " + r.name.SQL() + " (" + names + ") SELECT " + names + " FROM " + source + " s"
	}
	sql := "MERGE INTO " + r.name.SQL() + " t USING " + source + " s ON " + r.of.SameKey("t", "s")
	if others := slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool { return c.key }); len(others) > 0 {
		sql += " WHEN MATCHED"
		if onlyIfDifferent {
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
	return "CREATE TABLE IF NOT EXISTS " + r.name.SQL() + " (" + strings.Join(parts, ", ") + ")"
}
