package mysql

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// With consistency: transaction, one transaction holds the source's whole, with any barriers in it. DDL on this
// connection would commit half of that. On a second connection it commits nothing, but there it would wait for
// ever for a table that this one has locked. So a held transaction keeps track of the tables that it has touched.

// holding is the state of a held transaction.
type holding struct {
	held bool
	// used has texts, table names or whole statements, that name every table which the transaction has locked.
	used map[string]bool
	// rebuilt are the tables that it has created or converted, and would again if it ran again.
	rebuilt []target.Name
	// unwanted are the tables to drop after the commit.
	unwanted []target.Name
}

// pingInterval keeps a session that waits for another from counting as idle.
const pingInterval = 5 * time.Second

// use notes that the tables which some SQL names are locked.
func (h *holding) use(sql string) {
	if h.held {
		h.used[sql] = true
	}
}

func (h *holding) uses(table target.Name) bool {
	for sql := range h.used {
		if strings.Contains(sql, table.SQL()) {
			return true
		}
	}
	return false
}

// midway reports whether a commit could show part of a source transaction.
func (c *Conn) midway() bool { return c.held && c.wrote }

// changeHeld runs a step of a held transaction, without a commit where that is possible.
func (c *Conn) changeHeld(ctx context.Context, step target.Step) error {
	table := step.Subject()
	switch step.(type) {
	case target.Alter:
		// After a crash, a table's earlier DDL must not run again over this: a Create or Convert would bring back
		// former columns, and an Alter would no longer find its stamp. So an Alter that follows one of those
		// stays on this connection, where it commits their books.
		if slices.Contains(c.rebuilt, table) {
			c.use(table.SQL())
		}
		defer c.use(table.SQL())
	case target.Create, target.Convert:
		c.rebuilt = append(c.rebuilt, table)
	}
	if !isDDL(step) || !c.midway() {
		c.use(table.SQL())
		return c.change(ctx, step)
	}
	if !c.uses(table) {
		return c.aside(ctx, func(other *Conn) error { return other.Change(ctx, step) })
	}
	switch step.(type) {
	case target.Truncate:
		step = target.Truncate{Name: table, Gently: true}
	case target.Drop:
		c.unwanted = append(c.unwanted, table)
		return nil
	}
	return c.change(ctx, step)
}

func isDDL(step target.Step) bool {
	switch s := step.(type) {
	case target.Create, target.Drop, target.Stash, target.Alter, target.Convert:
		return true
	case target.Truncate:
		return !s.Gently
	}
	return false
}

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
