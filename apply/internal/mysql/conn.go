package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Conn is one connection, for one goroutine at a time.
type Conn struct {
	job *target.Target
	db  *mysqlconn.Conn
	// maxStatement is the most bytes that the server takes at once.
	maxStatement int
	dialect      dialect
	transaction
	writing
}

const (
	// laxMode takes every value that a source can hold. The session adds strictness, so that it changes none.
	laxMode = "ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
	// patientLocks ends a wait for a lock before the connection counts as dead.
	patientLocks = "lock_wait_timeout = 45"
	// session leaves nothing that matters to the server's defaults. The net timeouts free the marks of a member that freezes within a packet.
	session = "SET NAMES utf8mb4 COLLATE " + exact + "; SET sql_mode = '" + laxMode + ",STRICT_ALL_TABLES', time_zone = '+00:00', " +
		"transaction_isolation = 'READ-COMMITTED', completion_type = 0, explicit_defaults_for_timestamp = 1, unique_checks = 1, sql_notes = 1, " +
		"sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = 18446744073709551615, max_execution_time = 0, range_optimizer_max_mem_size = 0, " +
		"innodb_lock_wait_timeout = 45, net_read_timeout = 20, net_write_timeout = 20, " + patientLocks + ", " + outsideTransaction

	// noTimeout is for steps on whole tables, which can take any time. There only TCP's keep-alive notices a dead server.
	noTimeout = 365 * 24 * time.Hour
	// packetOverhead is what the protocol adds to a statement, at most.
	packetOverhead = 64
)

// oldest is the first version with invisible columns.
var oldest = []int{8, 0, 23}

// Dial opens a connection.
func Dial(ctx context.Context, t *target.Target) (target.Database, error) {
	c, err := dial(ctx, t)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func dial(ctx context.Context, t *target.Target) (*Conn, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)() // the connection outlives ctx
	db, err := mysqlconn.Dial(lasting, mysqlconn.Settings{URL: t.URL, TLS: t.TLS}.Addresses("target")[0], mysqlconn.Scripting...)
	if err != nil {
		return nil, err
	}
	c := &Conn{job: t, db: db}
	if err := c.prepare(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// prepare checks the server's version, and sets up the session.
func (c *Conn) prepare(ctx context.Context) error {
	rows, err := c.query(ctx, "SELECT @@version, @@max_allowed_packet")
	if err != nil {
		return err
	}
	version, v := rows[0][0], make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil || slices.Compare(v, oldest) < 0 || strings.Contains(version, "MariaDB") {
		return fmt.Errorf("the target runs %s: apply needs MySQL 8.0.23 or later", version)
	}
	c.maxStatement = number(rows[0][1]) - packetOverhead
	c.dialect.vectors = v[0] >= 9
	if err := c.exec(ctx, session); err != nil {
		return err
	}
	if err := c.useHome(ctx); service.IsPassing(err) { // SetUp creates a database that is missing, and Check reports one that is denied
		return err
	}
	return nil
}

// useHome is for custom_sql, and for a DELETE with aliases, which MySQL refuses without a default database.
func (c *Conn) useHome(ctx context.Context) error { return c.exec(ctx, "USE "+quote(c.job.Home())) }

func number(text string) int {
	n, _ := strconv.Atoi(text) // the server printed it, or a pattern matched it
	return n
}

// Close disconnects, which rolls back whatever is open.
func (c *Conn) Close() { c.db.Close() }

// run runs statements in one round trip, up to the first that fails.
func (c *Conn) run(ctx context.Context, script string) ([]mysqlconn.Outcome, error) {
	if c.maxStatement > 0 && len(script) > c.maxStatement {
		return nil, c.tooLarge(len(script))
	}
	defer context.AfterFunc(ctx, c.Close)()
	outcomes, err := c.db.Run(script)
	if err != nil && mysqlconn.Code(err) == 0 {
		c.Close() // an answer may still be on its way
	}
	return outcomes, classify(err)
}

func (c *Conn) exec(ctx context.Context, statements ...string) error {
	_, err := c.run(ctx, strings.Join(statements, ";\n"))
	return err
}

// one runs a single statement.
func (c *Conn) one(ctx context.Context, sql string) (mysqlconn.Outcome, error) {
	outcomes, err := c.run(ctx, sql)
	if err != nil {
		return mysqlconn.Outcome{}, err
	}
	return outcomes[0], nil
}

func (c *Conn) query(ctx context.Context, sql string) ([][]string, error) {
	outcome, err := c.one(ctx, sql)
	return outcome.Rows, err
}

// Query implements target.Database.
func (c *Conn) Query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	c.use(sql)
	return c.query(ctx, bind(sql, args...))
}

// Exec implements target.Database.
func (c *Conn) Exec(ctx context.Context, sql string, args ...string) (int64, error) {
	c.booked = c.depth > 0 // target has Exec change nothing but apply's own tables
	outcome, err := c.one(ctx, bind(sql, args...))
	return outcome.Matched, err
}

// parameter also matches quoted names and strings, so that bind passes over a $ inside them.
var parameter = regexp.MustCompile(`"[^"]*"|'[^']*'|\$\d+`)

// bind puts arguments in the place of $1, $2 and so on, as strings.
func bind(sql string, args ...string) string {
	return parameter.ReplaceAllStringFunc(sql, func(found string) string {
		if found[0] != '$' {
			return found
		}
		return stringLiteral(args[number(found[1:])-1])
	})
}

// patiently lets statements take any time, until restore is called.
func (c *Conn) patiently() (restore func()) {
	former := c.db.SetPatience(noTimeout)
	return func() { c.db.SetPatience(former) }
}
