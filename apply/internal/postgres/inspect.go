package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// columnTypes returns the type of each column that a table really has, and for a domain its base type. It is empty if there is no such table.
func (c *Conn) columnTypes(ctx context.Context, table target.Name) (map[string]string, error) {
	rows, err := c.Query(ctx, `SELECT attname, CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END
		FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
		JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped`, table.Schema, table.Table)
	types := map[string]string{}
	for _, row := range rows {
		types[row[0]] = row[1]
	}
	return types, err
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
	if err != nil || len(actual) == 0 {
		return found, cmp.Or(err, checkWidth(of))
	}
	found = target.Inspection{Exists: true, Types: map[string]string{}}
	if err := c.inspectColumns(ctx, r, actual, &found); err != nil {
		return found, err
	}
	// The unique keys of a partitioned table must have the partition's columns, so there any index on the key will do.
	if keyed, err := c.hasKey(ctx, r, "(indisunique AND indnkeyatts = cardinality($2::text[]) OR (SELECT relkind = 'p' FROM pg_class WHERE oid = indrelid))"); err != nil {
		return found, err
	} else if !keyed && !r.keyless() {
		found.Misfit("no index on the source's key", "a unique one, or on a partitioned table any", "ALTER TABLE "+table+" ADD PRIMARY KEY ("+list(r.key, "%s")+")")
	}
	rows, err := c.Query(ctx, "SELECT FROM "+table+" LIMIT 1")
	if sqlState(err) == insufficientPrivilege {
		return found, fmt.Errorf("the PostgreSQL user may not use the table: run ALTER TABLE %s OWNER TO %s", table, quote(c.db.Config().User))
	}
	found.HasRows = len(rows) > 0
	return found, err
}

// inspectColumns adds to found the columns that do not fit, and those that values must be converted for.
func (c *Conn) inspectColumns(ctx context.Context, r *relation, actual map[string]string, found *target.Inspection) error {
	rows, err := c.Query(ctx, `SELECT attname, typtype = 'e', attnotnull AND NOT atthasdef AND attidentity = '' FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped`, r.name.SQL())
	if err != nil {
		return err
	}
	alter, enums := "ALTER TABLE "+r.name.SQL(), map[string]bool{}
	for _, row := range rows {
		name, needsValue := row[0], row[2] == "t"
		enums[name] = row[1] == "t"
		if needsValue && r.of.Named(name) == nil {
			found.FurtherColumn(name, alter+" ALTER COLUMN "+quote(name)+" DROP NOT NULL")
		}
	}
	for _, column := range r.columns {
		switch typ, exists := actual[column.name]; {
		case !exists:
			found.MissingColumn(column.name, alter+" ADD COLUMN "+quote(column.name)+" "+column.typ)
		case !column.converted && column.holds(typ):
		case column.converted || column.convertsTo(typ) || enums[column.name] && column.kind == schema.KindText:
			found.Types[column.name] = typ
		default:
			found.LossyColumn(column.name, typ, column.typ, alter+" ALTER COLUMN "+quote(column.name)+" TYPE "+column.typ)
		}
	}
	return nil
}
