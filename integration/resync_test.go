package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// watchTarget repeats a query that must be true, and that may wait for no lock, until the returned function is called.
func (j *job) watchTarget(query string) (stop func()) {
	j.t.Helper()
	conn := j.connectTarget(j.name)
	_, err := conn.Exec(j.t.Context(), "SET lock_timeout = '1ms'")
	must(j.t, err)

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		pace := time.NewTicker(20 * time.Millisecond)
		defer pace.Stop()
		for ; ctx.Err() == nil; <-pace.C {
			var ok bool
			if err := conn.QueryRow(context.WithoutCancel(ctx), query).Scan(&ok); err != nil || !ok {
				j.t.Errorf("a reader of %q got %t, %v", query, ok, err)
				return
			}
		}
	}()
	stop = func() { cancel(); <-done }
	j.t.Cleanup(stop)
	return stop
}

func TestResyncOfARunningJobSurvivesKills(t *testing.T) {
	t.Parallel()
	const rows = 150_000
	j := newJob(t, plain)
	j.capture.Kafka.Partitions = 4
	j.createLedger(rows, "PRIMARY KEY")
	j.createFence()
	capture, apply := j.startSynced()
	capture.stop()
	j.capture.Snapshot.ChunkRows = 100
	capture = j.startCapture()
	capture.awaitStreaming()

	j.execTarget("CREATE VIEW report AS SELECT id, note FROM st_ledger", "CREATE INDEX by_note ON st_ledger (note)",
		"GRANT SELECT ON st_ledger TO pg_monitor")
	j.execUnlogged("DELETE FROM ledger WHERE id BETWEEN 100 AND 999", "UPDATE ledger SET note = 'hidden' WHERE id < 50",
		"INSERT INTO ledger VALUES (0, 0, 0, 'hidden')")
	stopReading := j.watchTarget(fmt.Sprintf(
		"SELECT (SELECT count(*) > 100 FROM report WHERE id < 2000) AND (SELECT count(*) > 100 FROM report WHERE id > %d)", rows-2000))
	writes := j.startLoad(churn(rows))

	j.resync(j.name + ".ledger")
	apply.awaitOutput("resync begins")
	j.awaitFence()
	j.awaitOffsets("ledger", rows+rows/10)
	capture.killMidSnapshot("ledger")
	capture = j.startCapture()
	j.awaitFence()
	apply.kill()
	if apply.logged(`msg="resync ends"`) {
		t.Fatal("the resync ended before the kill: the table is too small for this test")
	}
	j.startApply().awaitOutput("resync ends")

	writes.stop()
	j.settle()
	stopReading()
	capture.mustNotResync("fence")
	j.wantRows(`SELECT (SELECT count(*) FROM report WHERE id BETWEEN 100 AND 999), (SELECT note FROM report WHERE id = 0),
		(SELECT tablename FROM pg_indexes WHERE indexname = 'by_note'),
		(SELECT relacl::text LIKE '%pg_monitor=r/%' FROM pg_class WHERE relname = 'st_ledger')`, "0|hidden|st_ledger|t")
	j.stopAll()
}

func TestRowsThatApplyDidNotWriteStay(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"keyed": "PRIMARY KEY", "keyless": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testSharedTarget(newJob(t, gtid), key)
		})
	}
}

func testSharedTarget(j *job, key string) {
	j.createItems("parent", 5)
	j.createFence()
	const fill = "INSERT INTO child (id, parent) SELECT id, id FROM parent"
	j.exec("CREATE TABLE child (id INT "+key+", parent INT, FOREIGN KEY (parent) REFERENCES parent (id) "+
		"ON DELETE CASCADE ON UPDATE CASCADE)", fill)
	j.execTarget("CREATE TABLE st_child (id integer "+key+", parent integer)", "ALTER TABLE st_child OWNER TO "+stack.SinkUser,
		"INSERT INTO st_child VALUES (101, 1), (102, 2)")
	want := func(own ...string) {
		j.t.Helper()
		j.awaitRows("SELECT id, parent FROM st_child ORDER BY id", append(own, "101|1", "102|2")...)
	}
	j.startSynced("parent", "fence")
	want("1|1", "2|2", "3|3", "4|4", "5|5")

	j.exec("DELETE FROM parent WHERE id = 1", "UPDATE parent SET id = 20 WHERE id = 2")
	want("2|20", "3|3", "4|4", "5|5")

	j.execUnlogged("DELETE FROM child WHERE id = 3")
	j.resync(j.name + ".child")
	want("2|20", "4|4", "5|5")

	j.exec("ALTER TABLE child ADD COLUMN size INT DEFAULT 7", "DELETE FROM child WHERE id = 4")
	want("2|20", "5|5")
	j.wantRows("SELECT size FROM st_child WHERE id < 100", "7", "7")

	j.exec("ALTER TABLE child ADD COLUMN twice INT AS (id * 2)")
	j.awaitRows("SELECT twice FROM st_child WHERE id < 100 ORDER BY id", "4", "10")
	want("2|20", "5|5")

	j.exec("TRUNCATE child")
	want()
	j.exec(fill)
	want("3|3", "4|4", "5|5", "20|20")
	j.stopAll()
}
