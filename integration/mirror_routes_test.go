package integration

import (
	"testing"
)

func TestMySQLTargetMergesShards(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.exec("CREATE TABLE s1 (k VARCHAR(9) PRIMARY KEY, n TINYINT)", "CREATE TABLE s2 (k VARCHAR(9) PRIMARY KEY, n INT)",
		"INSERT INTO s1 VALUES ('a', 1), ('b', 2)", "INSERT INTO s2 VALUES ('a', 1000)")
	j.apply.More["routes"] = "[{match: '.*', table: merged, merge: true}]"
	j.startCaughtUp()
	rows := func(columns string, want ...string) {
		t.Helper()
		j.wantRows("SELECT _source_table, LEFT(k, 1), "+columns+" FROM merged ORDER BY 1, 2", want...)
	}
	j.change("ALTER TABLE s1 ADD note VARCHAR(5) DEFAULT 'x'", "UPDATE s2 SET n = n + 1", "ALTER TABLE s2 ADD note TEXT", "ALTER TABLE s1 RENAME COLUMN n TO m")
	rows("n, m, note", "s1|a||1|x", "s1|b||2|x", "s2|a|1001||")

	// With the shard's names, this key is too long for a primary key.
	j.change("ALTER TABLE s2 RENAME COLUMN n TO m", "ALTER TABLE s2 MODIFY k VARCHAR(768)", "INSERT INTO s2 (k, m) VALUES (REPEAT('z', 768), 5)",
		"UPDATE s1 SET m = 3 WHERE k = 'a'", "DELETE FROM s1 WHERE k = 'b'")
	rows("m", "s1|a|3", "s2|a|1001", "s2|z|5")
	j.wantRows("SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'merged' AND column_name IN ('m', 'n')", "m")
	j.change("ALTER TABLE s1 MODIFY m VARCHAR(3)", "UPDATE s1 SET m = 'x'", "UPDATE s2 SET m = 6 WHERE m = 5")
	rows("m", "s1|a|x", "s2|a|1001", "s2|z|6")
	j.change("TRUNCATE s2")
	rows("m", "s1|a|x")
}

func TestMySQLTargetSoftDeletesNotesAndOverrides(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, gtid)
	j.createItems("items", 4)
	j.createChild("child", "items", cascades, 2, 4)
	j.exec("CREATE TABLE bag (n DECIMAL(6,3), id INT, at DATETIME(3))", "INSERT INTO bag SELECT 1.256, 7, '2020-01-01 00:00:00.7' FROM "+numbers(3))
	j.apply.More["routes"] = `[{match: '.*bag', types: {n: 'numeric(5,2)', id: varchar(9), at: timestamp}},
		{match: '.*', soft_delete: true, extra_columns: [op, commit_time]}]`
	j.startCaughtUp()
	const items = "SELECT id, name, _deleted, _op FROM st_items ORDER BY 1"
	j.change("UPDATE items SET name = 'x' WHERE id = 1", "DELETE FROM items WHERE id = 2", "UPDATE items SET id = 5 WHERE id = 4", "DELETE FROM bag LIMIT 2")
	j.wantRows(items, "1|x|0|u", "2|item 2|1|d", "3|item 3|0|r", "4|item 4|1|d", "5|item 4|0|c")
	j.wantRows("SELECT id, _deleted, _op, _commit_time > NOW() - INTERVAL 10 MINUTE FROM st_child ORDER BY 1", "1|1|d|1", "2|0|r|1")
	j.wantRows("SELECT * FROM st_bag", "1.26|7|2020-01-01 00:00:01")

	j.change("DROP TABLE child", "INSERT INTO items VALUES (2, 'back')")
	j.execUnlogged("DELETE FROM items WHERE id = 3", "UPDATE items SET name = 'X' WHERE id = 1")
	j.resync(j.name + ".items")
	j.awaitCaughtUp()
	j.wantRows(items, "1|X|0|r", "2|back|0|c", "3|item 3|1|d", "4|item 4|1|d", "5|item 4|0|c")

	j.apply.More["target.on_ddl"] = "keep_data"
	j.change("ALTER TABLE items DROP name", "INSERT INTO items VALUES (6)", "ALTER TABLE items ADD name INT DEFAULT 9")
	j.wantRows("SELECT id, name FROM st_items WHERE id > 4", "5|9", "6|9")
	j.wantRows("SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'st_items' AND column_name LIKE 'name%'", "2")
}

func TestMySQLTargetSaveModes(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	want := map[string]string{"appended": "1,2,100,101", "recreated": "1,2", "emptied": "1,2", "custom": "1,2,100"}
	for table := range want {
		j.createItems(table, 2)
		j.execTarget("CREATE TABLE st_"+table+" (id bigint PRIMARY KEY, name text, theirs int)", "INSERT INTO st_"+table+" (id) VALUES (100), (101)")
	}
	j.apply.More["routes"] = `[{match: '.*recreated', schema_save_mode: recreate_schema}, {match: '.*emptied', data_save_mode: drop_data},
		{match: '.*custom', data_save_mode: custom_processing, custom_sql: 'ALTER TABLE st_custom ADD more int; DELETE FROM ${target_table} WHERE id = 101; '},
		{match: '.*required', schema_save_mode: error_when_schema_not_exist, data_save_mode: error_when_data_exists}]`
	j.startCaughtUp()
	j.resync("--all")
	j.awaitCaughtUp()
	for table, ids := range want {
		j.wantRows("SELECT GROUP_CONCAT(id ORDER BY id) FROM st_"+table, ids)
	}
	j.createItems("required", 1)
	j.applyCommand(1).mustPrint("no such table")
	j.execTarget("CREATE TABLE st_required LIKE st_emptied", "INSERT INTO st_required (id) VALUES (5)")
	j.applyCommand(1).mustPrint("error_when_data_exists")
}

func TestMySQLTargetThatTheUserMade(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, gtid)
	j.exec("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, n INT, at DATETIME(3), f FLOAT, code VARCHAR(9), e ENUM('a', 'b'))",
		"INSERT INTO t VALUES ('a', 1, '2020-01-01 00:00:00.125', 0.1, 'x', 'a')")
	j.execTarget("CREATE TABLE st_t (k varchar(9), n float, at datetime, f text, code varchar(3), theirs int NOT NULL) ENGINE = MyISAM")
	j.startCapture().awaitStreaming()
	j.applyCommand(1).mustPrint("the engine MyISAM", "further column theirs", "the collation", "the type float for n", "the type datetime for at", "no column e", "no unique index")

	j.execTarget("DROP TABLE st_t", `CREATE TABLE st_t (own int AUTO_INCREMENT PRIMARY KEY, K varchar(20) COLLATE utf8mb4_0900_bin UNIQUE,
		n decimal(12,2) UNIQUE, at timestamp(6), f text, code varchar(3), e enum('a'))`)
	j.change("UPDATE t SET n = 2")
	const row = "a|2.00|2020-01-01 00:00:00.125000|0.1|x|a"
	j.exec("SET sql_mode = ''")
	for _, c := range []struct{ values, cause string }{
		{"2, 'x', 'a'", "unique index"}, {"3, 'x    ', 'a'", "truncated for column 'code'"}, {"3, 'long', 0", "column 'code'"}, {"3, 'x', 'b'", "column 'e'"},
	} {
		j.exec("REPLACE INTO t (k, n, code, e) VALUES ('b', " + c.values + ")")
		j.awaitStatus(j.captureStatus, "current", current)
		j.applyCommand(1).mustPrint("refuses the row", "(k)=", c.cause)
		j.wantRows("SELECT k, n, at, f, code, e FROM st_t", row)
	}
}

func TestMySQLTargetSparesWhatTheUserChose(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.exec("CREATE TABLE parent (k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY) CHARSET utf8mb4", "INSERT INTO parent VALUES ('a'), ('A')",
		"CREATE TABLE child (id INT PRIMARY KEY, k VARCHAR(9) COLLATE utf8mb4_bin, price DECIMAL(10,2), note VARCHAR(5) NOT NULL,"+
			" FOREIGN KEY (k) REFERENCES parent (k) ON DELETE CASCADE) CHARSET utf8mb4", "INSERT INTO child VALUES (1, 'a', 1, ''), (2, 'A', 2, 'x')")
	j.execTarget("CREATE TABLE st_child (id int PRIMARY KEY, k varchar(9) COLLATE utf8mb4_0900_ai_ci, price decimal(12,6), note varchar(50))",
		"INSERT INTO st_child VALUES (9, NULL, 0.123456, NULL), (10, NULL, NULL, 'longer than nine')")
	j.startCaughtUp()
	j.change("DELETE FROM parent WHERE k = 'a'", "ALTER TABLE child MODIFY price DECIMAL(12,2), MODIFY note VARCHAR(9) NOT NULL",
		"UPDATE child SET price = 1234567890")
	j.wantRows("SELECT * FROM st_child ORDER BY id", "2|A|1234567890.000000|x", "9||0.123456|", "10|||longer than nine")
}

func TestMySQLTargetMergesPaddedKeysAndNamesInAnyCase(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.exec("CREATE TABLE s1 (k BINARY(1) PRIMARY KEY, Total INT)", "CREATE TABLE s2 (k BINARY(2) PRIMARY KEY, Total INT)",
		"INSERT INTO s1 VALUES ('a', 1), ('b', 2)", "INSERT INTO s2 VALUES ('ab', 3)")
	j.apply.More["routes"] = "[{match: '.*', table: merged, merge: true, name_case: keep}]"
	j.startCaughtUp()
	j.change("DELETE FROM s1 WHERE k = 'b'", "ALTER TABLE s1 RENAME COLUMN Total TO total")
	j.wantRows("SELECT HEX(k), total FROM merged ORDER BY 2", "61|1", "6162|3")
}

// Each row leaves a note for its rounding, and the server shows only 1,024 of a statement's.
func TestMySQLTargetRoundsButNeverCuts(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.exec("CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(6,3), code VARCHAR(9), chosen VARCHAR(9))",
		"INSERT INTO t SELECT n, 1.256, IF(n = 2000, 'x    ', 'x'), 'y' FROM "+numbers(2000))
	j.execTarget("CREATE TABLE st_t (id int PRIMARY KEY, n decimal(5,2), code varchar(3), chosen varchar(3))")
	j.apply.More["routes"] = `[{match: '.*', types: {n: 'numeric(5,2)', chosen: varchar(3)}}]`
	j.startCapture().awaitSnapshot("t")
	j.applyCommand(1, "--until-caught-up").mustPrint("(id)=(2000)", "truncated for column 'code'")

	j.execTarget("ALTER TABLE st_t MODIFY code varchar(9)")
	j.awaitCaughtUp()
	j.wantRows("SELECT COUNT(*), MAX(n), MAX(LENGTH(code)) FROM st_t", "2000|1.26|5")
	j.exec("UPDATE t SET chosen = 'y    ' WHERE id = 1")
	j.applyCommand(1, "--until-caught-up").mustPrint("(id)=(1)", "truncated for column 'chosen'")
}
