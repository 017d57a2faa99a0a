package side

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/schema"
)

// Postgres is a connection to PostgreSQL.
type Postgres struct{ conn *pgconn.PgConn }

// DialPostgres connects.
func DialPostgres(ctx context.Context, url config.URL) (*Postgres, error) {
	conn, err := postgres.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	return &Postgres{conn.PgConn()}, nil
}

// Close implements Conn.
func (p *Postgres) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = p.conn.Close(ctx)
}

// printing goes with each query, because a pooler keeps no settings from one transaction to the next.
const printing = `SET LOCAL extra_float_digits = 3; SET LOCAL intervalstyle = postgres; SET LOCAL bytea_output = hex;
	SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL statement_timeout = 0; `

// Scan implements Conn.
func (p *Postgres) Scan(ctx context.Context, sql string, visit func([][]byte) error) error {
	results := p.conn.Exec(ctx, printing+sql)
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			if err := visit(rows.Values()); err != nil {
				_ = p.conn.Conn().Close() // or closing would read the rest
				_ = results.Close()
				return err
			}
		}
	}
	return postgres.Classify(results.Close())
}

var postgresTypes = map[string]schema.Type{
	"int2": schema.SmallInt, "int4": schema.Int, "int8": schema.BigInt, "numeric": schema.Decimal, "float4": schema.Float, "float8": schema.Double,
	"bool": schema.Bit, "bit": schema.Bit, "varbit": schema.Bit, "date": schema.Date, "timestamp": schema.DateTime, "timestamptz": schema.Timestamp,
	"interval": schema.Time, "time": schema.Time, "text": schema.Text, "varchar": schema.VarChar, "bpchar": schema.Char, "citext": schema.Enum, "enum": schema.Enum,
	"json": schema.JSON, "jsonb": schema.JSON, "bytea": schema.Blob, "_float4": schema.Vector, "uuid": form.UUID,
}

// Describe implements Conn. A column has the type of MySQL that is most like its own, or none. A numeric of any scale has -1.
func (p *Postgres) Describe(ctx context.Context, name schema.Name) (*schema.Table, error) {
	v := View{Postgres: true}
	rows, err := queryAll(ctx, p, fmt.Sprintf(`SELECT attname, CASE b.typtype WHEN 'e' THEN 'enum' ELSE b.typname END, greatest(atttypmod, d.typtypmod)
		FROM pg_attribute JOIN pg_type d ON d.oid = atttypid JOIN pg_type b ON b.oid = CASE d.typtype WHEN 'd' THEN d.typbasetype ELSE d.oid END
		WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, v.text(nil, v.table(name))))
	t := &schema.Table{Name: name}
	for _, row := range rows {
		c, modifier := schema.Column{Name: row[0], Type: postgresTypes[row[1]]}, int(schema.CatalogNumber(row[2]))
		switch c.Type {
		case schema.Decimal:
			c.Scale = (modifier - 4) & 0x7ff // how PostgreSQL packs it
			if modifier < 0 {
				c.Scale = -1
			}
		case schema.DateTime, schema.Timestamp, schema.Time:
			c.Scale = min(modifier&0xffff, 6) // no modifier is -1
		case schema.Bit:
			if row[1] == "bool" {
				c.Length = 1
			}
		default:
		}
		t.Columns = append(t.Columns, c)
	}
	return t, err
}
