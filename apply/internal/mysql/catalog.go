package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// present is a column that a table really has.
type present struct {
	name, collation, comment string
	typ                      sqlType
	required, generated      bool
	// needsValue is set if an INSERT must name it.
	needsValue bool
}

// description is the columns of a table, in order.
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
		d = append(d, present{
			name: row[0], collation: row[1], comment: row[2], typ: parseType(row[3]),
			required: required, generated: generated, needsValue: required && row[5] == "1" && !generated,
		})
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

// index is one that a table really has.
type index struct {
	name    string
	columns []string
	// unique is not set if it is unique by a prefix.
	unique bool
}

// beginsWith reports whether the index's first columns are those given, in any order.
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

// learnDialect reads the server's collations, once.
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
