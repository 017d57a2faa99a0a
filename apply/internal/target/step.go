package target

import (
	"fmt"

	"github.com/millrace-cdc/millrace/schema"
)

// Step is one of the types in this file.
type Step interface {
	// Subject returns the table that the step changes. It is empty if there can be several.
	Subject() Name
}

// Create makes a table, and its schema if that is missing. It does nothing if the table exists.
type Create struct{ *Relation }

// Drop drops a table if it exists.
type Drop struct{ Name Name }

// Truncate removes every row of a table, whoever wrote it. If Gently is set, readers are not blocked and it is no DDL.
type Truncate struct {
	Name   Name
	Gently bool
}

// Custom runs the user's own statements.
type Custom struct{ SQL string }

// Clear removes the rows of Table that apply wrote, or marks them if it has a soft delete.
// Those are its shard's if it has one, those that Ledger lists if that is set, and otherwise all.
// If Except is set, rows stay whose key it has. It is no DDL.
type Clear struct{ Table, Ledger, Except *Relation }

// Copy writes the rows of From, which has To's columns, into To. A row that differs only in its notes stays as it is. It is no DDL.
type Copy struct {
	From, To *Relation
	// Stash, if set, has the values of further Columns for the rows that To lacks.
	Stash *Stash
}

// Stash renames the columns in Aside, and then copies the rows of Table that Clear would remove into a new table.
type Stash struct {
	Table, Ledger *Relation
	Aside         []Renaming
	// Key is Table's, in the order of its next key.
	Key []Column
	// Columns are all that Table then has, but for generated ones.
	Columns []string
	Into    Name
}

// Renaming is a column's name and its next.
type Renaming struct{ From, To string }

// Alter changes a table's columns and keeps its rows. For each of To.Columns,
// Origin has its place in From.Columns, or else -1 and Fill has the value that the rows get.
type Alter struct {
	From, To *Relation
	Origin   []int
	Fill     schema.Row
	// KeepDropped leaves a column that To lacks in place, nullable.
	KeepDropped bool
	// Epoch and TopicID are the barrier's. They tell this change of To from every other.
	Epoch   int64
	TopicID string
}

// Aside returns a new name for a column whose name one of To needs: one that was kept after a drop, or that the user added.
func (s Alter) Aside(name string) string { return aside(name, s.Epoch) }

func aside(name string, epoch int64) string { return fit(fmt.Sprintf("%s_before_%d", name, epoch)) }

// Convert gives a table the columns and key of To. Columns are matched by name, and the table may have some of them, or lack some of From, already.
type Convert struct {
	From, To    *Relation
	Rows        Leftovers
	KeepDropped bool
}

// Leftovers says what becomes of the rows that a table has during a Convert. Unless
// it has none, a column outside the key is NOT NULL only if it was, and stays as it was.
type Leftovers uint8

// The choices.
const (
	// NoRows is for a table that is empty.
	NoRows Leftovers = iota
	// Blanked rows get NULL in a column outside the key whose type changes.
	Blanked
	// Converted rows keep their values, in the new types.
	Converted
)

// Assign sets columns of the rows of Table's shard, all from the rows' former values. It is no DDL.
type Assign struct {
	Table *Relation
	Set   []Assignment
}

// Assignment gives Column the value of From, converted, or else Value, which is one of Of's.
type Assignment struct {
	Column Column
	From   *Column
	Of     Column
	Value  schema.Value
}

// Follow runs a foreign-key action for some parent keys, and then the actions that it sets off.
// Old and New have a value for each of the action's columns. New is empty for deletes.
type Follow struct {
	*Action
	Old, New     []schema.Row
	CommitMicros int64
}

// The tables that the steps change.

func (s Create) Subject() Name   { return s.Name }
func (s Drop) Subject() Name     { return s.Name }
func (s Truncate) Subject() Name { return s.Name }
func (Custom) Subject() Name     { return Name{} }
func (s Clear) Subject() Name    { return s.Table.Name }
func (s Copy) Subject() Name     { return s.To.Name }
func (s Stash) Subject() Name    { return s.Table.Name }
func (s Alter) Subject() Name    { return s.To.Name }
func (s Convert) Subject() Name  { return s.To.Name }
func (s Assign) Subject() Name   { return s.Table.Name }
func (Follow) Subject() Name     { return Name{} }
