package integration

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
)

const salt = "a-salt-that-must-not-show"

// setRules takes pairs of a table pattern within the job's database, and the rest of its rule.
func (j *job) setRules(pairs ...string) {
	var rules []string
	for i := 0; i < len(pairs); i += 2 {
		rules = append(rules, fmt.Sprintf(`{match: '%s\.(%s)', salt: %s, %s}`, j.name, pairs[i], salt, pairs[i+1]))
	}
	j.capture.More["rules"] = "[" + strings.Join(rules, ", ") + "]"
}

func hashed(value string) string {
	mac := hmac.New(sha256.New, []byte(salt))
	mac.Write([]byte(value))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// awaitLike waits until a query on the target gives what one on the source does. MySQL so checks the rules' results.
func (j *job) awaitLike(onTarget, onSource string) {
	j.t.Helper()
	var want []string
	for _, row := range j.sourceRows(onSource) {
		want = append(want, strings.Join(row, "|"))
	}
	j.awaitRows(onTarget, want...)
}

func TestRulesShapeSnapshotAndBinlogAlike(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.setRules("early|late", `key: [email], drop: [ssn], mask: {phone: redact, id: hash}, where: 'country != "XX"',
		set: {credit: 'credit ?? 0', gross: 'round(credit * 1.19 + 0.1, 2)', third: 'credit / 3', who: 'upper(name)[:3] + string(year(born) ?? 0)',
			due: 'seen + duration("36h")', paid: 'state == "paid"'},
		cast: {credit: string, seen: string, active: boolean, code: 'decimal(6,1)', ratio: string, raw: string}`)
	j.exec("SET sql_mode = '', time_zone = '+00:00'",
		`CREATE TABLE early (id BIGINT UNSIGNED, email VARCHAR(40), ssn CHAR(11), phone BIGINT, country CHAR(2), credit DECIMAL(30,2), name VARCHAR(20) CHARSET latin1,
			born DATE NOT NULL, seen TIMESTAMP(3) NULL, state ENUM('new', 'paid'), active TINYINT(1), code VARCHAR(9), ratio FLOAT, raw BINARY(2))`,
		"CREATE TABLE late LIKE early",
		`INSERT INTO early VALUES (18446744073709551615, 'a@x', '1', 5, 'DE', 1234567890123456789012.05, 'zoë', '1969-12-31', '2024-03-10 06:30:00.25', 'paid', 1, '007', 0.1, 'a'),
			(2, 'b@x', NULL, NULL, NULL, NULL, 'él', '0000-00-00', NULL, NULL, 0, NULL, NULL, NULL),
			(3, NULL, '3', 7, 'XX', 0, '', '2000-01-01', NULL, 'new', 9, 'no number', 0, '')`)
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("late")
	j.exec("INSERT INTO late SELECT * FROM early")
	for _, table := range []string{"early", "late"} {
		j.awaitRows("SELECT * FROM st_"+table+" ORDER BY email",
			hashed("18446744073709551615")+"|a@x|***|DE|1234567890123456789012.05|zoë|1969-12-31|2024-03-10 06:30:00.250|paid|t|7.0|0.1|6100|"+
				"2024-03-11 18:30:00.25|1469135789246913578924.44|t|411522630041152263004.016667|ZOË1969",
			hashed("2")+"|b@x|||0.00|él||||f||||||f||ÉL0")
	}
	j.wantOps("early", map[string]int{"r": 2})
	j.wantOps("late", map[string]int{"c": 2})
	for i, e := range j.envelopes("late") {
		if diff := cmp.Diff(j.envelopes("early")[i].After, e.After); diff != "" {
			t.Errorf("the images differ (-snapshot +binlog):\n%s", diff)
		}
	}
	j.awaitRows("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'st_late'::regclass AND contype = 'p'", "PRIMARY KEY (email)")
	j.exec("UPDATE late SET email = 'c@x' WHERE id = 2", "DELETE FROM late WHERE email = 'a@x'")
	j.awaitRows("SELECT email FROM st_late", "c@x")
	j.stopAll()
}

func TestRulesTurnFilterCrossingsIntoInsertsAndDeletes(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.setRules("keyed|bag", `where: 'size > 10'`)
	j.createFence()
	j.exec("CREATE TABLE keyed (id INT PRIMARY KEY, size INT)", "CREATE TABLE bag (id INT, size INT)")
	j.startSynced()
	for _, table := range []string{"keyed", "bag"} {
		for _, statement := range []string{
			"INSERT INTO %s VALUES (1, 5), (2, 50)", "UPDATE %s SET size = 6 WHERE id = 1", "UPDATE %s SET size = 11 WHERE id = 1",
			"UPDATE %s SET size = 12 WHERE id = 1", "UPDATE %s SET size = NULL WHERE id = 2", "UPDATE %s SET id = 3, size = 30 WHERE id = 2",
			"UPDATE %s SET id = 4, size = 4 WHERE id = 1", "DELETE FROM %s WHERE id = 4",
		} {
			j.exec(fmt.Sprintf(statement, table))
		}
		j.awaitFence()
		var got []string
		for _, e := range j.envelopes(table) {
			got = append(got, fmt.Sprintf("%s %s>%s", e.Op, e.Before["size"], e.After["size"]))
		}
		if diff := cmp.Diff([]string{"c >50", "c >11", "u 11>12", "d 50>", "c >30", "d 12>"}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", table, diff)
		}
		j.awaitRows("SELECT * FROM st_"+table, "3|30")
	}
	j.stopAll()
}

func TestRulesHoldWhileRowsChangeDuringTheSnapshot(t *testing.T) {
	t.Parallel()
	const rows = 6000
	for name, rule := range map[string]string{"hashed key": "mask: {id: hash}", "named key": "key: [name], drop: [id]"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, gtid)
			j.setRules("items", rule+`, where: 'size % 3 != 0'`)
			j.createItems("items", rows)
			j.exec("ALTER TABLE items ADD size INT", "UPDATE items SET size = id")
			capture := j.startSlowSnapshot("items")
			writes := j.startLoad(func(round int) []string {
				return []string{
					fmt.Sprintf("UPDATE items SET size = size + 1 WHERE id %% 97 = %d", round%97),
					fmt.Sprintf("UPDATE items SET id = -id WHERE id IN (%d, %d)", rows-round, round),
					fmt.Sprintf("UPDATE items SET name = 'new %d' WHERE id = %d", round, rows/2+round),
				}
			})
			writes.awaitCommits(2)
			capture.awaitSnapshot("items")
			writes.stop()
			j.awaitLike("SELECT name, size FROM st_items ORDER BY name COLLATE \"C\"", "SELECT name, size FROM items WHERE size % 3 != 0 ORDER BY CAST(name AS BINARY)")
			j.stopAll()
		})
	}
}

func TestRulesHoldUnderForeignKeyActions(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.setRules("parent|middle", `where: 'id % 2 == 0'`, "orphan", `where: 'parent != nil', set: {twice: 'parent * 2'}`, "texts", `cast: {parent: string}`)
	j.createFence()
	j.createItems("parent", 10)
	j.createChild("middle", "parent", cascades, 30, 10)
	j.createChild("leaf", "middle", cascades, 90, 30)
	j.createChild("orphan", "parent", setsNull, 30, 10)
	j.createChild("texts", "parent", cascades, 30, 10)
	capture, _ := j.startSynced("fence", "leaf")
	for _, table := range j.sourceTables() {
		capture.awaitSnapshot(table)
	}
	j.exec("DELETE FROM parent WHERE id IN (1, 2)", "UPDATE parent SET id = 21 WHERE id = 4", "UPDATE parent SET id = 22 WHERE id = 5")
	j.settle("leaf")
	j.awaitLike("SELECT * FROM st_middle ORDER BY id", "SELECT * FROM middle WHERE id % 2 = 0 ORDER BY id")
	j.awaitLike("SELECT * FROM st_orphan ORDER BY id", "SELECT id, parent, parent * 2 FROM orphan WHERE parent IS NOT NULL ORDER BY id")
	j.awaitLike("SELECT * FROM st_texts ORDER BY id", "SELECT * FROM texts ORDER BY id")
	j.stopAll()
}

func TestRulesThatChangeResyncOnlyTheirTable(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	tables := []string{"changed", "respelled", "freed", "newly", "never"}
	for _, table := range tables {
		j.createItems(table, 4)
	}
	j.createFence()
	j.setRules("changed", `where: 'id < 3'`, "respelled", `where: 'id < 3', mask: {name: hash}`, "freed", `drop: [name], where: 'id == 1'`)
	capture, _ := j.startSynced("fence", "newly", "never")
	for _, table := range tables[:3] {
		capture.awaitSnapshot(table)
	}
	capture.stop()

	j.setRules("respelled|absent", `mask: {NAME: Hash}, where: '(ID<3)'`, "changed", `where: 'id > 1', cast: {id: string}`, "newly", `mask: {name: redact}`)
	capture = j.startCapture()
	j.awaitRows("SELECT id || name FROM st_changed ORDER BY id", "2item 2", "3item 3", "4item 4")
	j.awaitRows("SELECT name, count(*) FROM st_newly GROUP BY name", "***|4")
	j.settle("freed", "never")
	j.stopAll()
	capture.mustNotResync("respelled", "never")
	j.wantOps("respelled", map[string]int{"r": 2})
}

func TestRulesFollowDDLOrStopAtIt(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createFence()
	j.exec("CREATE TABLE items (id INT PRIMARY KEY, note TEXT, size INT, price DECIMAL(6,2))", "INSERT INTO items VALUES (1, 'n', 1, 1.25), (2, 'n', 0, 1)")
	j.setRules("items", `mask: {note: redact}, where: 'size > 0', set: {total: 'price * size'}`)
	capture, _ := j.startSynced("fence")
	j.awaitRows("SELECT * FROM st_items", "1|***|1|1.25|1.25")

	j.exec("ALTER TABLE items ADD colour CHAR(3) DEFAULT 'red' FIRST", "INSERT INTO items VALUES ('tan', 3, 'n', 2, 2)")
	j.awaitRows("SELECT id, colour, total FROM st_items ORDER BY id", "1|red|1.25", "3|tan|4.00")
	capture.mustNotResync("items")
	j.exec("ALTER TABLE items MODIFY price DECIMAL(6,1)")
	j.awaitRows("SELECT id, total FROM st_items ORDER BY id", "1|1.3", "3|4.0")

	capture.mayExit = true
	j.exec("ALTER TABLE items RENAME COLUMN size TO amount", "INSERT INTO items VALUES ('sky', 4, 'n', 3, 1)")
	capture.awaitExit(1)
	capture.mustPrint("rules[0]", j.name+".items", "size")

	j.setRules("items", `mask: {note: redact}, where: 'amount > 0', set: {total: 'price * amount'}`)
	j.startCapture()
	j.awaitRows("SELECT id, amount, total FROM st_items ORDER BY id", "1|1|1.3", "3|2|4.0", "4|3|3.0")
	j.stopAll()
}

func TestRulesThatCannotWorkStopCapture(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.exec("CREATE TABLE items (id INT PRIMARY KEY, code VARCHAR(9))", "INSERT INTO items VALUES (1, '5')")
	j.setRules("items", `where: 'id >'`)
	j.captureCommand(2).mustPrint("rules[0].where", "character")
	for rule, want := range map[string]string{`drop: [cod]`: "code", `where: 'code > 1'`: "text and an integer", `drop: [id]`: "part of the key"} {
		j.setRules("items", rule)
		j.captureCommand(1, "check").mustPrint("rules[0]", want)
	}
	j.captureCommand(1).mustPrint("rules[0]")

	j.setRules("items", `cast: {code: int}`)
	capture := j.startCapture()
	j.startApply()
	j.awaitRows("SELECT code + 1 FROM st_items", "6")
	capture.mayExit = true
	j.exec("INSERT INTO items VALUES (2, 'five')", "INSERT INTO items VALUES (3, '7')")
	capture.awaitExit(1)
	capture.mustPrint("rules[0].cast", "(id)=(2)", "not a number")

	j.setRules("items", `cast: {code: int}, where: 'code matches "^[0-9]+$"'`)
	j.startCapture()
	j.awaitRows("SELECT * FROM st_items ORDER BY id", "1|5", "3|7")
	j.stopAll()
}

func TestTopicTemplates(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 3)
	j.capture.More["kafka.topic"] = "'${name}.all'"
	j.captureCommand(2).mustPrint("kafka.topic", "${table_name}")

	const template = "'cdc-${name}.${table_name}.v1'"
	j.capture.More["kafka.topic"] = template
	capture, _ := j.startSynced()
	capture.stop()
	j.capture.More["kafka.topic"] = "'${name}.${database_name}.${table_name}'" // the table keeps its topic
	capture = j.startCapture()
	j.exec("INSERT INTO items VALUES (4, 'streamed')")
	j.awaitEqual()
	records := 0
	j.eachRecord("cdc-"+j.name+".items.v1", func(*kgo.Record) { records++ })
	if records != 4 {
		t.Errorf("the topic has %d records, want 4", records)
	}
	capture.stop()

	j.capture.More["kafka.topic"] = template
	other := j.name + "_other"
	j.exec("CREATE DATABASE "+other, "CREATE TABLE "+other+".items LIKE items", "INSERT INTO "+other+".items VALUES (9, 'foreign')")
	j.capture.Source.Tables = append(j.capture.Source.Tables, other+`\..*`)
	j.captureCommand(1).mustPrint(j.name+".items", other+".items", "kafka.topic")
	must(t, j.checkEqual())
}

func TestAResyncOfAllTablesFollowsANewTopicTemplate(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 3)
	j.capture.More["kafka.topic"] = "'${name}.former.${table_name}'"
	capture, _ := j.startSynced()
	capture.stop()
	delete(j.capture.More, "kafka.topic")
	j.exec("DELETE FROM items WHERE id = 1")
	j.resync("--all")
	j.startCapture().awaitSnapshot("items")
	j.exec("INSERT INTO items VALUES (4, 'streamed')")
	j.awaitEqual()
	j.wantOps("items", map[string]int{"r": 2, "c": 1})
}

func TestCheckWarnsOfANamedKeyThatMayRepeat(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	for table, index := range map[string]string{"exact": "UNIQUE (A, b)", "part": "UNIQUE (b)", "wider": "UNIQUE (a, b, id)", "plain": "INDEX (a, b)"} {
		j.exec("CREATE TABLE " + table + " (id INT PRIMARY KEY, A INT, b INT, " + index + ")")
	}
	j.exec("CREATE TABLE own (id INT PRIMARY KEY, a INT)")
	j.setRules("exact|part|wider|plain", "key: [a, b]", "own", "mask: {id: hash}")
	output := j.captureCommand(0, "check").output()
	for table, want := range map[string]bool{"exact": false, "part": false, "own": false, "wider": true, "plain": true} {
		if got := strings.Contains(output, "key of "+j.name+"."+table); got != want {
			t.Errorf("a warning about %s: got %t, want %t in\n%s", table, got, want, output)
		}
	}
}
