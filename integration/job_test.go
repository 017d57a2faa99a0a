package integration

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// The values of kafka.format.
const (
	formatAvro       = "avro"
	formatJSON       = "json"
	formatSchemaless = "json_schemaless"
)

var formats = []string{formatAvro, formatJSON, formatSchemaless}

var jobCount atomic.Int64

// job is one test's pipeline. Its name is also that of its MySQL database and of its PostgreSQL database.
type job struct {
	t      *testing.T
	name   string
	source *source
	target *stack.Postgres
	src    *client.Conn // an administrator's, in the job's database
	dst    *pgx.Conn    // likewise
	// mirror takes the place of target and dst if the target is MySQL.
	mirror *mirror

	// Each start of a service writes these to a new file, so a test may change them in between.
	capture captureConfig
	apply   applyConfig

	services []*service
	fences   int
}

// newJob creates the databases, and a configuration that captures every table. It starts nothing.
func newJob(t *testing.T, s *source) *job {
	t.Helper()
	if targetIsMySQL() {
		return newMirroredJob(t, s)
	}
	return newJobOn(t, s, postgres)
}

// newJobOn is newJob with a target other than the shared one.
func newJobOn(t *testing.T, s *source, target *stack.Postgres) *job {
	t.Helper()
	j := newSourceOfJob(t, s, target)
	must(t, target.CreateDatabase(t.Context(), j.name))
	j.dst = j.connectTarget(j.name)
	return j
}

func newSourceOfJob(t *testing.T, s *source, target *stack.Postgres) *job {
	t.Helper()
	j := &job{t: t, name: fmt.Sprintf("job%d", jobCount.Add(1)), source: s, target: target}
	j.capture, j.apply = defaultConfigs(j)
	j.src = j.connect("")
	j.exec("CREATE DATABASE "+j.name, "USE "+j.name)
	return j
}

// eachSource runs a test once for each shared MySQL.
func eachSource(t *testing.T, test func(j *job)) {
	t.Helper()
	for _, s := range sources {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(newJob(t, s))
		})
	}
}

// onEachSource is eachSource for jobs that have a fence.
func onEachSource(t *testing.T, test func(j *job)) {
	t.Helper()
	eachSource(t, func(j *job) {
		j.createFence()
		test(j)
	})
}

// eachFormat runs a test once for each value of kafka.format. The sources take turns.
func eachFormat(t *testing.T, test func(j *job)) {
	t.Helper()
	for i, format := range formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, sources[i%len(sources)])
			j.capture.Kafka.Format = format
			test(j)
		})
	}
}

// connect opens an administrator's connection to the source, which lasts until the test ends.
func (j *job) connect(db string) *client.Conn {
	j.t.Helper()
	conn, err := j.source.Connect(db)
	must(j.t, err)
	j.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// moveTo makes s the server that the test writes to and compares with.
func (j *job) moveTo(s *source) {
	j.t.Helper()
	j.source = s
	j.src = j.connect(j.name)
}

// connectTarget is connect for PostgreSQL. The session's time zone is UTC.
func (j *job) connectTarget(db string) *pgx.Conn {
	j.t.Helper()
	conn, err := pgx.Connect(j.t.Context(), j.target.AdminURL(db)+"?timezone=UTC")
	must(j.t, err)
	j.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// reconnectTarget replaces the test's own connection, as after a restart of the target.
func (j *job) reconnectTarget() {
	j.t.Helper()
	if j.mirror != nil {
		j.connectMirror()
		return
	}
	_ = j.dst.Close(j.t.Context())
	j.dst = j.connectTarget(j.name)
}

func execAll(conn *client.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.Execute(statement); err != nil {
			return fmt.Errorf("%.300s: %w", statement, err)
		}
	}
	return nil
}

// exec runs statements on the source.
func (j *job) exec(statements ...string) {
	j.t.Helper()
	must(j.t, execAll(j.src, statements...))
}

// execUnlogged changes the source behind capture's back.
func (j *job) execUnlogged(statements ...string) {
	j.t.Helper()
	j.exec("SET sql_log_bin = 0")
	j.exec(statements...)
	j.exec("SET sql_log_bin = 1")
}

func (j *job) execTarget(statements ...string) {
	j.t.Helper()
	if j.mirror != nil {
		must(j.t, execAll(j.mirror.conn, statements...))
		return
	}
	for _, statement := range statements {
		_, err := j.dst.Exec(j.t.Context(), statement)
		must(j.t, err)
	}
}

// sourceRows returns the result of a query on the source as text.
func (j *job) sourceRows(query string) [][]string {
	j.t.Helper()
	result, err := j.src.Execute(query)
	must(j.t, err)
	defer result.Close()
	rows := make([][]string, result.RowNumber())
	for r := range rows {
		for c := range result.ColumnNumber() {
			value, err := result.GetString(r, c)
			must(j.t, err)
			rows[r] = append(rows[r], strings.Clone(value))
		}
	}
	return rows
}

// sourceInt returns the one number that a query on the source gives.
func (j *job) sourceInt(query string) int64 {
	j.t.Helper()
	result, err := j.src.Execute(query)
	must(j.t, err)
	defer result.Close()
	n, err := result.GetInt(0, 0)
	must(j.t, err)
	return n
}

// targetRows returns the result of a query on the target as "psql -At" prints it.
func (j *job) targetRows(query string) ([]string, error) {
	if j.mirror != nil {
		return textRows(j.mirror.conn, query)
	}
	result := j.dst.PgConn().ExecParams(j.t.Context(), query, nil, nil, nil, nil).Read()
	rows := make([]string, len(result.Rows))
	for i, values := range result.Rows {
		rows[i] = string(bytes.Join(values, []byte("|")))
	}
	return rows, result.Err
}
