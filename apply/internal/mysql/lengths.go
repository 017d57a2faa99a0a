package mysql

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

// MySQL refuses a string that is too long for a VARCHAR, unless the excess is spaces: those it cuts, at most with a note.
// A statement on a whole table can leave more notes than the server shows, and DDL cannot be undone. So those look first.

// storing is an expression whose value a column is about to get.
type storing struct {
	column string
	typ    sqlType
	value  string
}

// checkLengths refuses values that are too long, in the rows of a table, as t, that meet a condition.
func (c *Conn) checkLengths(ctx context.Context, table target.Name, condition string, all []storing) error {
	for _, s := range all {
		if !s.typ.is("varchar") {
			continue
		}
		rows, err := c.query(ctx, fmt.Sprintf("SELECT 1 FROM %s t WHERE %s AND CHAR_LENGTH(CONVERT(%s USING utf8mb4)) > %d LIMIT 1", table.SQL(), condition, s.value, s.typ.size))
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return target.Refused(fmt.Errorf("a value is too long for the column '%s', a %s", s.column, s.typ.text), "a value that is too long")
		}
	}
	return nil
}
