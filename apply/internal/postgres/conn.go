package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Conn is one connection, for one goroutine at a time.
type Conn struct {
	job *target.Target
	db  *pgx.Conn
	// depth counts the open transaction and its savepoints.
	depth int
	writing
}

const (
	connectTimeout = 10 * time.Second
	minimumVersion = 15 // for MERGE
)

// Dial opens a connection.
func Dial(ctx context.Context, t *target.Target) (target.Database, error) {
	db, err := Open(ctx, t.URL)
	if err != nil {
		return nil, err
	}
	return &Conn{job: t, db: db}, nil
}

// Open connects to a server that apply can work with.
func Open(ctx context.Context, url config.URL) (*pgx.Conn, error) {
	settings, err := pgx.ParseConfig(url.Secret().String())
	if err != nil { // its text may hold the password
		return nil, config.Errorf("target.url has a port or parameter that PostgreSQL's driver does not take, or names a file that cannot be read")
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	if settings.RuntimeParams["application_name"] == "" {
		settings.RuntimeParams["application_name"] = "millrace"
	}
	settings.RuntimeParams["client_encoding"] = "UTF8"
	settings.RuntimeParams["timezone"], settings.RuntimeParams["datestyle"] = "UTC", "ISO" // conversions must not depend on the server's
	settings.DefaultQueryExecMode = pgx.QueryExecModeExec                                  // named statements break behind a pooler, and go stale with DDL
	db, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		if server, ok := errors.AsType[*pgconn.PgError](err); ok && !service.IsPassing(Classify(server)) {
			return nil, fmt.Errorf("PostgreSQL refused %s: %s; check target.url", url, server.Message)
		}
		if untrusted := config.Untrusted(err, "sslrootcert and the host in target.url"); untrusted != nil {
			return nil, fmt.Errorf("connect to PostgreSQL: %w", untrusted)
		}
		return nil, fmt.Errorf("connect to PostgreSQL; check that it runs, and the host and port in target.url: %w", service.Passing(err))
	}
	version := db.PgConn().ParameterStatus("server_version")
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < minimumVersion {
		_ = db.Close(ctx)
		return nil, fmt.Errorf("the target runs PostgreSQL %s: apply needs %d or later", version, minimumVersion)
	}
	return db, nil
}

// Close disconnects, which rolls back whatever is open.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.db.Close(ctx)
}

// exec runs statements that have no parameters, in order.
func (c *Conn) exec(ctx context.Context, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return Classify(c.db.PgConn().Exec(ctx, strings.Join(statements, ";\n")).Close())
}

// Query implements target.Database.
func (c *Conn) Query(ctx context.Context, sql string, args ...string) (rows [][]string, err error) {
	result := c.db.PgConn().ExecParams(ctx, sql, parameters(args), nil, nil, nil)
	for result.NextRow() {
		row := make([]string, len(result.Values()))
		for i, value := range result.Values() {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	if _, err := result.Close(); err != nil {
		return nil, Classify(err)
	}
	return rows, nil
}

// Exec implements target.Database.
func (c *Conn) Exec(ctx context.Context, sql string, args ...string) (int64, error) {
	tag, err := c.db.PgConn().ExecParams(ctx, sql, parameters(args), nil, nil, nil).Close()
	return tag.RowsAffected(), Classify(err)
}

func parameters(args []string) (all [][]byte) {
	for _, arg := range args {
		all = append(all, []byte(arg))
	}
	return all
}

const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

// giveUpWhenIdle frees the marks of a member that freezes or loses its host between two statements.
const giveUpWhenIdle = "set_config('idle_in_transaction_session_timeout', '20s', true)"

// briefLocks keeps a change that waits for a long query from holding up every later reader.
const briefLocks = "set_config('lock_timeout', '2s', true)"

// Begin implements target.Database.
func (c *Conn) Begin(ctx context.Context, deferring bool) error {
	defer c.watch().Stop()
	switch c.depth++; {
	case c.depth > 1:
		return c.exec(ctx, "SAVEPOINT millrace")
	case deferring:
		return c.exec(ctx, begin, "SET CONSTRAINTS ALL DEFERRED", "SELECT "+giveUpWhenIdle)
	}
	return c.exec(ctx, begin, "SET CONSTRAINTS ALL IMMEDIATE", "SELECT "+giveUpWhenIdle)
}

// End implements target.Database.
func (c *Conn) End(ctx context.Context, commit bool) error {
	switch c.depth--; {
	case !commit:
		return c.undo(ctx)
	case c.depth > 0:
		return c.exec(ctx, "RELEASE millrace")
	}
	if c.job.Consistency != target.ByTransaction { // where deferred checks can take any time
		defer c.watch().Stop()
	}
	return c.exec(ctx, "SELECT", "COMMIT") // alone, COMMIT would end a failed transaction without an error
}

// undo rolls back the transaction or savepoint that lies above depth.
func (c *Conn) undo(ctx context.Context) error {
	if c.depth > 0 {
		return c.exec(ctx, "ROLLBACK TO millrace", "RELEASE millrace")
	}
	return c.exec(ctx, "ROLLBACK")
}

// Lock implements target.Database.
func (c *Conn) Lock(ctx context.Context, name string) error {
	defer c.watch().Stop()
	_, err := c.Exec(ctx, "SELECT "+briefLocks+", pg_advisory_xact_lock(hashtext('millrace'), hashtext($1))", name)
	return err
}

// answerTimeout is how a connection that has silently died is noticed.
const answerTimeout = time.Minute

// watch closes the connection after answerTimeout, unless the timer is stopped.
func (c *Conn) watch() *time.Timer {
	socket := c.db.PgConn().Conn()
	return time.AfterFunc(answerTimeout, func() { _ = socket.Close() })
}
