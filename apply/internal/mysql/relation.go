package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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

// relationOf returns a relation without the statements of a write.
func relationOf(of *target.Relation) *relation {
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
	// maxAlternatives bounds a chain of ORs, which is tried for each row, and maxListed the values of an IN.
	maxAlternatives, maxListed = 100, 10_000
)

// anyOf frames conditions of which one must hold.
var anyOf = frame{head: "(", separator: " OR ", tail: ")", most: maxAlternatives}

// Compile implements target.Database.
func (c *Conn) Compile(of *target.Relation) target.Sink {
	r := relationOf(of)
	for _, c := range r.columns {
		if c.source.Type == schema.Enum && !slices.Contains(c.source.Labels, "") {
			r.enums = append(r.enums, c.index)
		}
	}
	into := " INTO " + r.name.SQL() + " (" + list(r.columns, "%s") + ") VALUES "
	rounding := len(those(r.columns, column.rounds))
	r.insert = frame{head: "INSERT" + into, separator: ",", most: rowsWithWarnings(rounding)}
	if r.keyless() {
		r.remove = statementList
	} else {
		r.insert.tail = " AS " + incoming + r.onDuplicate(false)
		r.remove = matching(r.key)
		r.remove.head = "DELETE " + byIndex + " FROM " + r.name.SQL() + " t WHERE " + r.remove.head
	}
	r.lax = r.insert
	r.lax.head, r.lax.most = "INSERT /*+ SET_VAR(sql_mode = '"+laxMode+"') */"+into, rowsWithWarnings(rounding+len(r.enums))
	return r
}

// removal frames the statement that removes rows or, with soft deletes, marks them as deleted now.
func (r *relation) removal() frame {
	if !r.of.SoftDeletes() {
		return r.remove
	}
	f, marks := matching(r.key), noted(r.columns, true, time.Now().UnixMicro())
	f.head = "UPDATE " + byIndex + " " + r.name.SQL() + " t SET " + strings.Join(marks, ", ") + " WHERE " + r.own(true) + " AND " + f.head
	return f
}

// listed reports whether IN compares a key exactly as = does.
func listed(key []column) bool {
	return len(key) == 1 && !key[0].converted && (key[0].typ.whole() || key[0].typ.textual() || key[0].typ.binary())
}

// matching frames the condition that the alias t has one of some keys, each spelled by appendKey.
func matching(key []column) frame {
	if listed(key) {
		return frame{head: "t." + quote(key[0].name) + " IN (", separator: ",", tail: ")", most: maxListed}
	}
	return anyOf
}

// appendKey appends a key as an item of matching's frame.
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

const (
	// incoming is the alias of the rows that an INSERT brings.
	incoming = "millrace_new"
	// overflow begins a sum that fails, in any sql_mode, unless 0 is added. classify knows the error by this text.
	overflow = "18446744073709551615 + "
)

// onDuplicate ends an upsert. MySQL also runs it for a conflict in a unique index that the user added,
// where it would overwrite the row of another key. So one assignment, the guard, fails unless the keys are the same.
// If keepingNotes is set, the notes change only along with another column.
func (r *relation) onDuplicate(keepingNotes bool) string {
	table := r.name.SQL()
	// The guard's value passes through an IF, which is surest to leave an integer as it is, and turns an ENUM into text.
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
		condition = "t." + quote(r.of.Role(target.SourceDB).Name) + " = " + stringLiteral(shard.DB) + " AND t." + quote(r.of.Role(target.SourceTable).Name) + " = " + stringLiteral(shard.Table)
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
		sql += " COMMENT " + stringLiteral(mergedStamp)
	}
	return sql
}

// mergedStamp is the comment that tells a merged table which apply made from one of the user's.
const mergedStamp = "[millrace merged]"

const tableOptions = " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4"

// removeCopies returns the statement that deletes so many of the keyless rows that meet a condition.
func (r *relation) removeCopies(condition string, copies int64) []byte {
	return strconv.AppendInt([]byte("DELETE "+byIndex+" FROM "+r.name.SQL()+" t WHERE "+condition+" LIMIT "), copies, 10)
}

func (r *relation) appendRow(dst []byte, row schema.Row) []byte {
	dst = append(dst, '(')
	for i := range r.columns {
		dst = append(r.columns[i].appendLiteral(dst, &row[r.columns[i].index]), ',')
	}
	dst[len(dst)-1] = ')'
	return dst
}
