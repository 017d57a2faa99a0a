package integration

import (
	"fmt"
	"testing"
)

// This runs apart from the other tests: a job that begins between a PREPARE and its COMMIT resyncs all its tables.
func TestPreparedXAOutlivesCapture(t *testing.T) {
	for _, s := range sources {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			testPreparedXA(newJob(t, s))
		})
	}
}

func testPreparedXA(j *job) {
	j.createFence()
	j.createItems("items", 10)
	capture, _ := j.startSynced()
	ends := []string{"COMMIT", "ROLLBACK", "COMMIT", "ROLLBACK"}
	xid := func(i int) string { return fmt.Sprintf("'%s-%d'", j.name, i) }
	for i := range ends {
		j.exec("XA START "+xid(i), fmt.Sprintf("INSERT INTO items VALUES (%d, 'xa')", 100+i),
			fmt.Sprintf("DELETE FROM items WHERE id = %d", 1+i), "XA END "+xid(i), "XA PREPARE "+xid(i))
	}
	j.awaitFence()
	j.wantOps("items", map[string]int{"r": 10})

	capture.kill()
	for i, end := range ends {
		// Half of them end while capture is down.
		if i == len(ends)/2 {
			capture = j.startCapture()
			j.awaitFence()
		}
		j.exec("XA " + end + " " + xid(i))
	}
	j.settle()
	j.stopAll()
	capture.mustNotResync("items")
	j.wantOps("items", map[string]int{"r": 10, "c": 2, "d": 2})
}

func TestKillInsideALargeTransaction(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		const rows = 200_000
		j.capture.Kafka.Partitions = 4
		// The padding spreads the rows over many Kafka transactions.
		j.exec("CREATE TABLE ledger (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, padding TEXT)")
		capture, _ := j.startSynced()
		// A commit returns only after it is flushed, by when capture may be well into it.
		capture.stop()
		j.exec("INSERT INTO ledger SELECT n, 0, REPEAT('x', 300) FROM " + numbers(rows))

		capture = j.startCapture()
		j.awaitOffsets("ledger", 1000)
		capture.kill()
		ends, err := j.stableOffsets(j.topic("ledger"))
		must(j.t, err)
		if ends[0]+ends[1]+ends[2]+ends[3] >= rows {
			j.t.Fatal("the transaction was published before the kill: it is too small for this test")
		}
		j.startCapture()
		j.settle()
		j.stopAll()
		if reads := j.auditLedger(); reads != 0 {
			j.t.Errorf("%d rows came by snapshot", reads)
		}
	})
}
