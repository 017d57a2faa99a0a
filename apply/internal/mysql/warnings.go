package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	server "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// maxWarnings is how many warnings a statement may be expected to leave. The server shows 1,024 by default.
const maxWarnings = 1000

// rowsWithWarnings returns how many rows a statement takes if each can leave so many warnings, or 0 for no limit.
func rowsWithWarnings(each int) int {
	if each == 0 {
		return 0
	}
	return max(maxWarnings/each, 1)
}

// rounds reports whether the user chose a type for the column that may round its values. To cut a string is not to round.
func (c column) rounds() bool {
	return c.converted && !c.key && !c.typ.textual() && !c.typ.binary() && !c.typ.opaque()
}

// invalidEnums counts the values of a row that only a lax session stores.
func (r *relation) invalidEnums(row schema.Row) (count int) {
	for _, i := range r.enums {
		if !row[i].Null && len(row[i].Bytes) == 0 {
			count++
		}
	}
	return count
}

// insert runs an INSERT, and refuses it if its warnings say that it changed a value. Even a strict session cuts trailing
// spaces with just a note. A statement with invalid ENUM values is lax, so there every fault is just a warning.
func (c *Conn) insert(ctx context.Context, r *relation, sql string, invalidEnums int) error {
	outcome, err := c.one(ctx, sql)
	if err != nil || outcome.Warnings == 0 {
		return err
	}
	warnings, err := c.query(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	if len(warnings) < outcome.Warnings { // the rows are then tried in smaller runs
		return target.Refused(errors.New("it has more warnings than the server shows: raise max_error_count"), "too many warnings")
	}
	lax := invalidEnums > 0
	rounding, enums := those(r.columns, column.rounds), those(r.columns, func(c column) bool { return slices.Contains(r.enums, c.index) })
	for _, warning := range warnings {
		isNote, code, message := warning[0] == "Note", number(warning[1]), warning[2]
		switch {
		case code != server.WARN_DATA_TRUNCATED && (isNote || !lax): // what changes a value would have been an error
		case isNote && isAbout(message, rounding):
		case invalidEnums > 0 && isAbout(message, enums): // each leaves one warning
			invalidEnums--
		default:
			return target.Refused(errors.New(message), fmt.Sprint("MySQL's warning ", code))
		}
	}
	return nil
}

// isAbout reports whether a warning names one of some columns.
func isAbout(message string, columns []column) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(columns, func(c column) bool { return strings.Contains(message, "'"+strings.ToLower(c.name)+"' at row") })
}
