package target

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Form is how a route has a table written.
type Form struct {
	Case       NameCase `json:"case,omitempty"`
	MySQL      bool     `json:"mysql,omitempty"`
	Merge      bool     `json:"merge,omitempty"`
	SoftDelete bool     `json:"soft_delete,omitempty"`
	Op         bool     `json:"op,omitempty"`
	CommitTime bool     `json:"commit_time,omitempty"`
	// Overrides gives target types by the source column's name, in lower case.
	Overrides map[string]string `json:"overrides,omitempty"`
}

// Build is everything that decides a target table's columns.
type Build struct {
	Shape *schema.Table `json:"shape"`
	Form  Form          `json:"form"`
	// Types gives, by target column, the type of a column that has not the usual one: by an override, or in a table that the user made.
	Types map[string]string `json:"types,omitempty"`
}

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

var added = [...]schema.Column{
	SourceDB:    {Name: "_source_db", Type: schema.VarChar, Length: 64, Charset: "utf8mb4", Collation: "utf8mb4_bin"},
	SourceTable: {Name: "_source_table", Type: schema.VarChar, Length: 64, Charset: "utf8mb4", Collation: "utf8mb4_bin"},
	Deleted:     {Name: "_deleted", Type: schema.Bit, Length: 1},
	Op:          {Name: "_op", Type: schema.Char, Length: 1, Charset: "ascii", Collation: "ascii_bin"},
	CommitTime:  {Name: "_commit_time", Type: schema.Timestamp, Scale: 6},
}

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
}

// Keyless reports whether the relation is a multiset.
func (r *Relation) Keyless() bool { return len(r.Key) == 0 }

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

// Relation returns the table that a build makes under a name.
func (b *Build) Relation(name Name) *Relation {
	shape, form, r := b.Shape, b.Form, &Relation{Name: name}
	for i := range shape.Columns {
		c := Column{Name: form.column(shape.Columns[i].Name), Index: i, Source: &shape.Columns[i], Key: shape.InKey(i)}
		// A shard that does not have a column yet, or any more, leaves it NULL, and a deleted row keeps the NULL that it had.
		c.Type, c.Required = b.Types[c.Name], c.Key || !shape.Optional(i) && !form.Merge && !form.SoftDelete
		r.Columns = append(r.Columns, c)
	}
	for role, wanted := range [...]bool{SourceDB: form.Merge, SourceTable: form.Merge, Deleted: form.SoftDelete, Op: form.Op, CommitTime: form.CommitTime} {
		if role := Role(role); wanted {
			c := Column{Name: form.column(added[role].Name), Index: len(shape.Columns) + int(role-SourceDB), Source: &added[role], Role: role}
			c.Type, c.Key, c.Required = b.Types[c.Name], role <= SourceTable && !shape.Keyless(), !role.IsNote()
			if r.Columns = append(r.Columns, c); c.Key {
				r.Key = append(r.Key, c)
			}
		}
	}
	for _, i := range shape.KeyColumns() {
		r.Key = append(r.Key, r.Columns[i])
	}
	if form.Merge {
		r.Shard = &shape.Name
	}
	return r
}

// validate refuses a form that the table cannot take.
func (b *Build) validate() error {
	if b.Shape.Keyless() && (b.Form.SoftDelete || b.Form.Op || b.Form.CommitTime) {
		return fmt.Errorf("%s has no key, so its rows have no identity for soft_delete or extra_columns: name a key in capture's rules, "+
			"or give the table a route with soft_delete: false and extra_columns: []", b.Shape.Name)
	}
	r := b.Relation(Name{})
	for i, c := range r.Columns {
		if c.Role != Data && r.Named(c.Name) != &r.Columns[i] {
			return fmt.Errorf("%s has a column %s of its own, which its route would add: drop it in capture's rules, or change the route", b.Shape.Name, c.Name)
		}
		if override := b.Form.Overrides[strings.ToLower(c.Source.Name)]; c.Key && override != "" && !keepsKeys(c.Source, override) {
			return fmt.Errorf("the key column %s of %s cannot be of the type %s, in which two keys could become one: choose text, uuid, or for a whole number another whole number",
				c.Name, b.Shape.Name, override)
		}
	}
	return nil
}

var (
	keepingType = regexp.MustCompile(`^(uuid|text|(varchar|character varying)(\(\d+\))?)$`)
	wholeType   = regexp.MustCompile(`^((small|big)?int(eger|[248])?( unsigned)?|(numeric|decimal)(\(\d+(, ?0)?\))?)$`)
)

// keepsKeys reports whether a type keeps all values of a column apart, or refuses them.
func keepsKeys(c *schema.Column, typ string) bool {
	whole := wholeDigits[c.Kind()] > 0 || c.Kind() == schema.KindDecimal && c.Scale == 0
	return keepingType.MatchString(typ) || whole && wholeType.MatchString(typ)
}

// sameColumns reports whether two builds make the same target table, the order of columns aside.
func sameColumns(a, b *Build) bool {
	definitions := func(build *Build) (all []string) {
		r := build.Relation(Name{})
		for _, column := range r.Columns {
			all = append(all, fmt.Sprint(column.Name, " ", column.Type, " ", column.Required, " ", storage(column.Source, build.Form.MySQL)))
		}
		slices.Sort(all)
		return append(all, keyNames(r))
	}
	return slices.Equal(definitions(a), definitions(b))
}

func keyNames(r *Relation) (names string) {
	for _, c := range r.Key {
		names += Quote(c.Name)
	}
	return names
}

// storage spells what decides a column's type in the target. MySQL keeps all of it, and PostgreSQL little more than the kind.
func storage(c *schema.Column, mySQL bool) string {
	switch kind := c.Kind(); {
	case mySQL:
		return fmt.Sprintf("%v %v %d %d %s %q", c.Type, c.Unsigned, c.Length, c.Scale, c.Collation, c.Labels)
	case kind == schema.KindDecimal || kind == schema.KindBits:
		return fmt.Sprint(kind, c.Precision(), c.Scale)
	default:
		return fmt.Sprint(kind)
	}
}
