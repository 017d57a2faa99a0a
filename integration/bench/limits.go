package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const upsertBatchRows = 10_000

// A directCopy measures the databases' own limits, with no Kafka and no recovery between them. It takes a scenario of
// one table with a key of one column.
type directCopy struct {
	rig   *rig
	table table
	rows  int
	db    string
}

func (r *rig) newDirectCopy(s scenario) *directCopy {
	return &directCopy{rig: r, table: s.tables[0], rows: s.rows, db: r.newName()}
}

func (d *directCopy) columnTypes() string {
	return list(d.table.columns, ", ", func(c column) string { return c.name + " " + c.postgres })
}

// snapshot is the direct pipe, into a table that has its primary key.
func (d *directCopy) snapshot(ctx context.Context, measured bool) (sample, error) {
	r, t := d.rig, d.table
	if err := r.Postgres.CreateDatabase(ctx, d.db); err != nil {
		return sample{}, err
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s))", t.target(), d.columnTypes(), t.columns[0].name)
	if err := errors.Join(r.Postgres.Exec(ctx, d.db, create), r.settle(ctx)); err != nil {
		return sample{}, err
	}
	m := startMeter(pids{mysqld: r.MySQL.PID(), postgres: r.Postgres.PID()})
	if err := d.pipe(ctx, "SELECT "+list(t.columns, ", ", piped)+" FROM "+t.name, t.target()); err != nil || !measured {
		return sample{}, err
	}
	s := m.read()
	return s, r.verify(ctx, d.db, []table{t})
}

// pipe runs "mysql --quick | psql \copy".
func (d *directCopy) pipe(ctx context.Context, queries, into string) error {
	r := d.rig
	reader := mysqlClient(ctx, r.MySQL, "mysql", "--quick", "--batch", "--skip-column-names", sourceDB)
	writer := exec.CommandContext(ctx, filepath.Join(r.Postgres.BinDir, "psql"), "--no-psqlrc", "--quiet",
		"--command", `\copy `+into+` FROM pstdin WITH (NULL 'NULL')`, r.Postgres.AdminURL(d.db))
	reader.Stdin = strings.NewReader(queries)
	return pipe(reader, writer)
}

// piped selects a column in the form that COPY reads.
func piped(c column) string {
	if c.postgres == "bytea" {
		return `CONCAT('\\x', HEX(` + c.name + "))"
	}
	return c.name
}

// mysqlClient is one of MySQL's own programs, as the server's administrator.
func mysqlClient(ctx context.Context, server *stack.MySQL, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(server.BinDir, program), append([]string{"--no-defaults", "--ssl-mode=DISABLED",
		"--default-character-set=utf8mb4", "--host=127.0.0.1", "--port=" + strconv.Itoa(server.Port), "--user=root"}, args...)...)
}

// pipe runs "reader | writer".
func pipe(reader, writer *exec.Cmd) error {
	out, in, err := os.Pipe()
	if err != nil {
		return err
	}
	reader.Stdout, reader.Stderr = in, os.Stderr
	writer.Stdin, writer.Stderr = out, os.Stderr
	// With both ends closed here, either client notices when the other is gone.
	err = errors.Join(reader.Start(), writer.Start(), in.Close(), out.Close())
	if err = errors.Join(err, reader.Wait(), writer.Wait()); err != nil {
		return fmt.Errorf("pipe %s into %s: %w", filepath.Base(reader.Path), filepath.Base(writer.Path), err)
	}
	return nil
}

// replay is PostgreSQL's own upsert. The changes are in a staging table before the clock starts.
func (d *directCopy) replay(ctx context.Context, b backlog) (sample, error) {
	r := d.rig
	batches, err := d.stage(ctx, b)
	if err != nil {
		return sample{}, err
	}
	if err := r.settle(ctx); err != nil {
		return sample{}, err
	}
	conn, err := pgx.Connect(ctx, r.Postgres.AdminURL(d.db))
	if err != nil {
		return sample{}, err
	}
	defer conn.Close(ctx)
	m := startMeter(pids{postgres: r.Postgres.PID()})
	for batch := range batches {
		// Statements that are sent together form one transaction.
		if _, err := conn.Exec(ctx, d.upsert(batch, b.deletes())); err != nil {
			return sample{}, fmt.Errorf("upsert: %w", err)
		}
	}
	s := m.read()
	return s, r.verify(ctx, d.db, []table{d.table})
}

// stage copies the backlog's changes in their order. A backlog touches a row once, so its present value is the change.
func (d *directCopy) stage(ctx context.Context, b backlog) (batches int, err error) {
	t, key := d.table, d.table.columns[0]
	var queries strings.Builder
	for first, changes := 0, b.changes(); first < changes; first += upsertBatchRows {
		fmt.Fprintf(&queries, "SELECT %d, t.%s IS NULL, %s, %s FROM %s LEFT JOIN %s t ON %s;\n",
			batches, key.name, key.value, list(t.columns[1:], ", ", piped),
			series(first, min(upsertBatchRows, changes-first), b.rowNumber(d.rows)), t.name, t.matches())
		batches++
	}
	err = d.rig.Postgres.Exec(ctx, d.db, "DROP TABLE IF EXISTS staging",
		"CREATE UNLOGGED TABLE staging (batch integer, deleted boolean, "+d.columnTypes()+")")
	if err != nil {
		return 0, err
	}
	if err := d.pipe(ctx, queries.String(), "staging"); err != nil {
		return 0, err
	}
	return batches, d.rig.Postgres.Exec(ctx, d.db, "CREATE INDEX ON staging (batch)", vacuum([]table{t})+", staging")
}

func (d *directCopy) upsert(batch int, deletes bool) string {
	t, key := d.table, d.table.columns[0].name
	sql := fmt.Sprintf("INSERT INTO %s SELECT %s FROM staging WHERE batch = %d AND NOT deleted ON CONFLICT (%s) DO UPDATE SET %s",
		t.target(), list(t.columns, ", ", columnName), batch, key,
		list(t.columns[1:], ", ", func(c column) string { return c.name + " = excluded." + c.name }))
	if deletes {
		sql += fmt.Sprintf("; DELETE FROM %s WHERE %s = ANY (ARRAY(SELECT %[2]s FROM staging WHERE batch = %d AND deleted))",
			t.target(), key, batch)
	}
	return sql
}

func (d *directCopy) discard(ctx context.Context) error { return d.rig.dropTarget(ctx, d.db) }
