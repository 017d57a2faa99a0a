package mysqlconn

import (
	"cmp"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Scripting are the capabilities that Run needs.
var Scripting = []uint32{mysql.CLIENT_MULTI_STATEMENTS, mysql.CLIENT_MULTI_RESULTS, mysql.CLIENT_FOUND_ROWS}

// Outcome is the answer to one statement.
type Outcome struct {
	// Rows are text. NULL is empty.
	Rows [][]string
	// Matched counts the rows that the statement found, whether it changed them or not.
	Matched  int64
	Warnings int
}

// Run runs statements that are separated by semicolons, in one round trip, up to the first that fails.
func (c *Conn) Run(script string) (outcomes []Outcome, err error) {
	_, broken := c.client.ExecuteMultiple(script, func(result *mysql.Result, failure error) {
		if failure == nil {
			outcome := Outcome{Matched: int64(result.AffectedRows), Warnings: int(result.Warnings)}
			outcome.Rows, failure = rowsOf(result)
			outcomes = append(outcomes, outcome)
		}
		err = cmp.Or(err, failure)
	})
	return outcomes, classify(cmp.Or(err, broken))
}
