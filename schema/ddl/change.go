package ddl

import (
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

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
	Write                        // rows changed without row events, in any table of any database
)

var kindNames = [...]string{
	Create: "create", Drop: "drop", DropDatabase: "drop database", Truncate: "truncate",
	Rename: "rename", Alter: "alter", Rewrite: "rewrite", Write: "write",
}

func (k Kind) String() string {
	if k < Create || k > Write {
		return "kind " + strconv.Itoa(int(k))
	}
	return kindNames[k]
}

// Change is one effect of a statement.
type Change struct {
	Kind      Kind
	Table, To schema.Name
	// IfNotExists marks a Create that did nothing if the table was there.
	IfNotExists bool
	// DropsIndex marks an Alter or Rewrite by MariaDB that may have dropped an index.
	// If a foreign key needed that index, the key stays and no longer acts.
	DropsIndex bool

	alteration *alteration
	renames    *renames
}

// Parse returns the effects of a statement on base tables, in execution order.
// The statement must be in UTF-8.
func Parse(sql string, s Session) []Change {
	l := newLexer(sql, s)
	changes := readStatement(l)
	if s.has(ModeMariaDB) {
		markDroppedIndexes(l, changes)
	}
	return changes
}

// changeSet lists changes without repeats.
type changeSet struct {
	list []Change
	seen map[Change]bool
}

func (s *changeSet) add(c Change) {
	if s.seen == nil {
		s.seen = map[Change]bool{}
	}
	if !s.seen[c] {
		s.seen[c] = true
		s.list = append(s.list, c)
	}
}

func (s *changeSet) rewrite(name schema.Name) {
	if name.DB != "" && name.Table != "" {
		s.add(Change{Kind: Rewrite, Table: name})
	}
}
