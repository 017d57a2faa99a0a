package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// index is one that apply adds when it first needs it.
type index struct {
	name, table target.Name
	// rows is the condition for those that it holds, if not all.
	expressions, rows string
}

// hashIndex is what finds a keyless row without a scan.
func (r *relation) hashIndex() index {
	shard := r.own(quote(r.name.Table), false) // shards can differ in their columns
	return index{name: r.name.Helper("rows", shard), table: r.name, expressions: r.rowHash(""), rows: shard}
}

// ensureIndex creates an index unless it exists.
func (c *Conn) ensureIndex(ctx context.Context, i index) error {
	if exists, err := c.exists(ctx, i.name.SQL()); err != nil || exists {
		return err
	}
	if err := c.Lock(ctx, "index "+i.name.SQL()); err != nil {
		return err
	}
	create := "SET LOCAL statement_timeout = 0; CREATE INDEX IF NOT EXISTS " + quote(i.name.Table) + " ON " + i.table.SQL() + " (" + i.expressions + ") WHERE " + cmp.Or(i.rows, "TRUE")
	err := c.exec(ctx, create)
	if sqlState(err) == objectInUse { // a table with deferred checks pending takes no index, so that must come before the transaction
		return cmp.Or(c.exec(ctx, "ROLLBACK"), c.exec(ctx, create), service.Passing(fmt.Errorf("%s has been given an index, for which its transaction starts again", i.table)))
	}
	return err
}

// hasKey reports whether a table has an index that begins with the relation's key, in any order, and that meets a condition on pg_index.
func (c *Conn) hasKey(ctx context.Context, r *relation, condition string) (indexed bool, err error) {
	key := []string{}
	for _, column := range r.key {
		key = append(key, column.name)
	}
	err = c.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = $1::regclass AND indisvalid AND indpred IS NULL AND `+condition+` AND $2::text[] <@
		ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY((indkey::int2[])[0:cardinality($2::text[]) - 1])))`, r.name.SQL(), key).Scan(&indexed)
	return indexed, Classify(err)
}

// dropOwnIndexes returns the statements that drop the indexes which apply added to a table. They come back when they are needed.
func (c *Conn) dropOwnIndexes(ctx context.Context, table target.Name) ([]string, error) {
	return c.statements(ctx, `SELECT 'DROP INDEX ' || indexrelid::regclass FROM pg_index JOIN pg_class i ON i.oid = indexrelid
		WHERE indrelid = $1::text::regclass AND relname ~ '^millrace_(rows|parent)_'`, table)
}

// dropPrimaryKey returns the statement that drops a table's primary key, if it has one.
func (c *Conn) dropPrimaryKey(ctx context.Context, table target.Name) ([]string, error) {
	return c.statements(ctx, "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', $1::text, conname) FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'p'", table)
}

// statements runs a query that gives statements. Its parameter is the table.
func (c *Conn) statements(ctx context.Context, query string, table target.Name) ([]string, error) {
	rows, _ := c.db.Query(ctx, query, table.SQL())
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return statements, Classify(err)
}
