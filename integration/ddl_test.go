package integration

import (
	"strings"
	"testing"
)

// commonDDL changes a table of createItems, and writes a row in each of its shapes.
var commonDDL = []string{
	"ALTER TABLE items ADD COLUMN size SMALLINT NOT NULL DEFAULT 7 AFTER id",
	"INSERT INTO items VALUES (-1, 1, 'added')",
	"ALTER TABLE items MODIFY size BIGINT NOT NULL, MODIFY name VARCHAR(300) NOT NULL",
	"INSERT INTO items VALUES (-2, 1 << 40, REPEAT('wide', 70))",
	"ALTER TABLE items RENAME COLUMN name TO title, ADD COLUMN name CHAR(3) DEFAULT 'new' FIRST",
	"INSERT INTO items VALUES ('own', -3, 3, 'renamed')",
	"CREATE INDEX by_title ON items (title)",
	"INSERT INTO items VALUES (NULL, -4, 4, 'indexed')",
	"ALTER TABLE items DROP COLUMN size",
	"INSERT INTO items VALUES ('end', -5, 'dropped')",
}

func TestCommonDDLCausesNoResync(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.capture.Kafka.Partitions = 4
		j.createItems("items", 100)
		capture, _ := j.startSynced()
		for _, statement := range commonDDL {
			j.exec(statement)
			j.settle()
		}
		j.stopAll()
		capture.mustNotResync("items")
		j.wantOps("items", map[string]int{"r": 100, "c": 5})
	})
}

func TestCommonDDLWhileCaptureIsDown(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.createItems("items", 100)
		capture, _ := j.startSynced()
		capture.kill()
		j.exec(commonDDL...)
		capture = j.startCapture()
		j.settle()
		j.stopAll()
		capture.mustNotResync("items")
		j.wantOps("items", map[string]int{"r": 100, "c": 5})
	})
}

// startSlowSnapshot returns once the table's snapshot is under way. With some 20,000 rows it lasts for a while.
func (j *job) startSlowSnapshot(table string) *service {
	j.t.Helper()
	j.capture.Snapshot.ChunkRows = 40
	j.startApply()
	capture := j.startCapture()
	j.awaitOffsets(table, 200)
	return capture
}

func TestDDLDuringASnapshot(t *testing.T) {
	t.Parallel()
	for name, statements := range map[string][]string{
		"in place": commonDDL,
		"lossy":    {"SET sql_mode = ''", "ALTER TABLE items MODIFY name CHAR(7)"},
		"new key":  {"ALTER TABLE items DROP PRIMARY KEY, ADD PRIMARY KEY (name)"},
		"truncate": {"TRUNCATE items", "INSERT INTO items VALUES (1, 'alone')"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.createFence()
			j.createItems("items", 20_000)
			j.startSlowSnapshot("items").mustStillSnapshot("items")
			j.exec(statements...)
			j.settle()
			j.stopAll()
		})
	}
}

func TestDropDatabaseLeavesTheTargetUntilTheTableReturns(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 10)
	j.startSynced()
	j.exec("DROP DATABASE "+j.name, "CREATE DATABASE "+j.name, "USE "+j.name)
	j.createFence()
	j.awaitFence()
	j.wantRows("SELECT count(*) FROM st_items", "10")

	j.exec("CREATE TABLE items (code CHAR(2) PRIMARY KEY, id DATE)", "INSERT INTO items VALUES ('a', '2020-02-29')")
	j.settle()
	j.stopAll()
}

func TestRenameIntoAndOutOfTheCapturedSet(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.capture.Source.Tables = []string{j.name + `\.(fence|in_.*)`}
	j.createFence()
	j.createItems("in_a", 10)
	j.createItems("out_b", 20)
	j.startSynced("fence", "in_a")

	j.exec("RENAME TABLE in_a TO out_a, out_b TO in_b", "DELETE FROM out_a WHERE id > 3", "DELETE FROM in_b WHERE id = 1")
	j.settle("in_b")
	j.wantRows("SELECT count(*), to_regclass('st_out_a') IS NULL FROM st_in_a", "10|t")

	j.exec("ALTER TABLE out_a RENAME TO in_a", "RENAME TABLE in_b TO in_c", "DELETE FROM in_c WHERE id = 2")
	j.settle("in_a", "in_c")
	j.wantRows("SELECT count(*) FROM st_in_b", "19")
	j.stopAll()
}

// unparsable has a table option that MySQL takes and capture does not know.
const unparsable = " INSERT_METHOD = NO, ADD COLUMN size INT DEFAULT 3"

func TestUnparsableDDLResyncsOnlyItsTable(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createFence()
	j.createItems("items", 10)
	j.createItems("other", 10)
	capture, _ := j.startSynced()
	j.exec("ALTER TABLE items"+unparsable, "DELETE FROM other WHERE id = 1")
	j.settle()
	j.stopAll()
	capture.mustNotResync("other", "fence")
	j.wantOps("items", map[string]int{"r": 20})
	j.wantOps("other", map[string]int{"r": 10, "d": 1})
}

func TestStatementsOnOtherObjectsAreIgnored(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.capture.Source.Tables = []string{j.name + `\.(fence|items)`}
	j.createFence()
	j.createItems("items", 10)
	capture, _ := j.startSynced()
	elsewhere := j.name + "_elsewhere"
	j.exec("CREATE TABLE other LIKE items", "INSERT INTO other SELECT * FROM items", "ALTER TABLE other"+unparsable,
		"TRUNCATE other", "DROP TABLE other",
		"CREATE DATABASE "+elsewhere, "CREATE TABLE "+elsewhere+".items (n INT)", "TRUNCATE "+elsewhere+".items",
		"DROP DATABASE "+elsewhere,
		"CREATE TEMPORARY TABLE items (n INT)", "TRUNCATE items", "DROP TABLE items",
		"CREATE VIEW names AS SELECT name FROM items", "DROP VIEW names",
		"CREATE PROCEDURE wipe() BEGIN TRUNCATE items; DROP TABLE items; END",
		"CREATE TRIGGER shout BEFORE INSERT ON items FOR EACH ROW SET NEW.name = UPPER(NEW.name)",
		"ANALYZE TABLE items", "OPTIMIZE TABLE items", "FLUSH TABLES items", "INSERT INTO items VALUES (11, 'last')")
	j.settle()
	j.stopAll()
	capture.mustNotResync("items", "fence")
	j.wantOps("items", map[string]int{"r": 10, "c": 1})
}

func TestKeepDataHoldsBackDestructiveDDL(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.apply.Target.OnDDL = "keep_data"
	j.exec("CREATE TABLE items (id INT PRIMARY KEY, a INT, b INT, gone INT NOT NULL)", "INSERT INTO items VALUES (1, 10, 100, 5)")
	j.startSynced()
	const query = "SELECT id, a, b, gone FROM st_items ORDER BY id"

	j.exec("ALTER TABLE items DROP COLUMN gone", "INSERT INTO items VALUES (2, 20, 200)")
	j.awaitRows(query, "1|10|100|5", "2|20|200|")
	j.exec("TRUNCATE items", "INSERT INTO items VALUES (3, 30, 300)")
	j.awaitRows(query, "1|10|100|5", "2|20|200|", "3|30|300|")
	j.exec("DROP TABLE items", "CREATE TABLE items (b INT, a INT, id INT PRIMARY KEY)", "INSERT INTO items VALUES (400, 40, 4)")
	j.awaitRows(query, "1|10|100|5", "2|20|200|", "3|30|300|", "4|40|400|")

	j.exec("ALTER TABLE items ADD COLUMN gone CHAR(3) DEFAULT 'new'")
	j.awaitRows("SELECT gone FROM st_items WHERE id = 4", "new")
	j.wantRows(`SELECT value FROM st_items, jsonb_each_text(to_jsonb(st_items)) WHERE id = 1 AND key LIKE 'gone_before_%'`, "5")

	j.resync(j.name + ".items")
	j.awaitRows(query, "4|40|400|new")
	j.stopAll()
}

func TestOnDDLStopWaitsForAnotherSetting(t *testing.T) {
	t.Parallel()
	for _, statement := range []string{"ALTER TABLE items DROP COLUMN name", "TRUNCATE items"} {
		t.Run(strings.Fields(statement)[0], func(t *testing.T) {
			t.Parallel()
			j := newJob(t, gtid)
			j.apply.Target.OnDDL = "stop"
			j.createItems("items", 10)
			_, apply := j.startSynced()
			j.exec("CREATE INDEX by_name ON items (name)", "DELETE FROM items WHERE id = 1")
			j.awaitEqual()

			j.exec(statement, "INSERT IGNORE INTO items (id) VALUES (11)")
			apply.awaitExit(1)
			apply.mustPrint(j.name+".items", "target.on_ddl")
			j.wantRows("SELECT count(name), max(id) FROM st_items", "9|10")

			j.apply.Target.OnDDL = "follow"
			j.startApply()
			j.awaitEqual()
			j.stopAll()
		})
	}
}

func TestOnDDLStopSeesChangesThatKeepTheNames(t *testing.T) {
	t.Parallel()
	for name, clauses := range map[string]string{
		"added again": "DROP a, ADD a VARCHAR(9)",
		"swapped":     "RENAME COLUMN a TO b, RENAME COLUMN b TO a",
		"longer":      "MODIFY a VARCHAR(20)",
		"reordered":   "MODIFY b VARCHAR(9) FIRST",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachTarget(t, func(j *job) {
				j.apply.Target.OnDDL = "stop"
				j.exec("CREATE TABLE items (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9))", "INSERT INTO items VALUES (1, 'x', 'y')")
				j.startCaughtUp()
				j.exec("ALTER TABLE items " + clauses)
				if name == "reordered" || name == "longer" && j.mirror == nil { // the target needs no change
					j.awaitCaughtUp()
				} else {
					j.applyCommand(1, "--until-caught-up").mustPrint("target.on_ddl")
				}
				j.wantRows("SELECT a, b FROM st_items", "x|y")
			})
		})
	}
}

func TestViewThatBlocksAChangeIsNamed(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"drop":   "ALTER TABLE items DROP COLUMN name",
		"widen":  "ALTER TABLE items MODIFY id BIGINT",
		"resync": "ALTER TABLE items MODIFY name BLOB",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, gtid)
			j.createItems("items", 10)
			_, apply := j.startSynced()
			j.execTarget("CREATE VIEW monthly_report AS SELECT id, name FROM st_items")
			j.exec(statement, "DELETE FROM items WHERE id = 1")
			apply.awaitExit(1)
			apply.mustPrint("monthly_report")

			j.execTarget("DROP VIEW monthly_report")
			j.startApply()
			j.awaitEqual()
			j.stopAll()
		})
	}
}
