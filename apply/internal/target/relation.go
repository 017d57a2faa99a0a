package target

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Role says what a column of the target holds.
type Role uint8

// The roles. The rows of a Reader have a value for each role after Data, in this order, behind the source's.
const (
	Data Role = iota
	SourceDB
	SourceTable
	Deleted
	Op
	CommitTime
)

// IsNote reports whether the column only tells of a row's last change.
func (r Role) IsNote() bool { return r >= Op }

// Column is a column of the target.
type Column struct {
	Name string
	// Index is the column's place in the rows of a Reader, and Source says what those values are.
	Index  int
	Source *schema.Column
	Role   Role
	// Type is empty for the usual one. Otherwise values are converted to it.
	Type          string
	Key, Required bool
}

// Relation is a table in the target, with the columns that one source table writes.
type Relation struct {
	Name    Name
	Columns []Column
	// Key is empty for a multiset.
	Key []Column
	// Shard is set if other sources write the table too. This one's rows have these names in their columns SourceDB and SourceTable.
	Shard *schema.Name
	// Ledger is set in a sink that also has rows of others, and lists those that apply wrote.
	Ledger *Relation
}

// Keyless reports whether the relation is a multiset.
func (r *Relation) Keyless() bool { return len(r.Key) == 0 }

// SoftDeletes reports whether deleted rows stay, with a mark.
func (r *Relation) SoftDeletes() bool { return r.Role(Deleted) != nil }

// SameKey returns the condition, in standard SQL, that two aliases agree in the relation's key.
func (r *Relation) SameKey(a, b string) string {
	parts := make([]string, len(r.Key))
	for i, c := range r.Key {
		parts[i] = a + "." + Quote(c.Name) + " = " + b + "." + Quote(c.Name)
	}
	return strings.Join(parts, " AND ")
}

// HasKeyOf returns the condition, in standard SQL, that the relation has a row with the key of an alias.
func (r *Relation) HasKeyOf(alias string) string {
	return "EXISTS (SELECT 1 FROM " + r.Name.SQL() + " other WHERE " + r.SameKey("other", alias) + ")"
}

// Role returns the column with a role other than Data, or nil.
func (r *Relation) Role(role Role) *Column {
	return r.find(func(c Column) bool { return c.Role == role })
}

// Named returns the column with a name, or nil.
func (r *Relation) Named(name string) *Column {
	return r.find(func(c Column) bool { return c.Name == name })
}

// At returns the column with an Index, or nil.
func (r *Relation) At(index int) *Column {
	return r.find(func(c Column) bool { return c.Index == index })
}

func (r *Relation) find(is func(Column) bool) *Column {
	if i := slices.IndexFunc(r.Columns, is); i >= 0 {
		return &r.Columns[i]
	}
	return nil
}

// keyNames spells a key, for comparing it with another.
func keyNames(r *Relation) (names string) {
	for _, c := range r.Key {
		names += Quote(c.Name)
	}
	return names
}
