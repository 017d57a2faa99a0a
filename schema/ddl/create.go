package ddl

import (
	"slices"
	"strings"
)

// borrowingEngines show rows that are stored elsewhere, so a new table need not be empty.
var borrowingEngines = []string{"connect", "federated", "merge", "mrg_myisam", "spider"}

func readCreate(l *lexer) (changes []Change, ok bool) {
	replace := l.take("OR REPLACE")
	switch {
	case l.take("TABLE"):
		return readCreateTable(l, replace)
	case l.take("TEMPORARY TABLE"):
		return queryWrites(*l), true
	case l.take("DATABASE", "SCHEMA"):
		if replace {
			return readDropDatabase(l)
		}
		return nil, true
	case replace && l.take("SEQUENCE"): // it replaces a table too
		table, ok := l.table()
		return []Change{{Kind: Drop, Table: table}}, ok
	case replace: // replacing an index may drop the key
	case l.take("UNIQUE INDEX"):
		return readIndexTable(l, &alteration{addsUnique: true})
	case l.take("INDEX", "FULLTEXT INDEX", "SPATIAL INDEX"):
		return readIndexTable(l, &alteration{})
	}
	return nil, l.at(otherObjects...)
}

func readCreateTable(l *lexer, replace bool) (changes []Change, ok bool) {
	ifNotExists := l.take("IF NOT EXISTS")
	table, ok := l.table()
	if replace {
		changes = append(changes, Change{Kind: Drop, Table: table})
	}
	if hasQuery(*l) || borrowsRows(*l) { // it has rows that no row event brings
		changes = append(changes, Change{Kind: Rewrite, Table: table})
		return append(changes, queryWrites(*l)...), ok
	}
	return append(changes, Change{Kind: Create, Table: table, IfNotExists: ifNotExists}), ok
}

// hasQuery reports whether the rest of a CREATE TABLE fills the table. Where rows are logged, the server leaves the query out.
func hasQuery(l lexer) bool { return l.seek("SELECT", "TABLE", "VALUES ROW", "VALUES (") }

func borrowsRows(l lexer) bool {
	for l.seek("ENGINE") {
		if l.take("="); slices.Contains(borrowingEngines, strings.ToLower(l.text)) {
			return true
		}
	}
	return false
}
