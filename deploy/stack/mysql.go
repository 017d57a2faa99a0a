package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

const (
	// SourceUser is the MySQL user for capture.
	SourceUser = "st_user_source"
	// SourceGrants are the documented ones, and all that SourceUser has.
	SourceGrants = "SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT"
)

var mysqlVersion = cmp.Or(os.Getenv("MILLRACE_MYSQL_VERSION"), "8.4")

var mysqlProgram = program{
	name:        "mysql",
	packages:    []string{"mysql-server=" + mysqlVersion, "mysql-client=" + mysqlVersion},
	executables: []string{"mysqld"},
	binEnv:      "MILLRACE_MYSQL_BIN",
	alternative: "set MILLRACE_MYSQL_BIN to the folder that holds mysqld " + mysqlVersion,
}

// MySQLOptions configures [StartMySQL].
type MySQLOptions struct {
	// Flags are added to mysqld's command line, such as "--gtid-mode=ON".
	Flags []string
	// Authority, if set, signs the server's certificate, and [SourceUser] must show one that it has signed.
	Authority *Authority
}

// MySQL is a running server with stock settings: durable commits, a row binlog and, in 8.x, no GTIDs. Its
// administrator is root, with an empty password.
type MySQL struct {
	*server
	Addr           string
	Port           int
	BinDir         string // holds mysqld and, except for MariaDB, the mysql client
	SourcePassword string // of [SourceUser]
}

// StartMySQL starts an empty server and creates [SourceUser].
func StartMySQL(ctx context.Context, opts MySQLOptions) (*MySQL, error) {
	as, err := databaseAccount()
	if err != nil {
		return nil, err
	}
	binDir := mysqlProgram.binDir
	if IsMariaDB() {
		binDir, opts.Flags = mariaDBBinDir, withoutGTIDFlags(opts.Flags)
	}
	bin, err := binDir(ctx, as)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "mysql", as)
	if err != nil {
		return nil, err
	}
	m := &MySQL{server: s, BinDir: bin, SourcePassword: rand.Text()}
	if err := m.start(ctx, opts); err != nil {
		return nil, s.abandon(err)
	}
	return m, nil
}

func (m *MySQL) start(ctx context.Context, opts MySQLOptions) (err error) {
	flags, require := opts.Flags, "NONE"
	if opts.Authority != nil {
		if err := m.installCertificate(opts.Authority); err != nil {
			return err
		}
		require = "X509"
		flags = append([]string{
			"--ssl-ca=" + m.path(authorityFile), "--ssl-cert=" + m.path(certificateFile), "--ssl-key=" + m.path(keyFile),
		}, flags...)
	}
	common := []string{
		"--no-defaults",
		"--datadir=" + m.path("data"),
		"--tmpdir=" + m.dir.Path,
		"--character-set-server=utf8mb4", // MySQL's own default; conda-forge's build has utf8mb3
	}
	initialize := m.initMySQL
	if IsMariaDB() {
		initialize = m.initMariaDB
	}
	command, err := initialize(ctx, common, flags)
	if err != nil {
		return err
	}
	if m.Port, err = freePort(); err != nil {
		return err
	}
	m.Addr = address(m.Port)
	m.argv = slices.Concat(command, []string{
		"--bind-address=" + loopback,
		"--port=" + strconv.Itoa(m.Port),
		"--socket=" + m.path("mysql.sock"),
		"--loose-mysqlx=OFF", // it would take a fixed port on every interface
	}, flags)
	m.probe = func(ctx context.Context) error {
		conn, err := m.connect(ctx, "")
		if err != nil {
			return err
		}
		return conn.Quit()
	}
	if err := m.Restart(ctx); err != nil {
		return err
	}
	return m.Exec("SET sql_log_bin = 0",
		"CREATE USER "+SourceUser+" IDENTIFIED BY '"+m.SourcePassword+"' REQUIRE "+require,
		"GRANT "+SourceGrants+" ON *.* TO "+SourceUser)
}

// initMySQL makes the data folder, and returns the command that serves it.
func (m *MySQL) initMySQL(ctx context.Context, common, flags []string) ([]string, error) {
	mysqld := filepath.Join(m.BinDir, "mysqld")
	return append([]string{mysqld}, common...), m.prepare(ctx, mysqld, slices.Concat(common, []string{"--initialize-insecure"}, initFlags(flags))...)
}

// initFlags picks the settings that are fixed when the data folder is made.
func initFlags(flags []string) []string {
	var fixed []string
	for _, flag := range flags {
		name, _, _ := strings.Cut(strings.ReplaceAll(flag, "_", "-"), "=")
		if name == "--lower-case-table-names" || name == "--innodb-page-size" {
			fixed = append(fixed, flag)
		}
	}
	return fixed
}

// Exec runs statements in order, on one new connection of the administrator.
func (m *MySQL) Exec(statements ...string) error {
	conn, err := m.Connect("")
	if err != nil {
		return err
	}
	defer conn.Close()
	for i, statement := range statements {
		if _, err := conn.Execute(statement); err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err) // its text may hold a password
		}
	}
	return nil
}

// SourceURL returns capture's source.url, password included.
func (m *MySQL) SourceURL() string {
	return (&url.URL{Scheme: "mysql", User: url.UserPassword(SourceUser, m.SourcePassword), Host: m.Addr}).String()
}

// Connect opens an administrator's utf8mb4 connection. An empty db selects no database.
func (m *MySQL) Connect(db string) (*client.Conn, error) { return m.connect(context.Background(), db) }

func (m *MySQL) connect(ctx context.Context, db string) (*client.Conn, error) {
	conn, err := client.ConnectWithContext(ctx, m.Addr, "root", "", db, 10*time.Second)
	if err != nil {
		return nil, fmt.Errorf("connect to MySQL: %w", err)
	}
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		conn.Close()
		return nil, fmt.Errorf("set the character set: %w", err)
	}
	return conn, nil
}
