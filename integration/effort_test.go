package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These tests count the servers' work, which unlike time does not depend on the machine.

// checkStatistics stops the services, whose sessions then report what they did, and compares the rows of a query.
func (j *job) checkStatistics(query string, want ...string) {
	j.t.Helper()
	j.stopAll()
	j.awaitRows("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'millrace'", "0")
	must(j.t, j.checkRows(query, want...))
}

func TestTableThatWasVacuumedEmptyIsNotScannedForEachRow(t *testing.T) {
	t.Parallel()
	const rows = 8000
	j := newJobOn(t, plain, postgres)
	j.createFence()
	j.createItems("queue", rows)
	j.exec("CREATE TABLE attempts (worker INT, job INT, done BOOL, PRIMARY KEY (worker, job), FOREIGN KEY (job) REFERENCES queue (id) "+cascades+")",
		"INSERT INTO attempts SELECT 1, id, FALSE FROM queue")
	j.startSynced()
	j.exec("DELETE FROM queue")
	j.settle()
	j.execTarget("ALTER TABLE st_queue SET (autovacuum_enabled = off)", "ALTER TABLE st_attempts SET (autovacuum_enabled = off)")
	j.await("statistics of pages without rows", func() error {
		j.execTarget("VACUUM (ANALYZE, TRUNCATE off) st_queue, st_attempts")
		return j.checkRows("SELECT count(*) FROM pg_class WHERE relname IN ('st_queue', 'st_attempts') AND reltuples = 0 AND relpages > 0", "2")
	})

	for _, statement := range []string{
		"INSERT INTO queue SELECT n, 'new' FROM " + numbers(rows), "INSERT INTO attempts SELECT 1, id, FALSE FROM queue",
		"UPDATE queue SET name = 'taken'", "UPDATE attempts SET done = TRUE", "DELETE FROM attempts WHERE job % 3 = 0", "DELETE FROM queue WHERE id % 2 = 0",
	} {
		j.exec(statement)
		j.settle()
	}
	// The test's own comparisons are sequential scans, and so not counted.
	j.checkStatistics(fmt.Sprintf("SELECT relname, idx_tup_fetch BETWEEN 1 AND %d FROM pg_stat_user_tables WHERE relname IN ('st_queue', 'st_attempts') ORDER BY 1", 20*rows),
		"st_attempts|t", "st_queue|t")
}

func TestLargeValueThatIsUnchangedIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	j := newJobOn(t, plain, postgres)
	j.createFence()
	const random = "CONCAT(RANDOM_BYTES(1024), RANDOM_BYTES(1024), RANDOM_BYTES(1024), RANDOM_BYTES(1024))"
	j.exec("CREATE TABLE files (id INT PRIMARY KEY, views INT, body BLOB, note TEXT CHARSET utf8mb4, doc JSON)",
		"INSERT INTO files SELECT n, 0, "+random+", HEX("+random+"), JSON_ARRAY(1.0, HEX("+random+")) FROM "+numbers(40))
	j.startSynced()
	toast, err := j.targetRows("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'st_files'")
	must(t, err)
	stored := "SELECT count(DISTINCT chunk_id), sum(DISTINCT chunk_id::bigint) FROM " + toast[0]
	before, err := j.targetRows(stored)
	must(t, err)

	j.exec("UPDATE files SET views = 1")
	j.settle()
	must(t, j.checkRows(stored, before...))
	must(t, j.checkRows("SELECT count(DISTINCT chunk_id) FROM "+toast[0], "120"))

	// Values that differ in little, or that = takes for the same.
	j.exec("UPDATE files SET body = IF(id % 2, NULL, REVERSE(body)), note = LOWER(note), doc = JSON_SET(doc, '$[0]', 1)")
	j.settle()
	must(t, j.checkRows("SELECT DISTINCT doc ->> 0 FROM st_files", "1"))
	j.exec("UPDATE files SET body = 'back' WHERE body IS NULL")
	j.settle()
	j.stopAll()
}

func TestBatchesAreCompressedOnlyIfThatPays(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE dense (id INT PRIMARY KEY, v BLOB)", "CREATE TABLE sparse LIKE dense",
		"INSERT INTO dense SELECT n, CONCAT("+strings.Repeat("RANDOM_BYTES(1024), ", 8)+"'') FROM "+numbers(20),
		"INSERT INTO sparse SELECT n, REPEAT('x', 8192) FROM "+numbers(20))
	j.startSynced()
	for table, want := range map[string]kgo.CompressionCodecType{"dense": kgo.CodecNone, "sparse": kgo.CodecSnappy} {
		if got := j.awaitRecords(j.topic(table), 20)[0].Attrs.CompressionType(); got != uint8(want) {
			t.Errorf("%s has the codec %d, want %d", table, got, want)
		}
	}
	j.stopAll()
}
