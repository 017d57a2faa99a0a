package side

import (
	"context"

	"github.com/millrace-cdc/millrace/schema"
)

// Conn is one connection, for one goroutine at a time. After an error, it can only be closed.
type Conn interface {
	// Scan visits the rows of a query. Fields are valid during the visit, and nil for NULL.
	Scan(ctx context.Context, sql string, visit func(fields [][]byte) error) error
	// Describe returns a table's columns, of which it has none if it does not exist.
	Describe(ctx context.Context, name schema.Name) (*schema.Table, error)
	Close()
}

// queryAll returns the rows of a query. NULL is empty.
func queryAll(ctx context.Context, conn Conn, sql string) (rows [][]string, err error) {
	err = conn.Scan(ctx, sql, func(fields [][]byte) error {
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = string(field)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}
