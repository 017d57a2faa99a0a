package target

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// Conn is one connection, for one goroutine at a time.
type Conn struct {
	*Target
	db     Database
	reader Reader
	// resumed is the group's place and resumedTables are its tables, as Resume found them.
	resumed       Place
	resumedTables []*Table
}

// Connect opens a connection.
func (t *Target) Connect(ctx context.Context) (*Conn, error) {
	db, err := t.Dial(ctx, t)
	if err != nil {
		return nil, err
	}
	return &Conn{Target: t, db: db}, nil
}

// Close disconnects, which rolls back whatever is open.
func (c *Conn) Close() { c.db.Close() }

// SetUp creates apply's own tables if they are missing.
func (c *Conn) SetUp(ctx context.Context) error { return c.db.SetUp(ctx) }

// EndFrozen ends the sessions of members that froze in a transaction, and that hold up another.
func (c *Conn) EndFrozen(ctx context.Context) error { return c.db.EndFrozen(ctx) }

// Hold opens a transaction that the writes and barriers until Commit are part of.
func (c *Conn) Hold(ctx context.Context) error { return c.db.Begin(ctx, true) }

// Commit ends the transaction that Hold opened.
func (c *Conn) Commit(ctx context.Context) error {
	err := c.db.End(ctx, true)
	if errors.Is(err, ErrRefused) {
		return fmt.Errorf("a constraint of the target does not hold after a source transaction; drop it and start again. "+
			"It can hold only if the source has it too, and while none of its tables is being snapshotted or resynced: %w", err)
	}
	return err
}

// transact runs do in a transaction, and commits if it succeeds.
func (c *Conn) transact(ctx context.Context, do func() error) error {
	if err := c.db.Begin(ctx, false); err != nil {
		return err
	}
	if err := do(); err != nil {
		_ = c.db.End(ctx, false) // if this fails, so does whatever comes next
		return err
	}
	return c.db.End(ctx, true)
}

// steps runs steps in order, up to the first that fails.
func (c *Conn) steps(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if err := c.db.Change(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// text and number convert to and from the parameters and results of a Database.
func text(n int64) string { return strconv.FormatInt(n, 10) }

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // the database printed it
	return n
}
