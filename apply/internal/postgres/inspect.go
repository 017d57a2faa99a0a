package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// columnTypes returns the type of each column that a table really has. It is empty if there is no such table.
func (c *Conn) columnTypes(ctx context.Context, table Name) (map[string]string, error) {
	types := map[string]string{}
	var name, typ string
	rows, _ := c.db.Query(ctx, `SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute a
		JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped`, table.Schema, table.Table)
	_, err := pgx.ForEachRow(rows, []any{&name, &typ}, func() error {
		types[name] = typ
		return nil
	})
	return types, classify(err)
}

// checkFit reports everything that keeps a table which the user made from being a target.
func (c *Conn) checkFit(ctx context.Context, r *relation, actual map[string]string) error {
	var problems []error
	for _, column := range r.columns {
		if typ, exists := actual[column.name]; !exists {
			problems = append(problems, fmt.Errorf("it lacks a column: ALTER TABLE %s ADD COLUMN %s %s", r.name.sql(), quote(column.name), column.typ))
		} else if !column.holds(typ) {
			problems = append(problems, fmt.Errorf("the type %s does not fit: ALTER TABLE %s ALTER COLUMN %s TYPE %s", typ, r.name.sql(), quote(column.name), column.typ))
		}
	}
	var key []string
	for _, column := range r.key {
		key = append(key, column.name)
	}
	var indexed bool
	if err := c.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = $1::regclass AND indisunique AND indpred IS NULL AND indnkeyatts = cardinality($2::text[])
		AND $2::text[] <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey)))`, r.name.sql(), key).Scan(&indexed); err != nil {
		return classify(err)
	}
	if !indexed && !r.keyless() {
		problems = append(problems, fmt.Errorf("it lacks the source's key: ALTER TABLE %s ADD PRIMARY KEY (%s)", r.name.sql(), list(r.key, "%s")))
	}
	if len(problems) > 0 {
		return fmt.Errorf("the table exists and does not fit; drop it, or change it: %w", errors.Join(problems...))
	}
	return nil
}

// dropOwnIndexes returns the statements that drop the indexes which apply added to a table. They come back when they are needed.
func (c *Conn) dropOwnIndexes(ctx context.Context, table Name) ([]string, error) {
	return c.statements(ctx, `SELECT 'DROP INDEX ' || indexrelid::regclass FROM pg_index JOIN pg_class i ON i.oid = indexrelid
		WHERE indrelid = $1::text::regclass AND relname ~ '^millrace_(rows|parent)_'`, table)
}

// dropPrimaryKey returns the statement that drops a table's primary key, if it has one.
func (c *Conn) dropPrimaryKey(ctx context.Context, table Name) ([]string, error) {
	return c.statements(ctx, "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', $1::text, conname) FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'p'", table)
}

func (c *Conn) statements(ctx context.Context, query string, table Name) ([]string, error) {
	rows, _ := c.db.Query(ctx, query, table.sql())
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return statements, classify(err)
}
