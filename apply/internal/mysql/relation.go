package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// relation is a table in MySQL that rows are written to, and the SQL that does it.
type relation struct {
	of      *target.Relation
	name    target.Name
	columns []column
	// key is empty for a multiset, whose rows are found by their digest.
	key  []column
	rows digest
	// insert, lax and remove take rows, rows with the invalid ENUM value, and keys.
	insert, lax, remove frame
	// enums are the indexes of the columns where the empty string is that value.
	enums []int
}

// Relation implements target.Sink.
func (r *relation) Relation() *target.Relation { return r.of }

func compiled(sink target.Sink) *relation { return sink.(*relation) }

// relationOf returns a relation without the statements of a write, or nil for nil.
func relationOf(of *target.Relation) *relation {
	if of == nil {
		return nil
	}
	r := &relation{of: of, name: of.Name, columns: columnsOf(of.Columns), key: columnsOf(of.Key)}
	if r.keyless() {
		for i, c := range r.columns {
			if c.typ.is("vector") { // no generated column may read one
				r.columns[i].typ = parseType("blob")
			}
		}
		r.rows = digestOf("rows", r.columns, nil)
	}
	return r
}

const (
	// byIndex keeps a statement from scanning a table that statistics call small, where it would wait for other writers' rows.
	byIndex = "/*+ INDEX(t) */"
	// alternatives bounds a chain of ORs, which is tried for each row, and laxWarnings what one statement may have to show.
	alternatives = 100
	laxWarnings  = 500
)

// Compile implements target.Database.
func (c *Conn) Compile(of *target.Relation) target.Sink {
	r := relationOf(of)
	for _, c := range r.columns {
		if c.source.Type == schema.Enum && !slices.Contains(c.source.Labels, "") {
			r.enums = append(r.enums, c.index)
		}
	}
	into := " INTO " + r.name.SQL() + " (" + list(r.columns, "%s") + ") VALUES "
	r.insert = frame{head: "INSERT" + into, separator: ","}
	if r.keyless() {
		r.remove = frame{separator: ";"}
	} else {
		r.insert.tail = " AS " + incoming + r.onDuplicate(false)
		r.remove = matching(r.key)
		r.remove.head = "DELETE " + byIndex + " FROM " + r.name.SQL() + " t WHERE " + r.remove.head
	}
	r.lax = frame{"INSERT /*+ SET_VAR(sql_mode = '" + laxMode + "') */" + into, ",", r.insert.tail, 1 + laxWarnings/max(len(r.enums), 1)}
	return r
}

// listed reports whether IN compares a key exactly as = does.
func listed(key []column) bool {
	return len(key) == 1 && !key[0].converted && (key[0].typ.whole() || key[0].typ.textual() || key[0].typ.binary())
}

// matching frames the condition that the alias t has one of some keys, each spelled by appendKey.
func matching(key []column) frame {
	if listed(key) {
		return frame{"t." + quote(key[0].name) + " IN (", ",", ")", 10_000}
	}
	return frame{"(", " OR ", ")", alternatives}
}

func appendKey(dst []byte, key []column, row schema.Row) []byte {
	for i := range key {
		if i > 0 {
			dst = append(dst, " AND "...)
		}
		if !listed(key) {
			dst = append(append(append(dst, "t."...), quote(key[i].name)...), '=')
		}
		dst = key[i].appendLiteral(dst, &row[key[i].index])
	}
	return dst
}

func (r *relation) keyless() bool { return len(r.key) == 0 }

var quote = target.Quote

// list formats each column's quoted name, and joins them with commas.
func list(columns []column, format string) string {
	return join(columns, ", ", func(c *column) string { return strings.ReplaceAll(format, "%s", quote(c.name)) })
}

func join(columns []column, separator string, spell func(*column) string) string {
	parts := make([]string, len(columns))
	for i := range columns {
		parts[i] = spell(&columns[i])
	}
	return strings.Join(parts, separator)
}

func those(columns []column, wanted func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !wanted(c) })
}

// sameKey can use an index.
func (r *relation) sameKey(a, b string) string {
	return join(r.key, " AND ", func(c *column) string { return a + "." + quote(c.name) + " = " + b + "." + quote(c.name) })
}

// identical tells apart what a collation does not, and takes NULL for NULL.
func identical(columns []column, a, b string) string {
	return join(columns, " AND ", func(c *column) string {
		if c.typ.textual() || c.typ.opaque() {
			return c.canonical(a+"."+quote(c.name)) + " <=> " + c.canonical(b+"."+quote(c.name))
		}
		return a + "." + quote(c.name) + " <=> " + b + "." + quote(c.name)
	})
}

const (
	// incoming is the alias of the rows that an INSERT brings.
	incoming = "millrace_new"
	// overflow fails, in any sql_mode, when 1 is added.
	overflow = "18446744073709551615 + "
)

// onDuplicate ends an upsert. MySQL also runs it for a conflict in a unique index that the user added,
// where it would overwrite the row of another key. So one assignment fails unless the keys are the same.
func (r *relation) onDuplicate(keepingNotes bool) string {
	table := r.name.SQL()
	guard := slices.IndexFunc(r.columns, func(c column) bool { return c.typ.whole() })
	if guard < 0 {
		guard = slices.IndexFunc(r.columns, func(c column) bool { return !c.typ.labelled() })
	}
	var notes, others []string
	for i, c := range r.columns {
		old, value := table+"."+quote(c.name), incoming+"."+quote(c.name)
		switch {
		case i == guard:
			others = append(others, fmt.Sprintf("%s = IF(%s(NOT (%s)), %s, NULL)", old, overflow, identical(r.key, table, incoming), value))
		case c.role.IsNote() && keepingNotes: // first, while the other columns are as they were
			data := those(r.columns, func(c column) bool { return !c.role.IsNote() })
			notes = append(notes, fmt.Sprintf("%s = IF(%s, %[1]s, %[3]s)", old, identical(data, table, incoming), value))
		case !c.key || guard < 0:
			others = append(others, old+" = "+value)
		}
	}
	return " ON DUPLICATE KEY UPDATE " + strings.Join(append(notes, others...), ", ")
}

// own returns the condition for the rows of the alias t that are of the relation's shard and, if alive is set, not marked as deleted.
func (r *relation) own(alive bool) string {
	condition := "TRUE"
	if shard := r.of.Shard; shard != nil {
		condition = "t." + quote(r.of.Role(target.SourceDB).Name) + " = " + text(shard.DB) + " AND t." + quote(r.of.Role(target.SourceTable).Name) + " = " + text(shard.Table)
	}
	if deleted := r.of.Role(target.Deleted); deleted != nil && alive {
		condition += " AND t." + quote(deleted.Name) + " = 0"
	}
	return condition
}

// noted returns the assignments that mark a row of the alias t as changed at a time, or as deleted.
func noted(columns []column, deleted bool, micros int64) (assignments []string) {
	values := map[target.Role]schema.Value{target.Op: {Bytes: []byte("u")}, target.CommitTime: {Int: micros}}
	if deleted {
		values[target.Op], values[target.Deleted] = schema.Value{Bytes: []byte("d")}, schema.Value{Int: 1}
	}
	for _, c := range columns {
		if value, noted := values[c.role]; noted {
			assignments = append(assignments, "t."+quote(c.name)+" = "+c.literal(value))
		}
	}
	return assignments
}

func (r *relation) create(d dialect) string {
	parts := append([]string{join(r.columns, ", ", d.definition)}, r.keyDefinitions()...)
	sql := "CREATE TABLE IF NOT EXISTS " + r.name.SQL() + " (" + strings.Join(parts, ", ") + ")" + tableOptions
	if r.of.Shard != nil {
		sql += " COMMENT " + text(mergedStamp)
	}
	return sql
}

// mergedStamp is the comment that tells a merged table which apply made from one of the user's.
const mergedStamp = "[millrace merged]"

const tableOptions = " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4"
