package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// present is a column that a table really has.
type present struct {
	name, collation, comment string
	typ                      sqlType
	// demanding is set if an INSERT must name it.
	required, demanding, generated bool
}

type description []present

// find ignores letter case, as MySQL does.
func (d description) find(name string) *present {
	if i := slices.IndexFunc(d, func(p present) bool { return strings.EqualFold(p.name, name) }); i >= 0 {
		return &d[i]
	}
	return nil
}

// about selects from a view of information_schema, which unlike SHOW leaves no lock on the table.
func (c *Conn) about(ctx context.Context, table target.Name, columns, view, order string) ([][]string, error) {
	return c.query(ctx, bind("SELECT "+columns+" FROM information_schema."+view+" WHERE table_schema = $1 AND table_name = $2"+order, table.Schema, table.Table))
}

func (c *Conn) describe(ctx context.Context, table target.Name) (d description, err error) {
	rows, err := c.about(ctx, table, "column_name, collation_name, column_comment, column_type, is_nullable = 'NO', "+
		"column_default IS NULL AND extra NOT LIKE '%auto_increment%', generation_expression <> ''", "columns", " ORDER BY ordinal_position")
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("%w: %s", target.ErrMissing, table)
	}
	for _, row := range rows {
		required, generated := row[4] == "1", row[6] == "1"
		d = append(d, present{row[0], row[1], row[2], parseType(row[3]), required, required && row[5] == "1" && !generated, generated})
	}
	return d, err
}

// options returns a table's engine and comment.
func (c *Conn) options(ctx context.Context, table target.Name) (engine, comment string, err error) {
	rows, err := c.about(ctx, table, "engine, table_comment", "tables", "")
	if err != nil {
		return "", "", err
	} else if len(rows) == 0 {
		return "", "", fmt.Errorf("%w: %s", target.ErrMissing, table)
	}
	return rows[0][0], rows[0][1], nil
}

func (c *Conn) exists(ctx context.Context, table target.Name) (bool, error) {
	rows, err := c.about(ctx, table, "1", "tables", "")
	return len(rows) > 0, err
}

func (c *Conn) hasRows(ctx context.Context, table target.Name) (bool, error) {
	rows, err := c.query(ctx, "SELECT 1 FROM "+table.SQL()+" LIMIT 1")
	return len(rows) > 0, err
}

type index struct {
	name    string
	columns []string
	// unique is not set if it is unique by a prefix.
	unique bool
}

// beginsWith holds for the columns in any order.
func (i index) beginsWith(columns []column) bool {
	return len(i.columns) >= len(columns) && !slices.ContainsFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(i.columns[:len(columns)], func(name string) bool { return strings.EqualFold(name, c.name) })
	})
}

func (c *Conn) indexes(ctx context.Context, table target.Name) (all []index, err error) {
	rows, err := c.about(ctx, table, "index_name, seq_in_index, column_name, non_unique = 0 AND sub_part IS NULL", "statistics", " ORDER BY index_name, seq_in_index")
	for _, row := range rows {
		if row[1] == "1" {
			all = append(all, index{name: row[0], unique: true})
		}
		last := &all[len(all)-1]
		last.columns, last.unique = append(last.columns, row[2]), last.unique && row[3] == "1"
	}
	return all, err
}

func (c *Conn) learnDialect(ctx context.Context) error {
	if c.dialect.collations != nil {
		return nil
	}
	rows, err := c.query(ctx, "SELECT collation_name FROM information_schema.collations")
	if err != nil {
		return err
	}
	c.dialect.collations = map[string]bool{}
	for _, row := range rows {
		c.dialect.collations[row[0]] = true
	}
	return nil
}

// Inspect implements target.Database.
func (c *Conn) Inspect(ctx context.Context, of *target.Relation) (found target.Inspection, err error) {
	if c.midway() && !c.uses(of.Name) { // a look at its rows would lock it against the DDL that follows
		err = c.aside(ctx, func(other *Conn) (err error) {
			found, err = other.Inspect(ctx, of)
			return err
		})
		return found, err
	}
	r, table := relationOf(of), of.Name.SQL()
	engine, comment, err := c.options(ctx, r.name)
	if errors.Is(err, target.ErrMissing) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	a, err := c.alteration(ctx, r.name)
	if err != nil {
		return found, err
	}
	found.Exists, found.Types = true, map[string]string{}
	misfit := func(what, needed, fix string) {
		found.Misfits.Need(false, "table "+r.name.String()+" exists and does not fit", what, needed,
			"drop it, or run "+strings.ReplaceAll("ALTER TABLE "+table+" "+fix, `"`, "`")) // the user's session lacks ANSI_QUOTES
	}
	if engine != "InnoDB" {
		misfit("the engine "+engine, "InnoDB, for its rows to commit with the marks", "ENGINE = InnoDB")
	}
	for _, had := range a.actual {
		if had.demanding && !slices.ContainsFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, had.name) }) {
			misfit("the further column "+had.name+", NOT NULL", "a default for it, or NULL", "MODIFY "+quote(had.name)+" "+had.typ.text+" NULL")
		}
	}
	for _, column := range r.columns {
		switch had, usual := a.actual.find(column.name), a.definition(&column); {
		case had == nil:
			misfit("no column "+column.name, "each of the source's", "ADD COLUMN "+usual)
		case had.generated:
			misfit("the generated column "+column.name, "one that takes the source's values", "MODIFY "+usual)
		case column.key && had.typ.textual() && had.collation != exact:
			misfit("the collation "+had.collation+" for the key column "+column.name, exact+", in which no two keys are equal", "MODIFY "+usual)
		case !column.converted && column.holds(had.typ):
		case column.converted && had.typ.labelled():
			found.Types[column.name] = column.typ.text
		case column.converted || column.convertsTo(had.typ):
			found.Types[column.name] = had.typ.text
		default:
			misfit("the type "+had.typ.text+" for "+column.name, "one that holds every "+column.typ.text+", or an override in a route's types", "MODIFY "+usual)
		}
	}
	if !r.keyless() && !slices.ContainsFunc(a.indexes, func(i index) bool {
		return i.unique && (i.name == keyDigest || len(i.columns) == len(r.key) && i.beginsWith(r.key))
	}) {
		misfit("no unique index on the source's key", "one on just those columns, whole", "ADD "+strings.Join(r.keyDefinitions(), ", ADD "))
	}
	c.use(table)
	if found.HasRows, err = c.hasRows(ctx, r.name); !found.HasRows && of.Shard != nil && comment == mergedStamp {
		found = target.Inspection{Exists: true, Leftover: true}
	}
	return found, err
}
