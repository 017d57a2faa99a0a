package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// Inspect implements target.Database.
func (c *Conn) Inspect(ctx context.Context, of *target.Relation) (found target.Inspection, err error) {
	if c.midway() && !c.uses(of.Name) { // a look at its rows would lock it against the DDL that follows
		err = c.aside(ctx, func(other *Conn) (err error) {
			found, err = other.Inspect(ctx, of)
			return err
		})
		return found, err
	}
	engine, comment, err := c.options(ctx, of.Name)
	if errors.Is(err, target.ErrMissing) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	a, err := c.alteration(ctx, of.Name)
	if err != nil {
		return found, err
	}
	c.use(of.Name.SQL())
	hasRows, err := c.hasRows(ctx, of.Name)
	if err != nil {
		return found, err
	}
	if !hasRows && of.Shard != nil && comment == mergedStamp {
		return target.Inspection{Exists: true, Leftover: true}, nil
	}
	found = target.Inspection{Exists: true, HasRows: hasRows, Types: map[string]string{}}
	if engine != "InnoDB" {
		found.Misfit("the engine "+engine, "InnoDB, for its rows to commit with the marks", a.advice("ENGINE = InnoDB"))
	}
	a.inspect(relationOf(of), &found)
	return found, nil
}

// advice returns an ALTER TABLE for the user to run, whose session lacks ANSI_QUOTES.
func (a *alteration) advice(clause string) string {
	return strings.ReplaceAll("ALTER TABLE "+a.table.SQL()+" "+clause, `"`, "`")
}

// inspect adds to found the columns and key that do not fit, and the columns that values must be converted for.
func (a *alteration) inspect(r *relation, found *target.Inspection) {
	for _, had := range a.actual {
		if had.needsValue && indexOf(r.columns, had.name) < 0 {
			found.FurtherColumn(had.name, a.advice("MODIFY "+quote(had.name)+" "+had.typ.text+" NULL"))
		}
	}
	for _, column := range r.columns {
		switch had, usual := a.actual.find(column.name), a.definition(&column); {
		case had == nil:
			found.MissingColumn(column.name, a.advice("ADD COLUMN "+usual))
		case had.generated:
			found.Misfit("the generated column "+column.name, "one that takes the source's values", a.advice("MODIFY "+usual))
		case column.key && had.typ.textual() && had.collation != exact:
			found.Misfit("the collation "+had.collation+" for the key column "+column.name, exact+", in which no two keys are equal", a.advice("MODIFY "+usual))
		case !column.converted && column.holds(had.typ):
		case column.converted && had.typ.labelled():
			found.Types[column.name] = column.typ.text
		case column.converted || column.convertsTo(had.typ):
			found.Types[column.name] = had.typ.text
		default:
			found.LossyColumn(column.name, had.typ.text, column.typ.text, a.advice("MODIFY "+usual))
		}
	}
	isKey := func(i index) bool {
		return i.unique && (i.name == keyDigest || len(i.columns) == len(r.key) && i.beginsWith(r.key))
	}
	if !r.keyless() && !slices.ContainsFunc(a.indexes, isKey) {
		found.Misfit("no unique index on the source's key", "one on just those columns, whole", a.advice("ADD "+strings.Join(r.keyDefinitions(), ", ADD ")))
	}
}
