package ddl

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// readWithSettings reads what follows SET STATEMENT.
func readWithSettings(l *lexer) (changes []Change, ok bool) {
	setsMode := false
	for !l.done() && !l.take("FOR") {
		setsMode = setsMode || strings.EqualFold(l.text, "sql_mode")
		l.skip()
	}
	changes = readStatement(*l)
	for i, c := range changes {
		if setsMode && c.Kind == Alter { // the event has this mode, but the text was parsed under the session's
			changes[i] = Change{Kind: Rewrite, Table: c.Table}
		}
	}
	return changes, true
}

// queryWrites returns a Write if the rest of a CREATE TABLE has a query. Unlike MySQL, MariaDB lets the functions in it change other tables.
func queryWrites(l lexer) []Change {
	if l.session.has(ModeMariaDB) && hasQuery(l) {
		return []Change{{Kind: Write}}
	}
	return nil
}

// markDroppedIndexes sets Change.DropsIndex. l is at the start of the statement.
func markDroppedIndexes(l lexer, changes []Change) {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Kind == Alter || c.Kind == Rewrite }) {
		return
	}
	if !l.seek("DROP PRIMARY", "DROP INDEX", "DROP KEY", "DROP CONSTRAINT", "OR REPLACE") {
		return
	}
	for i, c := range changes {
		if c.Kind != Alter && c.Kind != Rewrite {
			continue
		}
		if l.session.has(ModeUnchecked) { // nothing then protects the indexes of foreign keys
			c = Change{Kind: Rewrite, Table: c.Table}
		}
		c.DropsIndex = true
		changes[i] = c
	}
}

// skipWait passes the time for which a statement waits for its lock.
func (l *lexer) skipWait() {
	if !l.session.has(ModeMariaDB) || l.take("NOWAIT") || !l.take("WAIT") {
		return
	}
	if l.next(); l.take(".") {
		l.next()
	}
}

// effective leaves out the clauses that IF EXISTS and IF NOT EXISTS void.
func (a *alteration) effective(before *schema.Table) *alteration {
	e := *a
	e.columns = slices.DeleteFunc(slices.Clone(a.columns), func(c columnClause) bool {
		if c.from == "" {
			return c.conditional && before.Find(c.to) >= 0
		}
		return c.conditional && before.Find(c.from) < 0
	})
	for _, name := range a.droppedIfPresent {
		if before.Find(name) >= 0 {
			e.droppedColumns = append(slices.Clip(e.droppedColumns), name)
		}
	}
	return &e
}
