package integration

import (
	"errors"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/deploy/stack"
	"github.com/millrace-cdc/millrace/integration/compare"
)

var targetKind = flag.String("target", "postgres", "with mysql, TestDrift and TestChaos write to MySQL, and the tests of that target run in full")

func targetIsMySQL() bool { return strings.EqualFold(*targetKind, "mysql") }

// mirror is a job's database in a second MySQL. Its user has the database's name, and only the documented grants.
type mirror struct {
	*stack.MySQL
	db   string
	conn *client.Conn // an administrator's, in db
}

// newMirroredJob is newJob with the other shared source as the target.
func newMirroredJob(t *testing.T, s *source) *job {
	t.Helper()
	if s == gtid {
		return newJobInto(t, s, plain.MySQL)
	}
	return newJobInto(t, s, gtid.MySQL)
}

func newJobInto(t *testing.T, s *source, server *stack.MySQL) *job {
	t.Helper()
	j := newSourceOfJob(t, s, postgres)
	name, password := "copy"+j.name, postgres.SinkPassword // which no service may print
	j.mirror = &mirror{MySQL: server}
	j.connectMirror()
	t.Cleanup(func() { _ = j.mirror.conn.Close() })
	j.mirror.db = name
	j.execTarget("CREATE DATABASE "+name, "USE "+name, "CREATE USER "+name+" IDENTIFIED BY '"+password+"'",
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP ON "+name+".* TO "+name)
	j.apply.Target.URL = (&url.URL{Scheme: "mysql", User: url.UserPassword(name, password), Host: server.Addr, Path: name}).String()
	return j
}

func (j *job) connectMirror() {
	j.t.Helper()
	if j.mirror.conn != nil {
		_ = j.mirror.conn.Close()
	}
	var err error
	j.mirror.conn, err = j.mirror.Connect(j.mirror.db)
	must(j.t, err)
	j.execTarget("SET time_zone = '+00:00'")
}

// proxyMirror leads apply's next starts through a proxy.
func (j *job) proxyMirror() *proxy {
	j.t.Helper()
	p := newProxy(j.t, j.mirror.Addr)
	j.apply.Target.URL = strings.Replace(j.apply.Target.URL, j.mirror.Addr, p.addr, 1)
	return p
}

// textRows returns a result as "psql -At" would print it.
func textRows(conn *client.Conn, query string) ([]string, error) {
	result, err := conn.Execute(query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	rows := make([]string, len(result.RowDatas))
	for i, data := range result.RowDatas {
		var values []string
		for len(data) > 0 {
			value, _, size, err := mysql.LengthEncodedString(data)
			if err != nil {
				return nil, err
			}
			values, data = append(values, string(value)), data[size:]
		}
		rows[i] = strings.Join(values, "|")
	}
	return rows, nil
}

// quickMirrorCases run by default.
var quickMirrorCases = []string{"binlog-fk-levels", "ddl-rename-swap-reorder", "key-collations", "key-keyless-multiset", "key-prefix", "value-enum-set", "value-json"}

// TestMySQLTargetCases compares the tables only, since a case's expectations are in PostgreSQL's words.
func TestMySQLTargetCases(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/cases/*.sql")
	must(t, err)
	server := plain.version(t)
	for i, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".sql")
		text, err := os.ReadFile(path)
		must(t, err)
		c, err := parseCase(string(text), product())
		must(t, err)
		if c.product == "mariadb" || slices.Compare(server[:], c.needs[:]) < 0 || !targetIsMySQL() && !slices.Contains(quickMirrorCases, name) {
			continue
		}
		c.expectations = nil
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.run(newMirroredJob(t, sources[i%len(sources)]), formats[i%len(formats)])
		})
	}
}

// auditMirror is audit for a MySQL target.
func (j *job) auditMirror(query string, right ...string) *auditor {
	a, done := &auditor{}, make(chan struct{})
	go func() {
		defer close(done)
		for ctx := j.t.Context(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			conn, err := j.mirror.Connect(j.mirror.db)
			for ; err == nil; time.Sleep(2 * time.Millisecond) {
				var rows []string
				if rows, err = textRows(conn, query); err != nil || ctx.Err() != nil {
					err = errors.Join(err, ctx.Err(), conn.Close())
				} else if a.reads.Add(1); !slices.Contains(right, rows[0]) {
					a.last.Store(&rows[0])
					a.wrong.Add(1)
				}
			}
		}
	}()
	j.t.Cleanup(func() { <-done })
	return a
}

func TestComparerJudgesAMySQLTarget(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	const columns = "(txt VARCHAR(9), doc JSON, f FLOAT, day DATE)"
	j.exec("SET sql_mode = ''", "CREATE TABLE t "+columns, "INSERT INTO t VALUES ('a', CAST(1.10 AS JSON), 1.2345678, 0)")
	j.execTarget("SET sql_mode = ''")
	for _, change := range []string{
		"UPDATE st_t SET txt = 'A'", "UPDATE st_t SET txt = 'a '", "UPDATE st_t SET doc = '1.10', txt = 'b'; UPDATE st_t SET txt = 'a'", "UPDATE st_t SET f = 1.23457", "UPDATE st_t SET day = 0",
		"INSERT INTO st_t TABLE st_t", "ALTER TABLE st_t MODIFY f DOUBLE", "ALTER TABLE st_t ADD n INT INVISIBLE",
	} {
		j.execTarget("DROP TABLE IF EXISTS st_t", "CREATE TABLE st_t "+columns, "INSERT INTO st_t VALUES ('a', CAST(1.10 AS JSON), 1.2345678, NULL)")
		must(t, j.checkEqual())
		if j.execTarget(strings.Split(change, ";")...); !errors.Is(j.checkEqual(), compare.ErrDifferent) {
			t.Errorf("no difference after %s", change)
		}
	}
}
