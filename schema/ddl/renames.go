package ddl

import "iter"

// renames gathers the columns that the clauses of an ALTER TABLE rename, whether or not the clauses are understood.
type renames struct {
	former []string
	// mayRebuild is set by anything but a single RENAME COLUMN.
	mayRebuild bool
}

func (r *renames) note(clause lexer) {
	if clause.is("ALGORITHM", "LOCK") {
		return
	}
	bare := clause.at("RENAME COLUMN")
	r.mayRebuild = r.mayRebuild || !bare || len(r.former) > 0
	if from, to, ok := clause.rename(); ok && (bare || to != from) {
		r.former = append(r.former, from)
	}
}

// rename takes the start of a clause that gives a column a name, if the text goes on with one.
func (l *lexer) rename() (from, to string, ok bool) {
	if !l.take("RENAME COLUMN", "CHANGE COLUMN", "CHANGE") {
		return "", "", false
	}
	l.take("IF EXISTS")
	from, _ = l.name()
	l.take("TO")
	to, _ = l.name()
	return from, to, true
}

// RenamedColumns yields the old and new name of each column that a statement renames, also if Parse cannot follow the statement.
func RenamedColumns(statement string, s Session) iter.Seq2[string, string] {
	return func(yield func(from, to string) bool) {
		for l := newLexer(statement, s); !l.done(); {
			from, to, ok := l.rename()
			if !ok {
				l.skip()
			} else if !yield(from, to) {
				return
			}
		}
	}
}

// RenamedInRebuild returns the former names of the columns that an ALTER TABLE renames, unless renaming one is all
// that it does. If such a statement rebuilds the table, InnoDB stops running the foreign keys that refer to those columns.
func (c Change) RenamedInRebuild() []string {
	if c.renames == nil || !c.renames.mayRebuild {
		return nil
	}
	return c.renames.former
}
