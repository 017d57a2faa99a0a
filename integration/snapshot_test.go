package integration

import (
	"fmt"
	"strings"
	"testing"
)

// A commit delay holds each transaction in the binlog for a while before readers see it. With sync_binlog=1 only the
// binlog's end has moved by then; with 0, capture has also been sent the rows.
func TestSnapshotSeamWithCommitsNotYetVisible(t *testing.T) {
	for _, s := range sources {
		for _, syncBinlog := range []int{0, 1} {
			t.Run(fmt.Sprintf("%s/sync_binlog=%d", s.name, syncBinlog), func(t *testing.T) {
				testSeam(newJob(t, s), syncBinlog)
			})
		}
	}
}

func testSeam(j *job, syncBinlog int) {
	const rows, chunk = 5000, 200
	j.capture.Snapshot.ChunkRows = chunk
	j.createLedger(rows, "PRIMARY KEY")
	j.exec("CREATE TABLE heap (id INT, version INT, KEY (id))", "INSERT INTO heap SELECT id, 0 FROM ledger")
	j.createFence()
	j.startApply()

	const restore = "SET GLOBAL binlog_group_commit_sync_delay = DEFAULT, GLOBAL sync_binlog = DEFAULT"
	j.t.Cleanup(func() { j.exec(restore) })
	j.exec(fmt.Sprintf("SET GLOBAL binlog_group_commit_sync_delay = 1000000, GLOBAL sync_binlog = %d", syncBinlog))

	// Each round touches every chunk, and no row twice: a later change would repair a stale row.
	stripe := func(offset int) string {
		var ids []string
		for id := 1 + offset; id <= rows; id += chunk {
			ids = append(ids, fmt.Sprint(id))
		}
		return "(" + strings.Join(ids, ", ") + ")"
	}
	quiet := j.binlogStatus()
	writes := j.startLoad(func(round int) []string {
		return []string{
			"UPDATE ledger SET version = version + 1 WHERE id IN " + stripe(2*round),
			"DELETE FROM ledger WHERE id IN " + stripe(2*round+1),
			"UPDATE heap SET version = version + 1 WHERE id IN " + stripe(2*round),
			"DELETE FROM heap WHERE id IN " + stripe(2*round+1),
		}
	})
	j.await("a commit that is logged but not visible", func() error {
		logged := j.binlogStatus().offset != quiet.offset
		return unless(logged && j.sourceInt("SELECT MAX(version) FROM ledger") == 0, "none seen")
	})
	capture := j.startCapture()
	capture.awaitSnapshot("ledger")
	capture.awaitSnapshot("heap")

	writes.stop()
	j.exec(restore)
	j.awaitFence()
	j.awaitEqual()
	j.auditLedger()
	j.stopAll()
}

func TestAddedTableAloneIsSnapshotted(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 300)
	j.createItems("items_later", 200)
	j.capture.Source.Tables = []string{j.name + `\.items`}
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("items")
	j.exec("INSERT INTO items_later VALUES (201, 'not captured')", "INSERT INTO items VALUES (301, 'streamed')")
	j.awaitEqual("items")
	j.wantRows("SELECT to_regclass('st_items_later') IS NULL", "t")
	capture.stop()

	j.exec("DELETE FROM items WHERE id = 1")
	j.capture.Source.Tables = append(j.capture.Source.Tables, j.name+`\.items_later`)
	j.startCapture().awaitSnapshot("items_later")
	j.exec("UPDATE items_later SET name = 'streamed' WHERE id = 1")
	j.awaitEqual()
	j.wantOps("items", map[string]int{"r": 300, "c": 1, "d": 1})
	j.wantOps("items_later", map[string]int{"r": 201, "u": 1})
}
