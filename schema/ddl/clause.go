package ddl

// alteration is what the clauses of one ALTER TABLE ask for. MySQL applies
// them together, so every old name refers to the table before the statement.
type alteration struct {
	session Session

	columns          []columnClause // in the statement's order
	droppedColumns   []string
	droppedIfPresent []string
	touchedColumns   []string // those whose default or visibility changes

	droppedIndexes     []string
	droppedForeignKeys []string
	renamedIndexes     []renaming
	addsPrimary        bool
	addsUnique         bool
	addsAction         bool // a foreign key that changes child rows

	engine     string
	defaults   encoding  // for new text columns
	conversion *encoding // for every text column
}

type renaming struct{ from, to string }

// columnClause adds a column if from is empty, and only renames one if definition is nil.
type columnClause struct {
	renaming
	definition  *definition
	first       bool
	after       string
	conditional bool // it has IF EXISTS or IF NOT EXISTS
}

// harmlessClauses keep every row, and change nothing that schema.Table holds.
var harmlessClauses = []string{
	"ALTER CHECK", "ALTER CONSTRAINT", "ALTER INDEX", "DROP CHECK",
	"DISABLE KEYS", "ENABLE KEYS", "FORCE", "ORDER BY", "WITH VALIDATION", "WITHOUT VALIDATION",
	"ADD PARTITION", "ANALYZE PARTITION", "CHECK PARTITION", "COALESCE PARTITION", "OPTIMIZE PARTITION",
	"REBUILD PARTITION", "PARTITION BY", "REMOVE PARTITIONING",
}

// listClauses may end in a list of names without parentheses.
var listClauses = []string{
	"ORDER BY", "ANALYZE PARTITION", "CHECK PARTITION", "OPTIMIZE PARTITION", "REBUILD PARTITION", "REORGANIZE PARTITION",
}

// harmlessOptions take one value each.
var harmlessOptions = []string{
	"ALGORITHM", "AUTOEXTEND_SIZE", "AUTO_INCREMENT", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT", "COMPRESSION",
	"DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE_ATTRIBUTE", "KEY_BLOCK_SIZE", "LOCK", "MAX_ROWS", "MIN_ROWS",
	"PACK_KEYS", "ROW_FORMAT", "SECONDARY_ENGINE_ATTRIBUTE", "STATS_AUTO_RECALC", "STATS_PERSISTENT",
	"STATS_SAMPLE_PAGES", "STORAGE", "TABLESPACE",
}

// readClause notes one clause. It returns false for one that may add, remove or rewrite rows.
func (a *alteration) readClause(l *lexer) bool {
	switch {
	case l.at(harmlessClauses...):
		return true
	case l.at("DROP PARTITION"):
		return false
	case l.take("REORGANIZE PARTITION"):
		// New ranges must cover the old ones, but rows that a new list leaves out are deleted.
		return l.seek("VALUES LESS THAN")
	case l.take("ADD"):
		return a.readAdd(l)
	case l.take("DROP"):
		return a.readDrop(l)
	case l.take("MODIFY COLUMN", "MODIFY"):
		conditional := l.take("IF EXISTS")
		name, ok := l.name()
		return ok && a.readColumn(l, renaming{name, name}, conditional)
	case l.take("CHANGE COLUMN", "CHANGE"):
		conditional := l.take("IF EXISTS")
		from, _ := l.name()
		to, ok := l.name()
		return ok && a.readColumn(l, renaming{from, to}, conditional)
	case l.take("RENAME COLUMN"):
		names, ok := readRenaming(l)
		a.columns = append(a.columns, columnClause{renaming: names})
		return ok
	case l.take("RENAME INDEX", "RENAME KEY"):
		names, ok := readRenaming(l)
		a.renamedIndexes = append(a.renamedIndexes, names)
		return ok
	case l.take("ALTER COLUMN", "ALTER"):
		name, ok := l.name()
		a.touchedColumns = append(a.touchedColumns, name)
		return ok && l.at("SET DEFAULT", "DROP DEFAULT", "SET VISIBLE", "SET INVISIBLE")
	case l.take("CONVERT TO"):
		first := a.conversion == nil
		a.conversion = &encoding{}
		ok := a.conversion.read(l)
		a.conversion.read(l)
		return first && ok && l.done()
	}
	return a.readOptions(l)
}

func readRenaming(l *lexer) (names renaming, ok bool) {
	if names.from, ok = l.name(); ok && l.take("TO") {
		names.to, ok = l.name()
		return names, ok && l.done()
	}
	return names, false
}

func (a *alteration) readOptions(l *lexer) bool {
	for !l.done() {
		l.take("DEFAULT")
		switch {
		case a.defaults.read(l):
		case l.take("ENGINE"):
			a.engine = l.setting()
		case l.take(harmlessOptions...):
			l.setting()
		default:
			return false
		}
	}
	return true
}

func (a *alteration) readDrop(l *lexer) bool {
	var lists []*[]string
	switch {
	case l.take("PRIMARY KEY"):
		a.droppedIndexes = append(a.droppedIndexes, primaryIndex)
		return l.done()
	case l.take("INDEX", "KEY"):
		lists = append(lists, &a.droppedIndexes)
	case l.take("FOREIGN KEY"):
		lists = append(lists, &a.droppedForeignKeys)
	case l.take("CONSTRAINT"):
		lists = append(lists, &a.droppedIndexes, &a.droppedForeignKeys)
	case l.take("COLUMN IF EXISTS", "IF EXISTS"):
		lists = append(lists, &a.droppedIfPresent)
	default:
		l.take("COLUMN")
		lists = append(lists, &a.droppedColumns)
	}
	l.take("IF EXISTS")
	name, ok := l.name()
	for _, list := range lists {
		*list = append(*list, name)
	}
	l.take("RESTRICT", "CASCADE")
	return ok && l.done()
}

func (a *alteration) readAdd(l *lexer) bool {
	if l.take("COLUMN"); !l.take("(") {
		return a.readElement(l)
	}
	for more := true; more; more = l.take(",") {
		element := l.until(func(l *lexer) bool { return l.is(",", ")") })
		if !a.readElement(&element) {
			return false
		}
	}
	return l.take(")") && l.done()
}

// readElement reads a new column, index or constraint.
func (a *alteration) readElement(l *lexer) bool {
	if l.take("CONSTRAINT") && !l.is("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
		l.next()
	}
	switch {
	case l.is("INDEX", "KEY", "FULLTEXT", "SPATIAL", "CHECK"):
	case l.is("PRIMARY"):
		a.addsPrimary = true
	case l.is("UNIQUE"):
		a.addsUnique = true
	case l.is("FOREIGN"):
		for !l.done() && !l.take("REFERENCES") {
			l.skip()
		}
		a.readReference(l)
		return l.done()
	default:
		conditional := l.take("IF NOT EXISTS")
		name, ok := l.name()
		return ok && a.readColumn(l, renaming{to: name}, conditional)
	}
	return true
}

// readReference reads what follows REFERENCES.
func (a *alteration) readReference(l *lexer) {
	if l.table(); l.is("(") {
		l.skip()
	}
	l.take("MATCH FULL", "MATCH PARTIAL", "MATCH SIMPLE")
	for l.take("ON DELETE", "ON UPDATE") {
		if !l.take("RESTRICT", "NO ACTION") {
			l.take("CASCADE", "SET NULL", "SET DEFAULT")
			a.addsAction = true
		}
	}
}

func (a *alteration) readColumn(l *lexer, names renaming, conditional bool) bool {
	clause := columnClause{renaming: names, conditional: conditional, definition: a.readDefinition(l)}
	if clause.first = l.take("FIRST"); l.take("AFTER") {
		clause.after, _ = l.name()
	}
	a.columns = append(a.columns, clause)
	return clause.definition != nil && l.done()
}
