package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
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

// PostgresAdmin is the superuser.
const PostgresAdmin = "postgres"

// certificateRules leave the administrator a way in without a certificate.
const certificateRules = "host all " + PostgresAdmin + " all scram-sha-256\n" +
	"hostssl all all all scram-sha-256 clientcert=verify-full\n"

var postgresVersion = cmp.Or(os.Getenv("MILLRACE_POSTGRES_VERSION"), "17")

var postgresProgram = program{
	name:        "postgres",
	packages:    []string{"postgresql=" + postgresVersion},
	executables: []string{"postgres", "initdb"},
	binEnv:      "MILLRACE_POSTGRES_BIN",
	alternative: "set MILLRACE_POSTGRES_BIN to the folder that holds postgres " + postgresVersion + " and initdb",
}

// PostgresOptions configures [StartPostgres].
type PostgresOptions struct {
	// Flags are added to the command line of postgres, such as "--shared_buffers=1GB".
	Flags []string
	// Authority, if set, signs the server's certificate, and [SinkUser] must show one in its name that it has signed.
	Authority *Authority
	// Pooled leads [Postgres.SinkURL] through PgBouncer in transaction mode, which must be installed. It has no TLS.
	Pooled bool
}

// Postgres is a running UTF8 server with durable commits.
type Postgres struct {
	*server
	Addr          string
	Port          int
	BinDir        string  // holds postgres and psql
	SinkPassword  string  // of [SinkUser]
	AdminPassword string  // of [PostgresAdmin]
	pooler        *server // nil unless pooled
	sinkAddr      string  // the pooler's, if there is one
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
	p := &Postgres{server: s, BinDir: bin, SinkPassword: rand.Text(), AdminPassword: rand.Text()}
	if err := p.start(ctx, opts); err != nil {
		return nil, s.abandon(err)
	}
	if opts.Pooled {
		if err := p.startPooler(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("start pgbouncer: %w", err), p.Stop())
		}
	}
	return p, nil
}

// Stop ends the server and its pooler, and deletes their data. It may be called many times.
func (p *Postgres) Stop() error {
	if p.pooler == nil {
		return p.server.Stop()
	}
	return errors.Join(p.pooler.Stop(), p.server.Stop())
}

func (p *Postgres) start(ctx context.Context, opts PostgresOptions) (err error) {
	flags := opts.Flags
	if opts.Authority != nil {
		const rulesFile = "hba.conf"
		if err := errors.Join(p.installCertificate(opts.Authority), p.write(rulesFile, []byte(certificateRules))); err != nil {
			return err
		}
		flags = append([]string{
			"--ssl=on", "--hba_file=" + p.path(rulesFile), "--ssl_ca_file=" + p.path(authorityFile),
			"--ssl_cert_file=" + p.path(certificateFile), "--ssl_key_file=" + p.path(keyFile),
		}, flags...)
	}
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
	p.probe = func(ctx context.Context) error { return p.Exec(ctx, "postgres") }
	if err := p.Restart(ctx); err != nil {
		return err
	}
	// The SET keeps the password out of the log when Flags ask for every statement.
	return p.Exec(ctx, "postgres",
		"SET log_statement = none; SET log_min_duration_statement = -1; SET log_min_error_statement = panic",
		"CREATE ROLE "+SinkUser+" LOGIN PASSWORD '"+p.SinkPassword+"'")
}

func (p *Postgres) initData(ctx context.Context) error {
	const passwordFile = "password"
	if err := p.write(passwordFile, []byte(p.AdminPassword)); err != nil {
		return err
	}
	return p.prepare(ctx, filepath.Join(p.BinDir, "initdb"), "--pgdata="+p.path("data"), "--encoding=UTF8", "--locale=C",
		"--username="+PostgresAdmin, "--pwfile="+p.path(passwordFile), "--auth=scram-sha-256", "--no-sync")
}

// CreateDatabase creates a database where [SinkUser] may connect and create tables in the schema public, and no more:
// not even temporary tables.
func (p *Postgres) CreateDatabase(ctx context.Context, name string) error {
	db := pgx.Identifier{name}.Sanitize()
	err := p.Exec(ctx, "postgres",
		"CREATE DATABASE "+db+" TEMPLATE template0",
		"REVOKE ALL ON DATABASE "+db+" FROM PUBLIC",
		"GRANT CONNECT ON DATABASE "+db+" TO "+SinkUser)
	if err == nil {
		err = p.Exec(ctx, name, "GRANT USAGE, CREATE ON SCHEMA public TO "+SinkUser)
	}
	if err != nil {
		return fmt.Errorf("create database %s: %w", name, err)
	}
	return nil
}

// SinkURL returns apply's target.url for db, password included.
func (p *Postgres) SinkURL(db string) string {
	return postgresURL(cmp.Or(p.sinkAddr, p.Addr), SinkUser, p.SinkPassword, db)
}

// AdminURL returns the superuser's URL for db, password included.
func (p *Postgres) AdminURL(db string) string {
	return postgresURL(p.Addr, PostgresAdmin, p.AdminPassword, db)
}

func postgresURL(host, user, password, db string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(user, password), Host: host, Path: "/" + db}).String()
}

// Exec runs statements in order, on one new connection of the superuser to db.
func (p *Postgres) Exec(ctx context.Context, db string, statements ...string) error {
	conn, err := pgx.Connect(ctx, p.AdminURL(db))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for i, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err) // its text may hold a password
		}
	}
	return nil
}
