package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// transaction is what a connection knows of the one that is open.
type transaction struct {
	// depth counts the transaction and its savepoints.
	depth int
	// wrote is set while changes to a target's rows are not committed.
	wrote bool
	// booked is set once the innermost level has changed apply's own tables.
	booked bool
	holding
}

const (
	// giveUpWhenIdle frees the marks and locks of a member that freezes or loses its host between two statements.
	giveUpWhenIdle = "wait_timeout = 20"
	// outsideTransaction undoes what opening sets.
	outsideTransaction = "autocommit = 1, foreign_key_checks = 1, wait_timeout = 2000000"
)

func savepoint(depth int) string { return fmt.Sprint("SAVEPOINT millrace", depth) }

// savepoints returns the statements that set the open savepoints again, after DDL has committed and so ended them.
func (c *Conn) savepoints() (statements []string) {
	for depth := 2; depth <= c.depth; depth++ {
		statements = append(statements, savepoint(depth))
	}
	return statements
}

// opening returns the statement for Begin. Without autocommit, a new transaction follows each that DDL ends.
func (c *Conn) opening(deferring bool) string {
	c.depth++
	switch {
	case c.depth > 1:
		return savepoint(c.depth)
	case deferring:
		c.holding = holding{held: true, used: map[string]bool{}}
		return "SET autocommit = 0, foreign_key_checks = 0, " + giveUpWhenIdle // MySQL cannot put a check off
	}
	return "SET autocommit = 0, " + giveUpWhenIdle
}

// Begin implements target.Database.
func (c *Conn) Begin(ctx context.Context, deferring bool) error {
	return c.exec(ctx, c.opening(deferring))
}

// End implements target.Database.
func (c *Conn) End(ctx context.Context, commit bool) error {
	const leaving = "; SET " + outsideTransaction + "; DO RELEASE_ALL_LOCKS()"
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
		if c.booked && errors.Is(err, target.ErrBusy) { // the attempt has committed the barrier's books, so no other member would try again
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
