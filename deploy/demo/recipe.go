package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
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
	for sql := range strings.SplitSeq(strings.TrimSpace(seed), ";\n") {
		if _, err := source.Execute(sql); err != nil {
			db.close(ctx)
			return nil, fmt.Errorf("%s: %w", sql, err)
		}
	}
	return db, nil
}

func (db *databases) close(ctx context.Context) {
	db.source.Close()
	db.target.Close(ctx)
}

func (db *databases) demonstrate(ctx context.Context, c change) error {
	if _, err := db.source.Execute(c.sql); err != nil {
		return fmt.Errorf("%s: %w", c.sql, err)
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

// A grid is a table as text. Its first row names the columns.
type grid [][]string

func (db *databases) sourceRows(table string) (grid, error) {
	result, err := db.source.Execute("SELECT * FROM " + table + " ORDER BY id")
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", table, err)
	}
	defer result.Close()
	rows := make(grid, 1+result.RowNumber())
	for column, field := range result.Fields {
		rows[0] = append(rows[0], string(field.Name))
		for row := range result.RowNumber() {
			value, err := result.GetString(row, column)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", table, err)
			}
			rows[1+row] = append(rows[1+row], strings.Clone(value)) // value points into a pooled buffer
		}
	}
	return rows, nil
}

func (db *databases) targetRows(ctx context.Context, table string) (grid, error) {
	result := db.target.PgConn().ExecParams(ctx, "SELECT * FROM st_"+table+" ORDER BY id", nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, fmt.Errorf("read st_%s: %w", table, result.Err)
	}
	rows := make(grid, 1+len(result.Rows))
	for column, field := range result.FieldDescriptions {
		rows[0] = append(rows[0], field.Name)
		for row, values := range result.Rows {
			rows[1+row] = append(rows[1+row], string(values[column]))
		}
	}
	return rows, nil
}

// show prints each source table beside its target.
func (db *databases) show(ctx context.Context, tables ...string) error {
	for _, table := range tables {
		source, err := db.sourceRows(table)
		if err != nil {
			return err
		}
		target, err := db.targetRows(ctx, table)
		if err != nil {
			return err
		}
		left := source.lines("MySQL " + sourceDB + "." + table)
		right := target.lines("PostgreSQL " + targetDB + ".st_" + table)
		fmt.Println()
		for i := range max(len(left), len(right)) {
			fmt.Printf("   %-34s │  %s\n", lineAt(left, i), lineAt(right, i))
		}
	}
	return nil
}

func (g grid) lines(title string) []string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, title)
	for _, row := range g {
		fmt.Fprint(w, "\n", strings.Join(row, "\t"))
	}
	w.Flush()
	return strings.Split(text.String(), "\n")
}

func lineAt(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return ""
}
