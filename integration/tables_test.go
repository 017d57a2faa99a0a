package integration

import (
	"fmt"
	"math"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// numbers returns a table expression whose column n runs from 1 to count. MySQL recurses at most 1,000 times by
// default, so it multiplies two short sequences.
func numbers(count int) string {
	return fmt.Sprintf(`(
		WITH RECURSIVE s (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i + 1 < %[1]d)
		SELECT hi.i * %[1]d + lo.i + 1 AS n FROM s AS hi, s AS lo WHERE hi.i * %[1]d + lo.i < %[2]d
	) AS numbers`, int(math.Ceil(math.Sqrt(float64(count)))), count)
}

// createItems creates a small table (id, name) with the ids 1 to count.
func (j *job) createItems(table string, count int) {
	j.t.Helper()
	j.exec("CREATE TABLE " + table + " (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL)")
	j.exec("INSERT INTO " + table + " SELECT n, CONCAT('item ', n) FROM " + numbers(count))
}

const (
	cascades = "ON DELETE CASCADE ON UPDATE CASCADE"
	setsNull = "ON DELETE SET NULL ON UPDATE SET NULL"
)

// createChild creates a table whose rows 1 to count are spread over the parent's ids 1 to parents.
func (j *job) createChild(table, parent, actions string, count, parents int) {
	j.t.Helper()
	j.exec(fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES %s (id) %s)", table, parent, actions),
		fmt.Sprintf("INSERT INTO %s SELECT n, 1 + n %% %d FROM %s", table, parents, numbers(count)))
}

const bagValues = 200

// createBag creates a table without a key, in which most rows have twins.
func (j *job) createBag(table string) {
	j.t.Helper()
	j.exec("CREATE TABLE "+table+" (a INT, b INT, KEY (a))",
		fmt.Sprintf("INSERT INTO %s SELECT n %% %d, 0 FROM %s", table, bagValues, numbers(5*bagValues)))
}

// createOwned creates a table in the target as a user would, who then hands it to apply.
func (j *job) createOwned(table, definition string) {
	j.t.Helper()
	j.execTarget("CREATE TABLE "+table+" "+definition, "ALTER TABLE "+table+" OWNER TO "+stack.SinkUser)
}
