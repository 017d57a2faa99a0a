package integration

import (
	"fmt"
	"strings"
	"testing"
)

// createWide creates a table of that many columns, the key among them, with two rows.
func (j *job) createWide(table, engine string, columns int) {
	j.t.Helper()
	var definitions strings.Builder
	for i := 2; i <= columns; i++ {
		fmt.Fprintf(&definitions, ", c%d SMALLINT DEFAULT %[1]d", i)
	}
	j.exec(fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY%s) ENGINE = %s", table, &definitions, engine),
		"INSERT INTO "+table+" (id) VALUES (1), (2)")
}

func (j *job) changeWide(table string, columns int) {
	j.t.Helper()
	j.exec("INSERT INTO "+table+" (id) SELECT 2 + n FROM "+numbers(300), "DELETE FROM "+table+" WHERE id = 1",
		fmt.Sprintf("UPDATE %s SET c2 = NULL, c%d = -1 WHERE id = 2", table, columns))
}

func TestWidestTables(t *testing.T) {
	t.Parallel()
	const innoDB, postgreSQL = 1017, 1600
	j := newJob(t, gtid)
	j.createFence()
	j.createWide("innodb", "InnoDB", innoDB)
	j.createWide("myisam", "MyISAM", postgreSQL)
	capture, _ := j.startSynced()
	j.changeWide("innodb", innoDB)
	j.changeWide("myisam", postgreSQL)
	j.settle()

	j.execUnlogged("UPDATE myisam SET c3 = 0 WHERE id = 2", "DELETE FROM myisam WHERE id = 3")
	capture.mustNotResync("innodb", "myisam")
	j.resync(j.name + ".myisam")
	j.settle()
	j.stopAll()
}

func TestTableTooWideForPostgreSQL(t *testing.T) {
	t.Parallel()
	for _, columns := range []int{1601, 4096} { // the second is MySQL's limit
		t.Run(fmt.Sprint(columns), func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.createFence()
			j.createItems("items", 20)
			j.createWide("wide", "MyISAM", columns)
			capture, apply := j.startCapture(), j.startApply()
			apply.awaitExit(1)
			apply.mustPrint("st_wide", "1600 columns")

			capture.awaitSnapshot("wide")
			j.exec("UPDATE wide SET c2 = 0 WHERE id = 1")
			j.awaitMessages("wide", 3)
			j.wantOps("wide", map[string]int{"r": 2, "u": 1})

			// The way out is to leave the table out.
			capture.stop()
			j.capture.Source.Tables = []string{j.name + `\.(items|fence)`}
			j.resync("--all")
			j.startCapture().awaitSnapshot("items") // so that its barriers can overtake the one that fails
			j.startApply()
			j.settle("items")
			j.stopAll()
		})
	}
}
