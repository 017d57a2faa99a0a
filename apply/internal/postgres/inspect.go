package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// columnTypes returns the type of each column that a table really has. It is empty if there is no such table.
func (c *Conn) columnTypes(ctx context.Context, table target.Name) (map[string]string, error) {
	types := map[string]string{}
	var name, typ string
	rows, _ := c.db.Query(ctx, `SELECT attname, CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END
		FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
		JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped`, table.Schema, table.Table)
	_, err := pgx.ForEachRow(rows, []any{&name, &typ}, func() error {
		types[name] = typ
		return nil
	})
	return types, Classify(err)
}

// maxColumns is PostgreSQL's limit.
const maxColumns = 1600

func checkWidth(r *target.Relation) error {
	if len(r.Columns) > maxColumns {
		return fmt.Errorf("it would have %d columns, and PostgreSQL's limit is %d columns: drop some in capture's rules, or leave the table out of source.tables", len(r.Columns), maxColumns)
	}
	return nil
}

// Inspect implements target.Database.
func (c *Conn) Inspect(ctx context.Context, of *target.Relation) (found target.Inspection, err error) {
	r, table := relationOf(of), of.Name.SQL()
	actual, err := c.columnTypes(ctx, r.name)
	if found.Exists = len(actual) > 0; err != nil || !found.Exists {
		return found, cmp.Or(err, checkWidth(of))
	}
	misfit := func(what, needed, fix string) {
		found.Misfits.Need(false, "table "+r.name.String()+" exists and does not fit", what, needed, "drop it, or run "+fix)
	}
	facts, err := c.Query(ctx, `SELECT attname, typtype = 'e', attnotnull AND NOT atthasdef AND attidentity = '' FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped`, table)
	enums := map[string]bool{}
	for _, row := range facts {
		if enums[row[0]] = row[1] == "t"; row[2] == "t" && of.Named(row[0]) == nil {
			misfit("the further column "+row[0]+", NOT NULL", "a default for it, or NULL", fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s DROP NOT NULL", table, quote(row[0])))
		}
	}
	found.Types = map[string]string{}
	for _, column := range r.columns {
		switch typ, exists := actual[column.name]; {
		case !exists:
			misfit("no column "+column.name, "each of the source's", fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", table, quote(column.name), column.typ))
		case !column.converted && column.holds(typ):
		case column.converted || column.convertsTo(typ) || enums[column.name] && column.kind == schema.KindText:
			found.Types[column.name] = typ
		default:
			misfit("the type "+typ+" for "+column.name, "one that holds every "+column.typ+", or an override in a route's types",
				fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s", table, quote(column.name), column.typ))
		}
	}
	if err != nil {
		return found, err
	}
	// The unique keys of a partitioned table must have the partition's columns, so there any index on the key will do.
	if keyed, err := c.hasKey(ctx, r, "(indisunique AND indnkeyatts = cardinality($2::text[]) OR (SELECT relkind = 'p' FROM pg_class WHERE oid = indrelid))"); err != nil {
		return found, err
	} else if !keyed && !r.keyless() {
		misfit("no index on the source's key", "a unique one, or on a partitioned table any", fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", table, list(r.key, "%s")))
	}
	rows, err := c.Query(ctx, "SELECT FROM "+table+" LIMIT 1")
	if found.HasRows = len(rows) > 0; sqlState(err) == insufficientPrivilege {
		err = fmt.Errorf("the PostgreSQL user may not use the table: run ALTER TABLE %s OWNER TO %s", table, quote(c.db.Config().User))
	}
	return found, err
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

func (c *Conn) statements(ctx context.Context, query string, table target.Name) ([]string, error) {
	rows, _ := c.db.Query(ctx, query, table.SQL())
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return statements, Classify(err)
}
