//go:build mariadb

package integration

import (
	"fmt"
	"strings"
	"testing"
)

func (j *job) globalStatus(name string) int64 {
	j.t.Helper()
	return j.sourceInt("SELECT CAST(variable_value AS SIGNED) FROM information_schema.global_status WHERE variable_name = '" + name + "'")
}

func TestMariaDBRefusesWhatItCannotMirror(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	for want, statements := range map[string][]string{
		"system-versioned": {"CREATE TABLE odd (id INT PRIMARY KEY) WITH SYSTEM VERSIONING"},
		"YEAR(2)":          {"CREATE TABLE odd (id INT PRIMARY KEY, y YEAR(2))"},
		"no index on (id)": {
			"CREATE TABLE parent (id INT, KEY k (id))", "CREATE TABLE odd (id INT PRIMARY KEY REFERENCES parent (id) ON DELETE CASCADE)",
			"SET foreign_key_checks = 0", "DROP INDEX k ON parent",
		},
		"changes without a write": {"CREATE TABLE odd (id INT PRIMARY KEY, age INT AS (id + UNIX_TIMESTAMP()))"},
		"`odd` FORCE": {
			"SET GLOBAL mysql56_temporal_format = OFF", "CREATE TABLE odd (id INT PRIMARY KEY, at DATETIME(3))", "SET GLOBAL mysql56_temporal_format = ON",
		},
	} {
		t.Run(want, func(t *testing.T) {
			j := newJob(t, j.source)
			j.exec(statements...)
			capture := j.startCapture()
			capture.awaitExit(1)
			capture.mustPrint(j.name+".odd", want)
		})
	}
	t.Run("versioning that is added later", func(t *testing.T) {
		j := newJob(t, j.source)
		j.createItems("items", 1)
		capture := j.startCapture()
		capture.awaitSnapshot("items")
		j.exec("ALTER TABLE items ADD SYSTEM VERSIONING")
		capture.awaitExit(1)
		capture.mustPrint("system-versioned")
	})
	t.Run("GTIDs of MySQL", func(t *testing.T) {
		j := newJob(t, j.source)
		j.capture.Source.Startup = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5"
		capture := j.startCapture()
		capture.awaitExit(2)
		capture.mustPrint("@@gtid_binlog_pos")
	})
	t.Run("stock settings", func(t *testing.T) {
		j := newJob(t, j.source)
		j.exec("SET GLOBAL binlog_format = 'MIXED'")
		capture := j.startCapture()
		capture.awaitExit(1)
		capture.mustPrint("SET GLOBAL binlog_format = 'ROW'")
	})
}

func TestMariaDBAddressesArriveAsItPrintsThem(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.capture.Snapshot.ChunkRows = 50
	// The bits of seq say which groups of the INET6 are zero. UUIDs of different versions sort in different ways.
	const rows = ` SELECT INSERT(INSERT(MD5(seq), 13, 1, 1 + seq % 7), 17, 1, '9'), CONCAT(seq % 3 * 99, '.0.32.0'),
		CONCAT_WS(':', seq >> 7 & 1, HEX((seq >> 6 & 1) * 171), seq >> 5 & 1, seq >> 4 & 1, seq >> 3 & 1,
			HEX((seq >> 2 & 1) * 65535), seq >> 1 & 1, HEX((seq & 1) * 256)), seq FROM `
	tables := map[string]string{"by_uuid": "u", "by_inet": "four, six, n"}
	for table, key := range tables {
		j.exec("CREATE TABLE "+table+" (u UUID, four INET4, six INET6, n INT, PRIMARY KEY ("+key+"))", "INSERT INTO "+table+rows+"seq_0_to_255")
	}
	capture := j.startCapture()
	j.startApply()
	for table := range tables {
		capture.awaitSnapshot(table)
		j.exec("INSERT INTO "+table+rows+"seq_256_to_511", "DELETE FROM "+table+" WHERE n < 9",
			"UPDATE "+table+" SET u = REPEAT('0', 32), four = '0.0.0.0' WHERE n = 9")
		var want []string
		for _, row := range j.sourceRows("SELECT u, four, six FROM " + table + " ORDER BY n") {
			want = append(want, strings.Join(row, "|"))
		}
		j.awaitRows("SELECT u, four, six FROM st_"+table+" ORDER BY n", want...)
		j.wantOps(table, map[string]int{"r": 256, "c": 257, "d": 10})
	}
}

// A commit that waits for a semi-synchronous replica is logged and not visible. If it also fills
// the binlog's file, Binlog_snapshot_position moves past it.
func TestMariaDBSnapshotWaitsForLoggedCommits(t *testing.T) {
	t.Parallel()
	for name, fileSize := range map[string]int{"in a file": 1 << 30, "at the end of a file": 4096} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newOwnJob(t, "--rpl-semi-sync-master-wait-point=AFTER_SYNC", "--rpl-semi-sync-master-timeout=600000")
			j.createItems("items", 500)
			j.exec("FLUSH BINARY LOGS", fmt.Sprint("SET GLOBAL rpl_semi_sync_master_enabled = ON, GLOBAL max_binlog_size = ", fileSize))
			writer, committed := j.connect(j.name), make(chan error, 1)
			go func() { committed <- execAll(writer, "UPDATE items SET name = 'late'") }()
			j.await("the commit to wait", func() error { return unless(j.globalStatus("Rpl_semi_sync_master_wait_sessions") > 0, "it does not") })

			capture := j.startCapture()
			j.startApply()
			j.await("capture to read, or to keep asking", func() error {
				return unless(capture.finishedSnapshot("items") || j.globalStatus("Com_show_status") > 50, "neither")
			})
			j.exec("SET GLOBAL rpl_semi_sync_master_enabled = OFF")
			must(t, <-committed)
			j.awaitRows("SELECT count(*) FROM st_items WHERE name = 'late'", "500")
		})
	}
}

func TestMariaDBKeepsPreparedTransactionsAcrossRestarts(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.createItems("items", 1)
	j.createFence()
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("items")
	for id, xid := range map[int]string{2: "'kept'", 3: "'undone'"} {
		must(t, execAll(j.connect(j.name), "XA START "+xid, fmt.Sprintf("INSERT INTO items VALUES (%d, '')", id), "XA END "+xid, "XA PREPARE "+xid))
	}
	j.createItems("later", 300) // a snapshot goes on beside them
	j.resync(j.name + ".later")
	j.awaitFence()
	j.awaitEqual()

	capture.kill()
	must(t, j.source.Restart(t.Context()))
	j.moveTo(j.source)
	j.exec("XA ROLLBACK 'undone'", "XA COMMIT 'kept'")
	capture = j.startCapture()
	j.awaitFence()
	j.awaitEqual()
	j.wantOps("items", map[string]int{"r": 1, "c": 1})
	capture.mustNotResync("items")
}

// The server skips each domain to its own GTID, so for a while the stream's offset lies before transactions that are done.
func TestMariaDBResumesBetweenDomains(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.exec("CREATE TABLE items (id INT PRIMARY KEY)")
	first := j.gtidSet()
	j.exec("INSERT INTO items VALUES (1)", "FLUSH BINARY LOGS")
	j.inAnotherDomain("INSERT INTO items VALUES (2)")
	j.exec("FLUSH BINARY LOGS", "INSERT INTO items VALUES (3)")
	_, second, _ := strings.Cut(j.gtidSet(), ",")
	j.capture.Source.Startup = first + "," + second
	capture := j.startCapture()
	j.startApply()
	j.awaitRows("SELECT string_agg(id::text, ',' ORDER BY id) FROM st_items", "1,3")

	capture.stop()
	j.inAnotherDomain("INSERT INTO items VALUES (4)")
	j.startCapture()
	j.awaitRows("SELECT string_agg(id::text, ',' ORDER BY id) FROM st_items", "1,3,4")
	j.wantOps("items", map[string]int{"c": 3})
}

func TestMariaDBPurgedBinlogIsAGap(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.createItems("items", 1)
	capture := j.startCapture()
	capture.awaitSnapshot("items")
	capture.stop()
	j.exec("INSERT INTO items VALUES (2, 'purged')")
	j.purgeBinlog()
	j.startCapture().awaitGap()
}

func TestMariaDBForeignKeyThatLosesItsIndex(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createFence()
	j.exec("CREATE TABLE parent (id INT PRIMARY KEY, v INT)", "CREATE TABLE child (id INT PRIMARY KEY REFERENCES parent (id) ON DELETE CASCADE)",
		"INSERT INTO parent VALUES (1, 1), (2, 2)", "INSERT INTO child VALUES (1), (2)")
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("child")
	j.exec("SET STATEMENT foreign_key_checks = 0 FOR ALTER TABLE parent DROP PRIMARY KEY, ADD PRIMARY KEY (v)", "DELETE FROM parent WHERE id = 1")
	capture.awaitExit(1)
	capture.mustPrint("no index on (id)")

	j.exec("ALTER TABLE parent ADD INDEX (id)")
	j.startCapture()
	j.awaitFence()
	j.awaitEqual()
	j.wantRows("SELECT count(*) FROM st_child", "2")
}

func TestMariaDBCheckTakesAHashOfLongValuesForNoKey(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE hashed (a TEXT NOT NULL, UNIQUE (a))")
	wantFinding(t, decodeOutput[[]finding](j.captureCommand(0, "check", "--json")), "warning", "no key in "+j.name+".hashed")
}
