package mysql

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// alteration collects one ALTER TABLE, which happens whole or not at all. Its clauses all refer to the former names.
type alteration struct {
	dialect
	table   target.Name
	actual  description
	indexes []index
	clauses []string
	// stored has the values that the clauses put into columns which may be too short for them.
	stored []storing
}

// alteration reads the columns and indexes that a table has.
func (c *Conn) alteration(ctx context.Context, table target.Name) (a *alteration, err error) {
	if err := c.learnDialect(ctx); err != nil {
		return nil, err
	}
	a = &alteration{dialect: c.dialect, table: table}
	if a.actual, err = c.describe(ctx, table); err == nil {
		a.indexes, err = c.indexes(ctx, table)
	}
	return a, err
}

func (a *alteration) add(clause ...string) { a.clauses = append(a.clauses, strings.Join(clause, " ")) }

// redefine gives a column another definition. It keeps a comment that the user gave it.
func (a *alteration) redefine(name string, now column) {
	comment := ""
	if had := a.actual.find(name); had != nil {
		comment = had.comment
		if had.typ.base != now.typ.base || had.typ.size > now.typ.size {
			a.stored = append(a.stored, storing{now.name, now.typ, quote(name)})
		}
	}
	a.add("CHANGE COLUMN", quote(name), a.definition(&now), "COMMENT", stringLiteral(comment))
}

// sparing returns a column's new definition, no narrower and no stricter than the user has made it.
func (a *alteration) sparing(old, now column) column {
	had := a.actual.find(old.name)
	if had == nil {
		return now
	}
	now.required = now.required && (had.required || !old.required)
	switch theirs, ours := had.typ, now.typ; {
	case theirs.text == old.typ.text:
	case theirs.is("decimal") && ours.is("decimal"):
		scale := max(theirs.scale, ours.scale)
		now.typ = parseType(fmt.Sprintf("decimal(%d,%d)", min(max(theirs.size-theirs.scale, ours.size-ours.scale)+scale, schema.MaxDigits), scale))
	case theirs.base == ours.base && theirs.size > ours.size && now.holds(theirs):
		now.typ = theirs
	case ours.whole() && theirs.is("decimal") || theirs.long() && !ours.long() && now.holds(theirs):
		now.typ = theirs
	}
	return now
}

// keep leaves a column that the source has dropped, nullable and without a default.
func (a *alteration) keep(old column, name string) {
	former := old.name
	old.name, old.required = name, false
	a.redefine(former, old)
}

// dropIndexes returns the clauses that drop some of the table's indexes, each with the virtual column of its name.
func (a *alteration) dropIndexes(matches func(name string) bool) (clauses []string) {
	for _, i := range a.indexes {
		if matches(i.name) {
			clauses = append(clauses, "DROP INDEX "+quote(i.name))
			if a.actual.find(i.name) != nil {
				clauses = append(clauses, "DROP COLUMN "+quote(i.name))
			}
		}
	}
	return clauses
}

// rekey replaces the table's key with that of a relation.
func (a *alteration) rekey(to *relation) {
	a.clauses = append(a.clauses, a.dropIndexes(func(name string) bool { return name == "PRIMARY" || name == keyDigest || name == keyPrefixes })...)
	for _, definition := range to.keyDefinitions() {
		a.add("ADD", definition)
	}
}

var lookupIndex = regexp.MustCompile("^" + helperPrefix + "(rows|parent)_[0-9a-f]{16}$")

// alterTable first drops the indexes that apply added to find rows, which come back when they are needed. Alone, that takes no rebuild.
func (c *Conn) alterTable(ctx context.Context, a *alteration) error {
	if len(a.clauses) == 0 {
		return nil
	}
	if err := c.checkLengths(ctx, a.table, "TRUE", a.stored); err != nil {
		return err
	}
	for _, clauses := range [][]string{a.dropIndexes(lookupIndex.MatchString), a.clauses} {
		if len(clauses) == 0 {
			continue
		}
		if err := c.ddl(ctx, "ALTER TABLE "+a.table.SQL()+" "+strings.Join(clauses, ", ")); err != nil {
			return err
		}
	}
	return nil
}
