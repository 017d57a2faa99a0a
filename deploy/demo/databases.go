package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const (
	sourceDB = "inventory"
	targetDB = "sync_demo"

	arrivalTimeout = time.Minute
	pollInterval   = 2 * time.Millisecond // the resolution of the delays shown
)

var tables = []string{"customers", "products", "orders"}

//go:embed inventory.sql
var seed string

type change struct{ table, sql string }

var changes = []change{
	{"customers", "INSERT INTO customers VALUES (3, 'Chidi', 'Lagos')"},
	{"products", "UPDATE products SET price = 2.65 WHERE id = 1"},
	{"orders", "DELETE FROM orders WHERE id = 2"},
}

// databases holds a connection to each end of the pipeline.
type databases struct {
	source *client.Conn
	target *pgx.Conn
}

// openDatabases creates the source tables and an empty target database.
func openDatabases(ctx context.Context, my *stack.MySQL, pg *stack.Postgres) (*databases, error) {
	if err := pg.CreateDatabase(ctx, targetDB); err != nil {
		return nil, err
	}
	source, err := my.Connect("")
	if err != nil {
		return nil, err
	}
	target, err := pgx.Connect(ctx, pg.SinkURL(targetDB))
	if err != nil {
		source.Close()
		return nil, err
	}
	db := &databases{source, target}
	if err := db.execSource(strings.Split(strings.TrimSpace(seed), ";\n")...); err != nil {
		db.close(ctx)
		return nil, err
	}
	return db, nil
}

func (db *databases) close(ctx context.Context) {
	db.source.Close()
	db.target.Close(ctx)
}

func (db *databases) execSource(statements ...string) error {
	for _, sql := range statements {
		if _, err := db.source.Execute(sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

// demonstrate makes a change, and prints how long it took to arrive.
func (db *databases) demonstrate(ctx context.Context, c change) error {
	if err := db.execSource(c.sql); err != nil {
		return err
	}
	committed := time.Now()
	if err := db.awaitEqual(ctx, c.table); err != nil {
		return err
	}
	fmt.Printf("   %-52s %6s\n", c.sql, since(committed))
	return nil
}

func (db *databases) awaitEqual(ctx context.Context, tables ...string) error {
	deadline := time.Now().Add(arrivalTimeout)
	for _, table := range tables {
		want, err := db.sourceRows(table)
		if err != nil {
			return err
		}
		for {
			got, err := db.targetRows(ctx, table)
			if err != nil && !isUndefinedTable(err) {
				return err
			}
			if slices.EqualFunc(got, want, slices.Equal) {
				break
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("after %s, st_%s holds %v instead of %v", arrivalTimeout, table, got, want)
			}
			time.Sleep(pollInterval)
		}
	}
	return nil
}

func isUndefinedTable(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == "42P01"
}
