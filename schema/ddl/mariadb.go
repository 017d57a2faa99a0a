package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Bits of Session.SQLMode that no server uses.
const (
	ModeMariaDB   = 1 << 63 // MariaDB ran the statement
	ModeUnchecked = 1 << 62 // with foreign_key_checks off
)

// modesOfOtherProducts are ORACLE, MAXDB and EMPTY_STRING_IS_NULL, under which MariaDB reads types and defaults differently.
const modesOfOtherProducts = 1<<9 | 1<<12 | 1<<32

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

func markDroppedIndexes(l lexer, changes []Change) {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Kind == Alter || c.Kind == Rewrite }) {
		return
	}
	for !l.done() && !l.at("DROP PRIMARY", "DROP INDEX", "DROP KEY", "DROP CONSTRAINT", "OR REPLACE") {
		l.next()
	}
	for i, c := range changes {
		if l.done() || c.Kind != Alter && c.Kind != Rewrite {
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

// ForeignKeys returns the foreign keys with an action, by name, from what SHOW CREATE TABLE prints for a table of db.
func ForeignKeys(create, db string) (keys []schema.ForeignKey, err error) {
	for l := newLexer(create, Session{DB: db, SQLMode: ModeMariaDB}); !l.done(); {
		if !l.take("CONSTRAINT") {
			l.next()
			continue
		}
		var key schema.ForeignKey
		if key.Name, _ = l.name(); !l.take("FOREIGN KEY") {
			continue
		}
		key.Columns = l.names()
		l.take("REFERENCES")
		key.Parent, _ = l.table()
		if key.ParentColumns = l.names(); len(key.Columns) == 0 || len(key.Columns) != len(key.ParentColumns) {
			return nil, errors.New("a foreign key is printed in an unknown form")
		}
		key.OnDelete, key.OnUpdate = l.action("ON DELETE"), l.action("ON UPDATE")
		if key.OnDelete != schema.NoAction || key.OnUpdate != schema.NoAction {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b schema.ForeignKey) int { return strings.Compare(a.Name, b.Name) })
	return keys, nil
}

// names takes a list of names in parentheses.
func (l *lexer) names() (names []string) {
	for more := l.take("("); more; more = l.take(",") {
		name, _ := l.name()
		names = append(names, name)
	}
	l.take(")")
	return names
}

func (l *lexer) action(event string) schema.Action {
	if l.take(event) {
		for _, action := range []schema.Action{schema.Cascade, schema.SetNull} {
			if l.take(string(action)) {
				return action
			}
		}
		l.take("RESTRICT", "NO ACTION", "SET DEFAULT")
	}
	return schema.NoAction
}
