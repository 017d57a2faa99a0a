package integration

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// wantSame compares a query's results, byte for byte. In it, @ stands for the prefix of the target's tables.
func (j *job) wantSame(query string) {
	j.t.Helper()
	j.exec("SET time_zone = '+00:00'")
	want, err := textRows(j.src, strings.ReplaceAll(query, "@", ""))
	must(j.t, err)
	if len(want) == 0 {
		j.t.Fatalf("no rows for %s", query)
	}
	j.wantRows(strings.ReplaceAll(query, "@", "st_"), want...)
}

func TestMySQLTargetKeepsKeysApart(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.capture.Kafka.Partitions = 8
	j.exec("SET sql_mode = 'ALLOW_INVALID_DATES'",
		"CREATE TABLE cased (k VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT)", "INSERT INTO cased SELECT CONCAT('a', n), n FROM "+numbers(50),
		"CREATE TABLE odd (k VARCHAR(1) PRIMARY KEY) COLLATE utf8mb4_bin", "INSERT INTO odd VALUES (x'EFBFBD'), (x'EFB790'), (x'00'), ('\\\\'), ('''')",
		"CREATE TABLE legacy (k CHAR(1) PRIMARY KEY) COLLATE sjis_bin", "INSERT INTO legacy VALUES (x'815F'), (x'8540'), (x'8541'), ('?')",
		"CREATE TABLE labels (e ENUM('', 'a'), f ENUM('a'), s SET('', 'a'), v INT, PRIMARY KEY (e, f, s))",
		"INSERT INTO labels VALUES (0, 0, 0, 1), (1, 0, 0, 2), (1, 1, 0, 3), (1, 1, 1, 4), (0, 0, 3, 5)",
		"CREATE TABLE wide (k VARCHAR(3000), at TIMESTAMP, v INT, PRIMARY KEY (k, at)) CHARSET latin1",
		"INSERT INTO wide SELECT CONCAT(REPEAT('é', 2990), n DIV 2), IF(n % 2, '2020-01-01', 0), n FROM "+numbers(8))
	j.startCaughtUp()
	j.wantSame("SELECT HEX(k) FROM @odd ORDER BY 1")
	j.change("UPDATE cased SET v = v + 1", "UPDATE cased SET k = UPPER(k)", "UPDATE cased SET k = CONCAT(k, ' ') WHERE v % 2",
		"DELETE FROM odd WHERE HEX(k) = '00'", "DELETE FROM legacy WHERE HEX(k) = '8540'", "DELETE FROM labels WHERE v = 2", "UPDATE labels SET v = v + 10",
		"DELETE FROM wide WHERE v < 3", "ALTER TABLE wide RENAME COLUMN k TO name", "UPDATE wide SET v = -v WHERE v > 6")
	must(t, j.checkEqual("cased", "wide"))
	j.wantSame("SELECT HEX(k) FROM @odd ORDER BY 1")
	j.wantSame("SELECT COUNT(*) FROM @legacy")
	j.wantSame("SELECT f + 0, v FROM @labels ORDER BY v")
}

func TestMySQLTargetKeepsValues(t *testing.T) {
	t.Parallel()
	const columns = `f FLOAT, d DOUBLE, n DECIMAL(30,10), u BIGINT UNSIGNED, b BIT(9), one BIT(1), y YEAR, day DATE, tm TIME(3), dt DATETIME(6), ts TIMESTAMP(2) NULL,
		c CHAR(4) CHARSET latin1, txt TEXT CHARSET utf16, e ENUM('a','😀'), s SET('x','y'), fixed BINARY(3), bytes BLOB, doc JSON, g GEOMETRY`
	rows := []string{
		`-0e0, 5e-324, -1.5, 18446744073709551615, 511, 1, 0, '1000-01-01', '-838:59:59', '1969-12-31 23:59:59.000001', '2020-03-08 04:00:00.01',
			'é€', '😀 ', '😀', 'x,y', 'a', x'5C2700E2275C', JSON_ARRAY(1.10, 12345678901234567890.123456789, -0e0, 1e15, 18446744073709551615, '"\\''', TRUE, NULL), POINT(1, 2)`,
		`3.4028234e38, -1.7976931348623157e308, 0, 0, 0, 0, 2155, '9999-12-31', '-00:00:00.5', '0001-01-01', NULL, '', '', 'invalid', '', '', '', CAST(2.50 AS JSON), NULL`,
	}
	j := newMirroredJob(t, gtid)
	j.exec("SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'", "CREATE TABLE bag ("+columns+")", "CREATE TABLE keyed (id INT AUTO_INCREMENT PRIMARY KEY, "+columns+")",
		"CREATE TABLE docs (id INT PRIMARY KEY, doc JSON)")
	for i, row := range rows {
		j.exec("INSERT INTO bag VALUES ("+row+"), ("+row+"), ("+row+")", fmt.Sprintf("INSERT INTO keyed VALUES (%d, %s)", i, row))
	}
	random := rand.New(rand.NewPCG(1, 1))
	var docs []string
	for i := range 2000 {
		docs = append(docs, fmt.Sprintf("(%d, JSON_OBJECT('k', %.*e))", i, i%17, random.NormFloat64()*math.Pow10(random.IntN(50)-25)))
	}
	j.exec("INSERT INTO docs VALUES " + strings.Join(docs, ", "))
	j.startCaughtUp()
	must(t, j.checkEqual())
	j.change("DELETE FROM bag WHERE one LIMIT 2", "UPDATE bag SET u = 1 WHERE NOT one LIMIT 1", "UPDATE keyed SET u = 2",
		`ALTER TABLE keyed ADD v VARCHAR(5) DEFAULT 'é\\''', ADD j JSON NOT NULL, ADD raw VARBINARY(2) DEFAULT x'FF27', ADD bits BIT(3) DEFAULT 5 FIRST`)
	must(t, j.checkEqual())
	j.resync("--all")
	j.awaitCaughtUp()
	must(t, j.checkEqual())

	definitions := "SELECT column_name, column_type, collation_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = '@keyed' ORDER BY ordinal_position"
	j.wantSame(definitions)
	j.change("DELETE FROM bag LIMIT 1")
	j.wantRows("SELECT COUNT(DISTINCT index_name) FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = 'st_bag'", "1")
}

// The server's own settings are unkind, and it takes only small packets.
func TestMySQLTargetWithOtherSettings(t *testing.T) {
	t.Parallel()
	authority, err := stack.NewAuthority()
	must(t, err)
	server, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{Authority: authority, Flags: []string{
		"--max-allowed-packet=128K", "--sql-mode=NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH", "--autocommit=OFF", "--completion-type=RELEASE",
		"--transaction-isolation=SERIALIZABLE", "--default-storage-engine=MyISAM", "--lower-case-table-names=1", "--skip-explicit-defaults-for-timestamp",
	}})
	must(t, stopLater(t, server, err))
	j := newJobInto(t, plain, server)
	j.execTarget("SET autocommit = 1", "ALTER USER "+j.mirror.db+" REQUIRE SSL")
	j.applyCommand(1, "check").mustPrint("target.tls")
	j.apply.More["target.tls.ca_file"] = configFile(t, string(authority.PEM))

	j.execTarget("REVOKE CREATE, ALTER, DROP, UPDATE ON " + j.mirror.db + ".* FROM " + j.mirror.db)
	j.applyCommand(1, "check").mustPrint("may not UPDATE, CREATE, ALTER, DROP", "run GRANT")
	j.execTarget("GRANT CREATE, ALTER, DROP, UPDATE ON " + j.mirror.db + ".* TO " + j.mirror.db)
	j.apply.More["target.name_case"] = "keep"
	j.applyCommand(1, "check").mustPrint("lower_case_table_names")
	j.apply.More["target.name_case"] = "upper"
	j.applyCommand(0, "check")

	j.exec("CREATE TABLE t (id INT PRIMARY KEY, body LONGBLOB, at TIMESTAMP NULL)", "INSERT INTO t SELECT n, REPEAT('\\\\', 1000), NULL FROM "+numbers(1000))
	j.startCapture().awaitStreaming()
	j.change("UPDATE t SET body = REPEAT('x', 130000) WHERE id < 4")
	j.wantSame("SELECT SUM(CRC32(body)), COUNT(at) FROM @t")
	j.exec("UPDATE t SET body = REPEAT('x', 132000) WHERE id = 7")
	j.applyCommand(1).mustPrint("(id)=(7)", "max_allowed_packet is 131072")
	j.execTarget("SET GLOBAL max_allowed_packet = 67108864")
	j.change("UPDATE t SET body = REPEAT('x', 20000000) WHERE id = 8")
	j.reconnectTarget()
	j.wantSame("SELECT SUM(CRC32(body)) FROM @t")
}

// A connector's schemas give no lengths, so a text key is too long for a primary key.
func TestMySQLTargetFollowsAConnector(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.apply.More["input"] = "debezium"
	const first, wider = "id string, n int32", "id string, n int64, note string"
	j.startApply()
	j.putRecords(j.topic("items"), 2,
		j.connectorEvent(0, first, "r", "null", `{"id":"a","n":1}`), j.connectorEvent(1, first, "r", "null", `{"id":"A","n":2}`))
	j.awaitRows("SELECT * FROM st_items ORDER BY id", "A|2", "a|1")
	j.putRecords(j.topic("items"), 2,
		j.connectorEvent(1, wider, "u", `{"id":"A","n":2,"note":""}`, `{"id":"A","n":5000000000,"note":"x"}`), j.connectorEvent(0, first, "d", `{"id":"a","n":1}`, "null"))
	j.awaitRows("SELECT * FROM st_items", "A|5000000000|x")
}

func TestMySQLTargetCascadesThroughEveryKindOfKey(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, gtid)
	const columns, key = "at TIME(2), n DECIMAL(5,2), raw VARBINARY(3), name VARCHAR(9)", "(at, n, raw, name)"
	j.exec("CREATE TABLE top ("+columns+", PRIMARY KEY "+key+")",
		"CREATE TABLE middle ("+columns+", PRIMARY KEY "+key+", FOREIGN KEY "+key+" REFERENCES top "+key+" "+cascades+")",
		"CREATE TABLE bottom ("+columns+", seen TIMESTAMP NULL, FOREIGN KEY "+key+" REFERENCES middle "+key+" "+cascades+")",
		"INSERT INTO top SELECT SEC_TO_TIME(n * -9000.25), n / -4, x'FF27', 'name' FROM "+numbers(300),
		"INSERT INTO middle SELECT at, n, raw, 'NAME' FROM top", "INSERT INTO bottom SELECT at, n, raw, 'Name', IF(n < -9, NULL, NOW()) FROM top, "+
			"(SELECT 1 UNION SELECT 2) twice")
	j.execTarget("CREATE TABLE st_bottom ("+columns+", seen TIMESTAMP NULL)", "INSERT INTO st_bottom VALUES ('-02:30:00.25', -0.25, x'FF27', 'name', NULL)")
	capture := j.startCapture()
	capture.awaitStreaming()
	j.awaitCaughtUp()
	j.change("UPDATE top SET name = 'other', n = 1 WHERE n = -0.25", "DELETE FROM top WHERE n < -10")
	must(t, j.checkEqual("top", "middle"))
	j.wantRows("SELECT name, COUNT(*) FROM st_bottom GROUP BY CAST(name AS BINARY), name ORDER BY 2", "name|1", "other|2", "Name|78")
	capture.mustNotResync("middle", "bottom")
	j.change("TRUNCATE bottom")
	j.wantRows("SELECT name FROM st_bottom", "name")
}
