package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// SinkUser is the PostgreSQL user for apply. It has only the documented grants.
const SinkUser = "st_user_sink"

const postgresAdmin = "postgres"

var postgresProgram = program{
	name:        "postgres",
	packages:    []string{"postgresql=17"},
	executables: []string{"postgres", "initdb"},
	binEnv:      "MILLRACE_POSTGRES_BIN",
	alternative: "set MILLRACE_POSTGRES_BIN to the folder that holds postgres 17 and initdb",
}

// PostgresOptions configures [StartPostgres].
type PostgresOptions struct {
	// Flags are added to the command line of postgres, such as "--shared_buffers=1GB".
	Flags []string
}

// Postgres is a running UTF8 server with durable commits.
type Postgres struct {
	*server
	Addr          string
	Port          int
	BinDir        string // holds postgres and psql
	SinkPassword  string // of [SinkUser]
	adminPassword string
}

// StartPostgres starts an empty server and creates [SinkUser].
func StartPostgres(ctx context.Context, opts PostgresOptions) (*Postgres, error) {
	as, err := databaseAccount()
	if err != nil {
		return nil, err
	}
	bin, err := postgresProgram.binDir(ctx, as)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "postgres", as)
	if err != nil {
		return nil, err
	}
	p := &Postgres{server: s, BinDir: bin, SinkPassword: rand.Text(), adminPassword: rand.Text()}
	if err := p.start(ctx, opts.Flags); err != nil {
		return nil, s.abandon(err)
	}
	return p, nil
}

func (p *Postgres) start(ctx context.Context, flags []string) (err error) {
	if err := p.initData(ctx); err != nil {
		return err
	}
	if p.Port, err = freePort(); err != nil {
		return err
	}
	p.Addr = address(p.Port)
	p.argv = append([]string{
		filepath.Join(p.BinDir, "postgres"),
		"-D", p.path("data"),
		"--listen_addresses=" + loopback,
		"--port=" + strconv.Itoa(p.Port),
		"--unix_socket_directories=",
		"--dynamic_shared_memory_type=mmap", // in the data folder, where a crash cannot leak it
	}, flags...)
	p.stopSignal = syscall.SIGQUIT
	p.probe = func(ctx context.Context) error { return p.exec(ctx, "postgres") }
	if err := p.Restart(ctx); err != nil {
		return err
	}
	// The SET keeps the password out of the log when Flags ask for every statement.
	return p.exec(ctx, "postgres",
		"SET log_statement = none; SET log_min_duration_statement = -1; SET log_min_error_statement = panic",
		"CREATE ROLE "+SinkUser+" LOGIN PASSWORD '"+p.SinkPassword+"'")
}

func (p *Postgres) initData(ctx context.Context) error {
	passwordFile := p.path("password")
	if err := os.WriteFile(passwordFile, []byte(p.adminPassword), 0o600); err != nil {
		return err
	}
	if err := p.account.own(passwordFile); err != nil {
		return err
	}
	return p.prepare(ctx, filepath.Join(p.BinDir, "initdb"), "--pgdata="+p.path("data"), "--encoding=UTF8", "--locale=C",
		"--username="+postgresAdmin, "--pwfile="+passwordFile, "--auth=scram-sha-256", "--no-sync")
}

// CreateDatabase creates a database where [SinkUser] may connect and create tables in the schema public, and no more:
// not even temporary tables.
func (p *Postgres) CreateDatabase(ctx context.Context, name string) error {
	db := pgx.Identifier{name}.Sanitize()
	err := p.exec(ctx, "postgres",
		"CREATE DATABASE "+db+" TEMPLATE template0",
		"REVOKE ALL ON DATABASE "+db+" FROM PUBLIC",
		"GRANT CONNECT ON DATABASE "+db+" TO "+SinkUser)
	if err == nil {
		err = p.exec(ctx, name, "GRANT USAGE, CREATE ON SCHEMA public TO "+SinkUser)
	}
	if err != nil {
		return fmt.Errorf("create database %s: %w", name, err)
	}
	return nil
}

// SinkURL returns apply's target.url for db, password included.
func (p *Postgres) SinkURL(db string) string { return p.url(SinkUser, p.SinkPassword, db) }

// AdminURL returns the superuser's URL for db, password included.
func (p *Postgres) AdminURL(db string) string { return p.url(postgresAdmin, p.adminPassword, db) }

func (p *Postgres) url(user, password, db string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(user, password), Host: p.Addr, Path: "/" + db}).String()
}

func (p *Postgres) exec(ctx context.Context, db string, statements ...string) error {
	conn, err := pgx.Connect(ctx, p.AdminURL(db))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
