// Package postgres writes batches and runs barriers in the target database.
// Each write moves a mark per partition in the same transaction, which makes it happen once.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Settings is the target section of the configuration.
type Settings struct {
	URL     config.URL `koanf:"url"`
	Table   Template   `koanf:"table"`
	Writers int        `koanf:"writers"`
	OnDDL   OnDDL      `koanf:"on_ddl"`
}

// OnDDL says how far the target follows the source's DDL.
type OnDDL string

// The choices.
const (
	FollowDDL OnDDL = "follow"
	// KeepData holds back what destroys data: a dropped column stays, and TRUNCATE is left out.
	KeepData  OnDDL = "keep_data"
	StopOnDDL OnDDL = "stop"
)

// UnmarshalText parses the choice.
func (o *OnDDL) UnmarshalText(text []byte) error {
	return config.Choose(o, text, FollowDDL, KeepData, StopOnDDL)
}

// Target is one consumer group's copy in one database.
type Target struct {
	Settings
	Job, Group string
	// NULs counts the text values in which a NUL was replaced.
	NULs atomic.Int64
}

// Conn is one connection, for one goroutine at a time.
type Conn struct {
	*Target
	db *pgx.Conn
	// controlTopicID and skippedTo are the group's, as Resume found them.
	controlTopicID string
	skippedTo      int64
	writing
}

const (
	connectTimeout = 10 * time.Second
	minimumVersion = 15 // for MERGE
)

// Connect opens a connection.
func (t *Target) Connect(ctx context.Context) (*Conn, error) {
	settings, err := pgx.ParseConfig(t.URL.Secret().String())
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
	settings.DefaultQueryExecMode = pgx.QueryExecModeExec // named statements break behind a pooler, and go stale with DDL
	db, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		if server, ok := errors.AsType[*pgconn.PgError](err); ok && !service.IsPassing(classify(server)) {
			return nil, fmt.Errorf("PostgreSQL refused %s: %s; check target.url", t.URL, server.Message)
		}
		if untrusted := config.Untrusted(err, "sslrootcert and the host in target.url"); untrusted != nil {
			return nil, fmt.Errorf("connect to PostgreSQL: %w", untrusted)
		}
		return nil, fmt.Errorf("connect to PostgreSQL: %w", service.Passing(err))
	}
	c := &Conn{Target: t, db: db}
	version := db.PgConn().ParameterStatus("server_version")
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < minimumVersion {
		c.Close()
		return nil, fmt.Errorf("the target runs PostgreSQL %s: apply needs %d or later", version, minimumVersion)
	}
	return c, nil
}

// Close disconnects, which rolls back whatever is open.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.db.Close(ctx)
}

// The SQLSTATEs that are told apart.
const (
	divisionByZero        = "22012"
	uniqueViolation       = "23505"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	dependentObjects      = "2BP01"
	notSupported          = "0A000"
)

// passingStates are connection loss, rollback, lack of resources, shutdown, a lock's timeout and a read-only server.
var passingStates = []string{"08", "40", "53", "57", "58", "55P03", "25006", "25P03"}

func sqlState(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

func hasState(err error, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(sqlState(err), prefix) })
}

// classify marks an error of the driver as passing, unless the server refused the statement itself.
func classify(err error) error {
	if sqlState(err) == "" || hasState(err, passingStates...) {
		return service.Passing(err)
	}
	return err
}

// exec runs statements that have no parameters, in order.
func (c *Conn) exec(ctx context.Context, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return classify(c.db.PgConn().Exec(ctx, strings.Join(statements, ";\n")).Close())
}

// transact runs do in a transaction, and commits if it succeeds.
func (c *Conn) transact(ctx context.Context, do func() error) error {
	tx, err := c.db.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return classify(err)
	}
	if err := do(); err != nil {
		_ = tx.Rollback(ctx) // if this fails, the connection is closed
		return err
	}
	return classify(tx.Commit(ctx))
}
