package integration

import (
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func (j *job) wantColumns(table, want string) {
	j.t.Helper()
	j.wantRows("SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attname) FROM pg_attribute WHERE attrelid = '"+table+"'::regclass AND attnum > 0 AND NOT attisdropped", want)
}

func TestRoutesNameTargets(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	for _, table := range []string{"Upper", "Kept", "Plain", "Moved"} {
		j.exec("CREATE TABLE "+table+" (Id INT PRIMARY KEY)", "INSERT INTO "+table+" VALUES (1)")
	}
	j.execTarget("GRANT CREATE ON DATABASE " + j.name + " TO " + stack.SinkUser)
	routes := `[{match: '.*\.Upper', name_case: UPPER}, {match: '.*\.Kept', name_case: keep, table: '${database_name}.X_${table_name}'}`
	j.apply.More["routes"] = routes + "]"
	j.startCaughtUp()
	j.wantRows(`SELECT "ID", k."Id", p.id FROM "ST_UPPER", `+j.name+`."X_Kept" k, st_plain p`, "1|1|1")

	j.apply.More["routes"] = routes + `, {match: '.*\.Moved', table: elsewhere}]`
	j.applyCommand(0, "check").mustPrint("capture resync " + j.name + ".Moved")
	j.resync(j.name + ".Moved")
	j.change("INSERT INTO Moved VALUES (2)")
	j.wantRows("SELECT count(*) FROM elsewhere", "2")
}

func TestMembersTakeSubsetsOfTheTables(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("parent", 10)
	j.createChild("child", "parent", cascades, 20, 10)
	j.createChild("grandchild", "child", cascades, 20, 20)
	j.startCapture()
	j.apply.More["tables"] = `['.*\.(parent|child)']`
	j.startApply()
	j.awaitEqual("parent", "child")
	j.exec("ALTER TABLE grandchild ADD n INT", "DELETE FROM parent WHERE id = 1")
	j.awaitEqual("parent", "child")
	j.wantRows("SELECT to_regclass('st_grandchild') IS NULL", "t")

	j.apply.More["tables"] = `['.*\.grandchild']`
	j.startApply()
	j.awaitEqual()
	j.exec("DELETE FROM parent WHERE id = 2")
	j.awaitEqual()
}

func TestShardsAreMerged(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("s1", 2)
	j.createItems("s2", 2)
	j.apply.More["routes"] = `[{match: '.*\.s\d', table: public.st_all, merge: true}]`
	j.startCapture().awaitStreaming()
	rows := func(columns string, want ...string) {
		t.Helper()
		j.wantRows("SELECT _source_table, id, "+columns+" FROM st_all WHERE _source_db = '"+j.name+"' ORDER BY 1, 2", want...)
	}
	const own = "_source_db text, _source_table text, "
	j.change("UPDATE s1 SET name = 'a'", "UPDATE s2 SET name = 'b'", "DELETE FROM s2 WHERE id = 1")
	rows("name", "s1|1|a", "s1|2|a", "s2|2|b")

	j.change("ALTER TABLE s1 ADD n INT NOT NULL DEFAULT 7", "ALTER TABLE s1 RENAME COLUMN name TO title", "INSERT INTO s2 VALUES (3, 'c')")
	rows("name, title, n", "s1|1||a|7", "s1|2||a|7", "s2|2|b||", "s2|3|c||")
	j.change("ALTER TABLE s2 ADD n BIGINT NOT NULL DEFAULT 8", "ALTER TABLE s2 RENAME COLUMN name TO title", "ALTER TABLE s1 MODIFY id BIGINT")
	rows("title, n", "s1|1|a|7", "s1|2|a|7", "s2|2|b|8", "s2|3|c|8")
	j.wantColumns("st_all", own+"id bigint, n bigint, title text")

	// A change of type that needs a resync, and a write to the shard that it has not reached.
	j.change("ALTER TABLE s1 MODIFY n DECIMAL(5,1)", "UPDATE s1 SET n = 1.5 WHERE id = 1", "UPDATE s2 SET n = 9 WHERE id = 2")
	rows("n", "s1|1|1.5", "s1|2|7.0", "s2|2|9.0", "s2|3|8.0")
	j.change("UPDATE s2 SET n = 10 WHERE id = 3")
	j.change("ALTER TABLE s1 MODIFY n VARCHAR(9)", "UPDATE s1 SET n = 'x' WHERE id = 1", "UPDATE s2 SET n = 11 WHERE id = 2")
	j.change("UPDATE s2 SET n = 9 WHERE id = 2")
	rows("n", "s1|1|x", "s1|2|7.0", "s2|2|9", "s2|3|10.0")
	j.change("ALTER TABLE s1 DROP n")
	rows("n", "s1|1|", "s1|2|", "s2|2|9", "s2|3|10")
	j.change("ALTER TABLE s2 DROP n", "CREATE TABLE s3 (id INT PRIMARY KEY, extra DATE)", "INSERT INTO s3 VALUES (1, NULL)", "TRUNCATE s1")
	rows("title", "s2|2|b", "s2|3|c", "s3|1|")
	j.wantColumns("st_all", own+"extra date, id bigint, title text")

	j.execTarget("INSERT INTO st_all (_source_db, _source_table, id) SELECT _source_db, _source_table, 99 FROM st_all GROUP BY 1, 2")
	j.resync(j.name + ".s2")
	j.awaitCaughtUp()
	rows("title", "s2|2|b", "s2|3|c", "s3|1|", "s3|99|")

	j.exec("CREATE TABLE s4 (other INT PRIMARY KEY)")
	j.applyCommand(1).mustPrint("another key", j.name+".s4")
}

func TestMergedAndSoftTablesFollowTightAndWideTypes(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE s1 (id INT PRIMARY KEY, f FLOAT)", "INSERT INTO s1 VALUES (1, 0.1)", "CREATE TABLE bag1 (n INT)", "CREATE TABLE bag2 (n BIGINT)",
		"INSERT INTO bag1 VALUES (1), (2)", "CREATE TABLE soft (id INT PRIMARY KEY, n INT)", "INSERT INTO soft VALUES (1, NULL), (2, 2)",
		"CREATE TABLE made (id INT PRIMARY KEY, at DATETIME)")
	j.createOwned("st_made", "(id int PRIMARY KEY, at timestamp(0))")
	j.apply.More["routes"] = `[{match: '.*s1', table: merged, merge: true}, {match: '.*bag.', table: bags, merge: true}, {match: '.*soft', soft_delete: true}]`
	j.startCaughtUp()
	j.change("ALTER TABLE s1 MODIFY f DOUBLE", "DELETE FROM bag1 LIMIT 1", "DELETE FROM soft WHERE id = 1", "ALTER TABLE soft MODIFY n INT NOT NULL",
		"ALTER TABLE made MODIFY at DATETIME(6)", "INSERT INTO made VALUES (1, '2020-01-01 00:00:00.25')")
	j.change("INSERT INTO bag2 VALUES (1e18)", "ALTER TABLE soft DROP PRIMARY KEY, ADD k INT NOT NULL DEFAULT 9, ADD PRIMARY KEY (k)")
	j.wantRows("SELECT f, (SELECT sum(n) FROM bags), k, at FROM merged, st_soft, st_made", "0.10000000149011612|1000000000000000002|9|2020-01-01 00:00:00.25")
}

func TestKeylessShardsAndCascadesStayInTheirShard(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	for _, shard := range []string{"1", "2"} {
		j.exec("CREATE TABLE bag"+shard+" (a INT)", "INSERT INTO bag"+shard+" VALUES (1), (1)")
		j.createItems("parent"+shard, 2)
		j.createChild("child"+shard, "parent"+shard, cascades, 4, 2)
	}
	j.apply.More["routes"] = `[{match: '.*bag.', table: bags, merge: true}, {match: '.*child.', table: children, merge: true}]`
	j.startCaughtUp()
	j.change("DELETE FROM bag1 LIMIT 1", "ALTER TABLE bag2 ADD b INT DEFAULT 2", "UPDATE bag2 SET a = 5 LIMIT 1", "DELETE FROM parent1 WHERE id = 1")
	j.wantRows("SELECT _source_table, a, b FROM bags ORDER BY 1, 2", "bag1|1|", "bag2|1|2", "bag2|5|2")
	j.wantRows("SELECT _source_table, count(*) FROM children GROUP BY 1 ORDER BY 1", "child1|2", "child2|4")
}

func TestSoftDeletesAndNotes(t *testing.T) {
	t.Parallel()
	eachFormat(t, func(j *job) {
		j.createItems("items", 4)
		j.createChild("child", "items", cascades, 2, 4)
		j.apply.More["target.soft_delete"], j.apply.More["target.extra_columns"] = "true", "[op, commit_time]"
		j.startCaughtUp()
		rows := func(want ...string) {
			j.t.Helper()
			j.wantRows("SELECT id, name, _deleted, _op FROM st_items ORDER BY 1", want...)
		}
		j.change("UPDATE items SET name = 'x' WHERE id = 1", "DELETE FROM items WHERE id = 2", "UPDATE items SET id = 5 WHERE id = 4")
		rows("1|x|f|u", "2|item 2|t|d", "3|item 3|f|r", "4|item 4|t|d", "5|item 4|f|c")
		j.wantRows("SELECT id, _deleted, _op FROM st_child ORDER BY 1", "1|t|d", "2|f|r")
		j.wantRows("SELECT bool_and(now() - _commit_time BETWEEN '0' AND '10 min') FROM (SELECT _commit_time FROM st_items UNION SELECT _commit_time FROM st_child) t", "t")

		j.exec("DROP TABLE child", "INSERT INTO items VALUES (2, 'back')")
		j.execUnlogged("DELETE FROM items WHERE id = 3")
		j.awaitCaughtUp()
		j.resync(j.name + ".items")
		j.awaitCaughtUp()
		rows("1|x|f|u", "2|back|f|c", "3|item 3|t|d", "4|item 4|t|d", "5|item 4|f|c")
		j.change("TRUNCATE items", "INSERT INTO items VALUES (1, '7')", "ALTER TABLE items MODIFY name INT NOT NULL")
		j.wantRows("SELECT id, name FROM st_items WHERE NOT _deleted", "1|7")
		j.wantRows("SELECT count(*) FROM st_items", "5")

		j.exec("CREATE TABLE bag (a INT)")
		j.applyCommand(1).mustPrint("has no key", "soft_delete: false")
	})
}

func TestTypeOverrides(t *testing.T) {
	t.Parallel()
	const id = "0b9f3c1e-1111-4222-8333-444455556666"
	j := newJob(t, plain)
	j.exec("CREATE TABLE t (id BINARY(16) PRIMARY KEY, Active TINYINT(1), code VARCHAR(9), at DATETIME, n INT)",
		"INSERT INTO t SELECT IF(n = 1, UUID_TO_BIN('"+id+"'), UNHEX(MD5(n))), 2, 'abc', '2020-01-01 10:00', n FROM "+numbers(500))
	j.apply.More["routes"] = `[{match: '.*', types: {id: uuid, active: BOOLEAN, code: varchar(3), at: timestamptz, later: boolean}}]`
	j.startCaughtUp()
	j.wantRows("SELECT id, active, code, at FROM st_t WHERE n = 1", id+"|t|abc|2020-01-01 10:00:00+00")
	j.change("ALTER TABLE t ADD later TINYINT DEFAULT 1", "ALTER TABLE t RENAME COLUMN Active TO enabled", "UPDATE t SET enabled = 0 WHERE n = 1", "DELETE FROM t WHERE n > 1")
	j.wantRows("SELECT id, enabled, later FROM st_t", id+"|f|t")
	j.resync(j.name + ".t")
	j.awaitCaughtUp()
	j.wantRows("SELECT id, enabled, later FROM st_t", id+"|f|t")

	j.exec("UPDATE t SET code = 'too long'")
	j.applyCommand(1).mustPrint("refuses the row", "too long for type")
	j.apply.More["routes"] = `[{match: '.*', types: {n: 'int; DROP TABLE x'}}]`
	j.applyCommand(2).mustPrint("give just a type")
}

func TestTargetsThatTheUserMade(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.exec("CREATE TABLE t (id INT PRIMARY KEY, day DATE, f FLOAT, doc JSON, mood ENUM('up','down'), n SMALLINT, code CHAR(3))",
		`INSERT INTO t SELECT n, '2020-01-01', 0.5, '[1]', 'up', 3, 'abc' FROM `+numbers(500))
	j.execTarget("CREATE TYPE mood AS ENUM ('up', 'down')", "CREATE DOMAIN code AS varchar(5)")
	j.createOwned("st_t", `(id bigint, day date, f double precision, doc json, mood mood, n text, code code, loaded timestamptz NOT NULL DEFAULT now(), mine text,
		PRIMARY KEY (id, day)) PARTITION BY RANGE (day)`)
	j.createOwned("old", "PARTITION OF st_t FOR VALUES FROM (MINVALUE) TO ('2021-01-01')")
	j.createOwned("recent", "PARTITION OF st_t DEFAULT")
	capture := j.startCapture()
	capture.awaitStreaming()
	j.awaitCaughtUp()
	j.execTarget("UPDATE st_t SET mine = 'kept'")
	j.captureCommand(0, "savepoint", "before")
	j.change("UPDATE t SET day = '2022-02-02', mood = 'down' WHERE id = 1", "DELETE FROM t WHERE id > 2", "INSERT INTO t (id, day) SELECT 1000 + n, '2020-01-01' FROM "+numbers(300))
	j.change("UPDATE t SET day = '2023-01-01' WHERE id > 1000")
	j.wantRows("SELECT id, f, doc, mood, n, code, mine FROM recent WHERE id < 9", "1|0.5|[1]|down|3|abc|kept")

	// The table's key does not notice that a row which comes again is there, in another partition.
	capture.stop()
	j.capture.More["source.stop"] = "latest"
	j.captureCommand(0, "--from-savepoint", "before")
	clear(j.capture.More)
	j.startCapture().awaitStreaming()
	j.change("ALTER TABLE t ADD extra INT DEFAULT 4")
	j.resync(j.name + ".t")
	j.awaitCaughtUp()
	j.wantRows("SELECT count(*), count(DISTINCT id), sum(extra), count(mine) FROM st_t", "302|302|1208|2")
}
