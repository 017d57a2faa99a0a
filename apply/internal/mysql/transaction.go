package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// transaction is what a connection knows of the one that is open.
type transaction struct {
	// depth counts the transaction and its savepoints.
	depth int
	// held is set for a transaction that stands for the source's, and wrote once it has some of their rows.
	held, wrote bool
	// booked is set once apply's own tables were changed.
	booked bool
	// used holds texts that name every table which a held transaction has locked.
	used map[string]bool
	// rebuilt are the tables that would lose their added indexes if a held transaction ran again.
	rebuilt []target.Name
	// unwanted are the tables to drop after the commit.
	unwanted []target.Name
}

const (
	// giveUpWhenIdle frees the marks and locks of a member that freezes or loses its host between two statements.
	giveUpWhenIdle = "wait_timeout = 20"
	stayWhenIdle   = "wait_timeout = 2000000"
	outside        = "autocommit = 1, foreign_key_checks = 1, " + stayWhenIdle
	// pingInterval keeps a session that waits for another from counting as idle.
	pingInterval = 5 * time.Second
)

func savepoint(depth int) string { return fmt.Sprint("SAVEPOINT millrace", depth) }

// savepoints returns the statements that set those again which a commit has ended.
func (c *Conn) savepoints() (statements []string) {
	for depth := 2; depth <= c.depth; depth++ {
		statements = append(statements, savepoint(depth))
	}
	return statements
}

// opening returns the statement for Begin. Without autocommit, a new transaction follows each that DDL ends.
func (c *Conn) opening(deferring bool) string {
	if c.depth++; c.depth > 1 {
		return savepoint(c.depth)
	}
	if c.held = deferring; deferring { // MySQL cannot put a check off
		c.used = map[string]bool{}
		return "SET autocommit = 0, foreign_key_checks = 0, " + giveUpWhenIdle
	}
	return "SET autocommit = 0, " + giveUpWhenIdle
}

// Begin implements target.Database.
func (c *Conn) Begin(ctx context.Context, deferring bool) error {
	return c.exec(ctx, c.opening(deferring))
}

// End implements target.Database.
func (c *Conn) End(ctx context.Context, commit bool) error {
	const leaving = "; SET " + outside + "; DO RELEASE_ALL_LOCKS()"
	var script string
	ended := c.transaction
	c.booked = false
	switch c.depth--; {
	case c.depth > 0 && commit:
		script = "RELEASE " + savepoint(ended.depth)
	case c.depth > 0:
		script = "ROLLBACK TO " + savepoint(ended.depth)
	case commit:
		script, c.transaction = "COMMIT"+leaving, transaction{}
	default:
		script, c.transaction = "ROLLBACK"+leaving, transaction{}
	}
	if err := c.exec(ctx, script); err != nil {
		c.Close() // after a deadlock the savepoint is gone with all before it, and nothing more may commit
		return err
	}
	if !commit || c.depth > 0 {
		return nil
	}
	for _, name := range ended.unwanted {
		if err := c.Change(ctx, target.Drop{Name: name}); err != nil {
			return err
		}
	}
	return nil
}

// Lock implements target.Database.
func (c *Conn) Lock(ctx context.Context, name string) error {
	rows, err := c.query(ctx, fmt.Sprintf("SELECT GET_LOCK('millrace %.20x', 2)", sha256.Sum256([]byte(name))))
	if err == nil && rows[0][0] != "1" {
		return target.ErrBusy
	}
	return err
}

// EndFrozen implements target.Database. The server does it, by each session's own timeouts.
func (c *Conn) EndFrozen(context.Context) error { return nil }

// ddl runs a statement that commits what is open. It waits briefly, since every later reader waits behind it.
func (c *Conn) ddl(ctx context.Context, sql string) error {
	if c.midway() {
		slog.Warn("a table changes its columns after rows of the same transaction, which MySQL commits now")
	}
	after := append(c.savepoints(), "SET "+patientLocks)
	for {
		err := c.exec(ctx, "SET lock_wait_timeout = 2", sql)
		if c.booked && errors.Is(err, target.ErrBusy) { // the barrier now counts as done, so nobody else would try again
			slog.Warn("a change of the target waits for a lock that another session holds")
			continue
		}
		if failure := c.exec(ctx, after...); err == nil {
			err = failure
		}
		c.wrote = false
		clear(c.used)
		return err
	}
}

func (c *Conn) use(text string) {
	if c.held {
		c.used[text] = true
	}
}

func (c *Conn) uses(table target.Name) bool {
	for text := range c.used {
		if strings.Contains(text, table.SQL()) {
			return true
		}
	}
	return false
}

// midway reports whether a commit could show part of a source transaction.
func (c *Conn) midway() bool { return c.held && c.wrote }

// aside runs do on another connection, where DDL commits nothing of this one's.
func (c *Conn) aside(ctx context.Context, do func(*Conn) error) error {
	other, err := dial(ctx, c.job)
	if err != nil {
		return err
	}
	defer other.Close()
	if err := other.exec(ctx, "SET foreign_key_checks = 0"); err != nil {
		return err
	}
	waiting, done := context.WithCancel(ctx)
	var pings sync.WaitGroup
	pings.Go(func() { service.Every(waiting, pingInterval, func() { _ = c.exec(ctx, "DO 0") }) }) // the next statement tells of a failure
	defer pings.Wait()
	defer done()
	return do(other)
}
