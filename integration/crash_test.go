package integration

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const killChunkRows = 10_000

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	const rows = 2_000_000
	j := newJob(t, plain)
	j.capture.Snapshot.ChunkRows = killChunkRows
	j.createLedger(rows, "PRIMARY KEY")
	j.createFence()
	rowsSent := j.useCountedUser()
	writes := j.startLoad(churn(rows))

	capture, apply := j.startCapture(), j.startApply()
	j.awaitOffsets("ledger", rows/5)
	capture.killMidSnapshot("ledger")
	j.awaitRows("SELECT EXISTS (SELECT FROM st_ledger)", "t")
	apply.kill()

	capture, apply = j.startCapture(), j.startApply()
	j.awaitOffsets("ledger", rows/2)
	capture.killMidSnapshot("ledger")
	published := j.auditLedger()
	j.await("the killed capture's sessions to end", func() error {
		open := j.sourceInt("SELECT COUNT(*) FROM information_schema.processlist WHERE command <> 'Binlog Dump' AND user = '" + j.name + "'")
		return unless(open == 0, "%d are open", open)
	})
	sentBefore := rowsSent()

	capture = j.startCapture()
	capture.awaitSnapshot("ledger")
	checkNoChunkReadAgain(t, rows-published, rowsSent()-sentBefore, 2*writes.commits.Load())
	sentBefore = rowsSent()

	for range 2 {
		j.awaitFence()
		capture.kill()
		writes.awaitCommits(50)
		capture = j.startCapture()
	}
	j.awaitFence()
	apply.kill()
	writes.awaitCommits(50)
	j.startApply()
	j.awaitFence()

	writes.stop()
	j.awaitFence()
	j.awaitEqual()
	checkNoChunkReadAgain(t, 0, rowsSent()-sentBefore, 0)
	j.auditLedger()
	j.stopAll()
}

// checkNoChunkReadAgain compares the rows that MySQL sent with those that were left to read, which the load may have
// made more or fewer by up to drift.
func checkNoChunkReadAgain(t *testing.T, left, sent, drift int64) {
	t.Helper()
	// Each start also reads about a thousand rows of settings and collations. One chunk too many still shows.
	const overhead = killChunkRows / 2
	t.Logf("%d rows were left to read, and MySQL sent %d", left, sent)
	if sent > left+drift+overhead {
		t.Errorf("finished chunks were read again: MySQL sent %d rows where %d were left", sent, left)
	}
	if sent < left/2 {
		t.Errorf("the counter misses capture's reads: it shows %d rows where %d were left", sent, left)
	}
}

// useCountedUser gives capture a MySQL user of its own, and returns MySQL's count of the rows sent to that user.
func (j *job) useCountedUser() func() int64 {
	j.t.Helper()
	j.execUnlogged(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", j.name, j.source.SourcePassword),
		"GRANT "+stack.SourceGrants+" ON *.* TO "+j.name)
	j.capture.Source.URL = sourceURL(j.source, j.name)
	return func() int64 {
		return j.sourceInt(`SELECT CAST(COALESCE(SUM(sum_rows_sent), 0) AS SIGNED)
			FROM performance_schema.events_statements_summary_by_user_by_event_name WHERE user = '` + j.name + "'")
	}
}

// A keyless table has no upsert to hide a repeat: each one would be an extra row.
func TestKillsKeepAKeylessTableExact(t *testing.T) {
	const rows = 600_000
	j := newJob(t, gtid)
	j.capture.Kafka.Partitions = 4
	j.createLedger(rows, "KEY")
	j.exec("INSERT INTO ledger SELECT * FROM ledger WHERE id % 3 = 0")
	j.createFence()
	writes := j.startLoad(churn(rows))

	capture, apply := j.startCapture(), j.startApply()
	j.awaitOffsets("ledger", rows/20)
	capture.killMidSnapshot("ledger")
	capture = j.startCapture()
	capture.awaitSnapshot("ledger")

	j.awaitFence()
	capture.kill()
	apply.kill()
	writes.awaitCommits(50)
	j.startCapture()
	j.startApply()
	j.awaitFence()

	writes.stop()
	j.awaitFence()
	j.awaitEqual()
	j.stopAll()

	schemas, epochs := j.schemas(j.topic("ledger")), map[string]bool{}
	j.eachRecord(j.topic("ledger"), func(r *kgo.Record) {
		if r.Key != nil || r.Value == nil || r.Partition != 0 {
			t.Fatalf("partition %d offset %d has key %q and %d bytes of value", r.Partition, r.Offset, r.Key, len(r.Value))
		}
		if j.decodeLedgerChange(schemas, r).Op == "r" {
			epochs[string(header(r, epochHeader))] = true
		}
	})
	if len(epochs) != 2 {
		t.Errorf("got reads in %d epochs, want one for the interrupted snapshot and one for the whole", len(epochs))
	}
}
