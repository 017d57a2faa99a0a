package stack

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stopAtEnd(t *testing.T, s *server) {
	t.Helper()
	t.Cleanup(func() {
		pid := s.PID()
		check(t, s.Stop())
		if pid != 0 && alive(pid) || exists(s.dir.Path) {
			t.Errorf("process %d or folder %s outlived Stop", pid, s.dir.Path)
		}
	})
}

func TestMySQLIsStockAndSurvivesACrash(t *testing.T) {
	m, err := StartMySQL(t.Context(), MySQLOptions{})
	check(t, err)
	stopAtEnd(t, m.server)
	query := func(sql string) string {
		conn, err := m.Connect("")
		check(t, err)
		defer conn.Close()
		result, err := conn.Execute(sql)
		check(t, err)
		if !result.HasResultset() {
			return ""
		}
		value, err := result.GetString(0, 0)
		check(t, err)
		return value
	}
	query("CREATE DATABASE kept")
	m.Kill()
	check(t, m.Restart(t.Context()))

	for sql, want := range map[string]string{
		"SHOW DATABASES LIKE 'kept'": "kept",
		"SELECT CONCAT_WS(' ', @@log_bin, @@sync_binlog, @@binlog_format, @@gtid_mode, @@collation_server)": "1 1 ROW OFF utf8mb4_0900_ai_ci",
		"SHOW GRANTS FOR " + SourceUser: "GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO `st_user_source`@`%`",
	} {
		if got := query(sql); got != want {
			t.Errorf("%s = %q, want %q", sql, got, want)
		}
	}
}

func TestPostgresLimitsTheSinkAndSurvivesACrash(t *testing.T) {
	ctx := t.Context()
	p, err := StartPostgres(ctx, PostgresOptions{Flags: []string{"--log_statement=all"}})
	check(t, err)
	stopAtEnd(t, p.server)
	check(t, p.CreateDatabase(ctx, "Odd name"))
	before, err := pgx.Connect(ctx, p.SinkURL("Odd name"))
	check(t, err)
	defer before.Close(ctx)
	_, err = before.Exec(ctx, "CREATE TABLE kept ()")
	check(t, err)

	p.Kill()
	if alive(int(before.PgConn().PID())) {
		t.Error("a backend outlived Kill")
	}
	check(t, p.Restart(ctx))

	after, err := pgx.Connect(ctx, p.SinkURL("Odd name"))
	check(t, err)
	defer after.Close(ctx)
	_, err = after.Exec(ctx, "TABLE kept; SET timezone = 'Asia/Kolkata'")
	check(t, err)
	for _, sql := range []string{"CREATE TEMP TABLE t ()", "CREATE SCHEMA s"} {
		if _, err := after.Exec(ctx, sql); err == nil {
			t.Errorf("the sink user may %s", sql)
		}
	}
	log, err := os.ReadFile(p.LogPath())
	check(t, err)
	if strings.Contains(string(log), p.SinkPassword) {
		t.Error("the log holds a password")
	}
}

func TestFailedStartShowsTheLog(t *testing.T) {
	_, err := StartPostgres(t.Context(), PostgresOptions{Flags: []string{"--no_such_setting=1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v, want an error that names the setting", err)
	}
}

func TestOnlyApacheKafkaSurvivesACrash(t *testing.T) {
	ctx := t.Context()
	embedded := EmbeddedFromEnv(false)
	k, err := StartKafka(ctx, KafkaOptions{Embedded: embedded})
	check(t, err)
	defer func() { check(t, k.Stop()) }()
	admin := func() *kadm.Client {
		client, err := k.Admin()
		check(t, err)
		t.Cleanup(client.Close)
		return client
	}
	_, err = admin().CreateTopic(ctx, 1, 1, nil, "kept")
	check(t, err)

	k.Kill()
	err = k.Restart(ctx)
	if embedded {
		if err == nil {
			t.Error("the embedded broker claims to have restarted")
		}
		return
	}
	check(t, err)
	topics, err := admin().ListTopics(ctx)
	check(t, err)
	if !slices.Equal(topics.Names(), []string{"kept"}) {
		t.Errorf("topics = %v, want [kept]", topics.Names())
	}
}
