package ddl

import (
	"github.com/millrace-cdc/millrace/schema"
)

// otherObjects follow CREATE, ALTER, DROP or RENAME when no table is meant.
// Only views, triggers, routines and events can have the first three.
var otherObjects = []string{
	"ALGORITHM", "DEFINER", "SQL SECURITY",
	"AGGREGATE", "EVENT", "FUNCTION", "INSTANCE", "LIBRARY", "LOGFILE", "PACKAGE", "PROCEDURE",
	"RESOURCE", "ROLE", "SEQUENCE", "SERVER", "SPATIAL REFERENCE", "TABLESPACE", "TEMPORARY", "TRIGGER",
	"UNDO", "USER", "VIEW",
}

// otherStatements change no table.
var otherStatements = []string{
	"ANALYZE LOCAL", "ANALYZE NO_WRITE_TO_BINLOG", "ANALYZE TABLE", "ANALYZE TABLES",
	"BEGIN", "COMMIT", "FLUSH", "GRANT", "INSTALL", "OPTIMIZE", "RELEASE", "REVOKE", "ROLLBACK",
	"SAVEPOINT", "SET DEFAULT ROLE", "SET PASSWORD", "START", "UNINSTALL", "XA",
}

func readStatement(l lexer) []Change {
	start := l
	if changes, ok := readKnown(&l); ok {
		return changes
	}
	return rewriteAll(start)
}

// readKnown returns false for a statement that it does not understand, as do the functions that it calls.
func readKnown(l *lexer) (changes []Change, ok bool) {
	switch {
	case l.done(), l.at(otherStatements...):
		return nil, true
	case l.is("INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "SELECT", "DO", "WITH", "CALL", "("):
		return []Change{{Kind: Write}}, true
	case l.is("ANALYZE"): // MariaDB runs the statement that follows
		return []Change{{Kind: Write}}, true
	case l.take("SET STATEMENT"):
		return readWithSettings(l)
	case l.take("CREATE"):
		return readCreate(l)
	case l.take("DROP"):
		return readDrop(l)
	case l.take("ALTER TABLE", "ALTER ONLINE TABLE"):
		return readAlter(l)
	case l.take("ALTER"):
		return nil, l.at(otherObjects...) || l.is("DATABASE", "SCHEMA")
	case l.take("RENAME TABLE", "RENAME TABLES"):
		l.take("IF EXISTS")
		return readRename(l)
	case l.take("RENAME"):
		return nil, l.is("USER")
	case l.take("TRUNCATE"):
		l.take("TABLE")
		return readTables(l, Truncate)
	case l.take("REPAIR"):
		l.take("NO_WRITE_TO_BINLOG", "LOCAL")
		l.take("TABLE", "TABLES")
		return readTables(l, Rewrite)
	}
	return nil, false
}

// rewriteAll suspects every name in a statement that is not understood.
func rewriteAll(l lexer) []Change {
	var suspects changeSet
	for db := l.session.DB; !l.done(); {
		name, ok := l.name()
		if !ok {
			l.next()
		}
		suspects.rewrite(schema.Name{DB: db, Table: name})
		if db = l.session.DB; ok && l.take(".") {
			db = name
		}
	}
	return suspects.list
}

// readTables reads a list of tables that ends the statement.
func readTables(l *lexer, kind Kind) (changes []Change, ok bool) {
	for more := true; more; more = l.take(",") {
		table, ok := l.table()
		if !ok {
			return nil, false
		}
		changes = append(changes, Change{Kind: kind, Table: table})
	}
	l.skipWait()
	for l.is("RESTRICT", "CASCADE", "QUICK", "EXTENDED", "USE_FRM") {
		l.next()
	}
	return changes, l.done()
}

func readRename(l *lexer) (changes []Change, ok bool) {
	for more := true; more; more = l.take(",") {
		from, ok := l.table()
		if l.skipWait(); !ok || !l.take("TO") {
			return nil, false
		}
		to, ok := l.table()
		if !ok {
			return nil, false
		}
		changes = append(changes, Change{Kind: Rename, Table: from, To: to})
	}
	return changes, l.done()
}

func readDrop(l *lexer) (changes []Change, ok bool) {
	switch {
	case l.take("TABLE", "TABLES"):
		l.take("IF EXISTS")
		return readTables(l, Drop)
	case l.take("DATABASE", "SCHEMA"):
		l.take("IF EXISTS")
		return readDropDatabase(l)
	case l.take("INDEX"):
		l.take("IF EXISTS")
		index, ok := l.name()
		if !ok {
			return nil, false
		}
		return readIndexTable(l, &alteration{droppedIndexes: []string{index}})
	}
	return nil, l.at(otherObjects...)
}

func readDropDatabase(l *lexer) (changes []Change, ok bool) {
	db, ok := l.name()
	return []Change{{Kind: DropDatabase, Table: schema.Name{DB: db}}}, ok
}

// readIndexTable finds the table of CREATE INDEX or DROP INDEX.
func readIndexTable(l *lexer, a *alteration) (changes []Change, ok bool) {
	l.seek("ON")
	table, ok := l.table()
	a.session = l.session
	return []Change{{Kind: Alter, Table: table, alteration: a}}, ok
}

// readAlter reads what follows ALTER TABLE. It goes on past a clause that it does not
// understand, because a later one may rename the table or name another.
func readAlter(l *lexer) (changes []Change, ok bool) {
	l.take("IF EXISTS")
	table, ok := l.table()
	if !ok {
		return nil, false
	}
	l.skipWait()
	var others changeSet
	renamed := &renames{}
	a := &alteration{session: l.session}
	to, altered, understood := table, false, true
	for !l.done() {
		stop := endsClause
		if l.at(listClauses...) {
			stop = endsList
		}
		clause := l.until(stop)
		l.take(",")
		if clause.is("RENAME") && !clause.at("RENAME COLUMN", "RENAME INDEX", "RENAME KEY") {
			clause.next()
			clause.take("TO", "AS", "=")
			if to, ok = clause.table(); !ok || !clause.done() {
				return nil, false
			}
			continue
		}
		altered = true
		renamed.note(clause)
		others.rewrite(otherTable(clause))
		understood = understood && a.readClause(&clause)
	}
	switch {
	case !understood:
		changes = append(changes, Change{Kind: Rewrite, Table: table, renames: renamed})
	case altered:
		changes = append(changes, Change{Kind: Alter, Table: table, renames: renamed, alteration: a})
	}
	changes = append(changes, others.list...)
	if to != table {
		changes = append(changes, Change{Kind: Rename, Table: table, To: to})
	}
	return changes, true
}

// endsClause finds the end of a clause of ALTER TABLE. Partitioning follows without a comma.
func endsClause(l *lexer) bool {
	return l.at(",", "PARTITION BY", "REMOVE PARTITIONING")
}

// endsList is endsClause for a clause with commas of its own. MySQL allows no other clause after it.
func endsList(*lexer) bool { return false }

// otherTable returns the table that a clause such as EXCHANGE PARTITION names, if any.
func otherTable(l lexer) schema.Name {
	for !l.done() && !l.take("TABLE") {
		l.skip()
	}
	table, _ := l.table()
	return table
}
