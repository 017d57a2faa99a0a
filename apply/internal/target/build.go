package target

import (
	"fmt"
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

// override returns the type that the route gives a source column, if it gives one.
func (f Form) override(c *schema.Column) string { return f.Overrides[strings.ToLower(c.Name)] }

// Build is everything that decides a target table's columns.
type Build struct {
	Shape *schema.Table `json:"shape"`
	Form  Form          `json:"form"`
	// Types gives, by target column, the type of a column that has not the usual one: by an override, or in a table that the user made.
	Types map[string]string `json:"types,omitempty"`
}

// added are the columns that a route can add, by role.
var added = [...]schema.Column{
	SourceDB:    {Name: "_source_db", Type: schema.VarChar, Length: 64, Charset: "utf8mb4", Collation: "utf8mb4_bin"},
	SourceTable: {Name: "_source_table", Type: schema.VarChar, Length: 64, Charset: "utf8mb4", Collation: "utf8mb4_bin"},
	Deleted:     {Name: "_deleted", Type: schema.Bit, Length: 1},
	Op:          {Name: "_op", Type: schema.Char, Length: 1, Charset: "ascii", Collation: "ascii_bin"},
	CommitTime:  {Name: "_commit_time", Type: schema.Timestamp, Scale: 6},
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
			r.Columns = append(r.Columns, c)
			if c.Key {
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
		if override := b.Form.override(c.Source); c.Key && override != "" && !keepsKeys(c.Source, override) {
			return fmt.Errorf("the key column %s of %s cannot be of the type %s, in which two keys could become one: choose text, uuid, or for a whole number another whole number",
				c.Name, b.Shape.Name, override)
		}
	}
	return nil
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
