package schema

import (
	"reflect"
	"slices"
	"strings"
)

// Name identifies a source table.
type Name struct {
	DB    string `json:"db"`
	Table string `json:"table"`
}

// String returns db.table, the text that table patterns match.
func (n Name) String() string { return n.DB + "." + n.Table }

// SQL returns the name quoted for MySQL. Unlike String it is one-to-one.
func (n Name) SQL() string { return Quote(n.DB) + "." + Quote(n.Table) }

// Quote returns a MySQL identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Table is the shape of a source table.
type Table struct {
	Name
	// Columns are in binlog order and include generated and invisible ones.
	Columns []Column `json:"columns"`
	// Key is the primary key, or else a unique key without NULLs.
	// A table with neither is mirrored as a multiset.
	Key []KeyPart `json:"key,omitempty"`
	// KeyIndex names the index behind Key.
	KeyIndex string `json:"key_index,omitempty"`
	// Collation is the default for new text columns.
	Collation string `json:"collation,omitempty"`
	// HiddenColumns counts the hashes of MariaDB's long unique keys, which follow Columns in the binlog only.
	HiddenColumns int `json:"hidden_columns,omitempty"`
	// Engine is the storage engine, in lower case.
	Engine      string       `json:"engine,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
}

// KeyPart is one column of a key.
type KeyPart struct {
	Column     int  `json:"column"` // index into Table.Columns
	Descending bool `json:"descending,omitempty"`
}

// ForeignKey is a constraint of a child table. Only its actions matter here,
// because the binlog leaves out the rows that they change.
type ForeignKey struct {
	Name          string   `json:"name"`
	Columns       []string `json:"columns"`
	Parent        Name     `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	OnDelete      Action   `json:"on_delete,omitempty"`
	OnUpdate      Action   `json:"on_update,omitempty"`
}

// Action is what a foreign key does to child rows.
type Action string

// The actions. RESTRICT and NO ACTION change no row, so both are NoAction.
const (
	NoAction Action = ""
	Cascade  Action = "CASCADE"
	SetNull  Action = "SET NULL"
)

// Keyless reports whether the table is mirrored as a multiset.
func (t *Table) Keyless() bool { return len(t.Key) == 0 }

// KeyColumns returns the indexes of the key's columns, in key order.
func (t *Table) KeyColumns() []int {
	columns := make([]int, len(t.Key))
	for i, part := range t.Key {
		columns[i] = part.Column
	}
	return columns
}

// InKey reports whether the column at index i is part of the key.
func (t *Table) InKey(i int) bool {
	return slices.ContainsFunc(t.Key, func(part KeyPart) bool { return part.Column == i })
}

// Optional reports whether the column at index i can arrive as NULL. That
// includes NOT NULL date columns, because zero dates become NULL outside keys.
func (t *Table) Optional(i int) bool {
	c := &t.Columns[i]
	return !t.InKey(i) && (c.Nullable || c.Type == Date || c.Type == DateTime || c.Type == Timestamp)
}

// Find returns the index of the named column, or -1. MySQL ignores letter case in column names.
func (t *Table) Find(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// Equal reports whether two shapes are the same in every detail.
func (t *Table) Equal(other *Table) bool { return reflect.DeepEqual(t, other) }

// Clone returns a copy whose lists of columns, key parts and foreign keys can be edited.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns = slices.Clone(t.Columns)
	clone.Key = slices.Clone(t.Key)
	clone.ForeignKeys = slices.Clone(t.ForeignKeys)
	return &clone
}

// Blank returns a row of NULLs, and of zero values in the columns that cannot be NULL.
func (t *Table) Blank() Row {
	row := make(Row, len(t.Columns))
	for i := range row {
		if t.Optional(i) {
			row[i].Null = true
		} else {
			row[i] = t.Columns[i].Zero()
		}
	}
	return row
}

// Valid reports whether a shape that was read from Kafka can be MySQL's. t may be nil.
func (t *Table) Valid() bool {
	return t != nil && len(t.Columns) > 0 &&
		!slices.ContainsFunc(t.Columns, func(c Column) bool { _, known := kinds[c.Type]; return !known || c.Length < 0 || c.Scale < 0 }) &&
		!slices.ContainsFunc(t.Key, func(part KeyPart) bool { return part.Column < 0 || part.Column >= len(t.Columns) })
}
