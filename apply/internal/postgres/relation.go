package postgres

import (
	"fmt"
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
	// upsertLarge is upsert for rows with large values, and leaves those in place that have not changed.
	upsertLarge string
	// copyRest counts the batches that go without COPY, after it met rows that were there.
	copyRest atomic.Int32
	// unlimited is set once the table is known to have no column with a length.
	unlimited atomic.Bool
}

// Relation implements target.Sink.
func (r *relation) Relation() *target.Relation { return r.of }

func compiled(sink target.Sink) *relation { return sink.(*relation) }

// relationOf returns a relation without the statements of a write.
func relationOf(of *target.Relation) *relation {
	return &relation{of: of, name: of.Name, columns: columnsOf(of.Columns), key: columnsOf(of.Key)}
}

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

// sameRow compares stored bytes, so it tells apart what = does not, and takes NULL for NULL.
func (r *relation) sameRow(a, b string) string {
	return "record_image_eq(ROW(" + r.typed(a+".", false) + "), ROW(" + r.typed(b+".", false) + "))"
}

// typed lists the columns but the notes, in the types that apply would give them. If hashable is set, it avoids the types that have no hash function.
func (r *relation) typed(prefix string, hashable bool) string {
	var parts []string
	for _, c := range r.columns {
		switch value := c.compared(prefix); {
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
