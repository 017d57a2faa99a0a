package ddl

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
	bare := clause.take("RENAME COLUMN")
	r.mayRebuild = r.mayRebuild || !bare || len(r.former) > 0
	if !bare && !clause.take("CHANGE COLUMN", "CHANGE") {
		return
	}
	clause.take("IF EXISTS")
	from, _ := clause.name()
	if to, _ := clause.name(); bare || to != from {
		r.former = append(r.former, from)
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
