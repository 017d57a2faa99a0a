package mysqlconn

import (
	"cmp"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Query runs a statement and returns its rows as text. NULL is empty.
func (c *Conn) Query(sql string) ([][]string, error) {
	result, err := c.client.Execute(sql)
	if err != nil {
		return nil, classify(err)
	}
	defer result.Close()
	return rowsOf(result)
}

func rowsOf(result *mysql.Result) ([][]string, error) {
	if !result.HasResultset() {
		return nil, nil
	}
	rows := make([][]string, len(result.RowDatas))
	for i, data := range result.RowDatas {
		for len(data) > 0 {
			value, _, size, err := mysql.LengthEncodedString(data)
			if err != nil {
				return nil, err
			}
			rows[i], data = append(rows[i], string(value)), data[size:]
		}
	}
	return rows, nil
}

// Exec runs a statement that returns no rows.
func (c *Conn) Exec(sql string) error {
	_, err := c.Query(sql)
	return err
}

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
