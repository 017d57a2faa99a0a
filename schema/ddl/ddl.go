// Package ddl reads the statements in MySQL's binlog.
package ddl

import (
	"errors"

	"github.com/millrace-cdc/millrace/schema"
)

// Session holds the settings that a statement ran under.
type Session struct {
	DB                           string
	SQLMode                      uint64 // MySQL's bit mask
	ExplicitDefaultsForTimestamp bool
	DefaultUTF8MB4Collation      string // "" means utf8mb4_0900_ai_ci
}

// Kind says what a statement did to a table.
type Kind uint8

// The kinds.
const (
	Create       Kind = iota + 1 // the table now exists, and is empty
	Drop                         // the table is gone
	DropDatabase                 // every table of Table.DB is gone
	Truncate                     // every row is gone
	Rename                       // Table is now called To
	Alter                        // the shape may have changed: see Change.Alter
	Rewrite                      // shape or rows changed in an unknown way
	Write                        // rows changed without row events, in any table
)

// Change is one effect of a statement.
type Change struct {
	Kind        Kind
	Table, To   schema.Name
	IfNotExists bool
}

// Altered is a table after an ALTER that kept every row and every value.
type Altered struct {
	Table *schema.Table
	From  []int      // per column: its index before, or -1 if it was added
	Fill  schema.Row // per column: what the old rows got, if it was added
}

// Parse returns the effects of a statement on base tables, in execution order.
func Parse(sql string, s Session) []Change { return nil }

// Alter returns the table after the change, or the reason to read it again.
func (c Change) Alter(before *schema.Table) (Altered, error) {
	return Altered{}, errors.New("the statement is not understood")
}
