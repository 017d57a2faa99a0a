package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// ForeignKeys returns the foreign keys with an action, in the order of their names, from what
// SHOW CREATE TABLE prints for a table of db.
func ForeignKeys(create, db string) (keys []schema.ForeignKey, err error) {
	l := newLexer(create, Session{DB: db, SQLMode: ModeMariaDB})
	for l.seek("CONSTRAINT") {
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

// action takes ON DELETE or ON UPDATE and what follows it, if that event comes next.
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
