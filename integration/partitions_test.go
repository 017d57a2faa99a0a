package integration

import (
	"testing"
)

func TestTopicGainsPartitions(t *testing.T) {
	t.Parallel()
	const rows = 1000
	j := newJob(t, gtid)
	j.capture.Kafka.Partitions = 2
	j.createFence()
	j.createLedger(rows, "PRIMARY KEY")
	j.createBag("bag")
	next := inTurn(churnWithBag(rows))
	capture, apply := j.startSynced()

	writes := j.startLoad(next)
	j.growTopic("ledger", 5)
	j.growTopic("bag", 3)
	writes.awaitCommits(20)
	j.exec("ALTER TABLE bag ADD COLUMN c INT DEFAULT 7")
	writes.stop()
	j.settle()

	// With a backlog on both sides of a restart, a key that moved to another partition could overtake itself.
	apply.stop()
	j.commit(30, next)
	capture.stop()
	j.growTopic("ledger", 7)
	capture = j.startCapture()
	capture.awaitStreaming()
	j.commit(30, next)
	j.startApply()
	j.startApply()
	j.settle()
	capture.mustNotResync("ledger", "bag")

	// A new shape makes capture look the topic up again.
	writes = j.startLoad(next)
	j.exec("ALTER TABLE ledger MODIFY amount DECIMAL(12,1)")
	capture.awaitSnapshot("ledger")
	writes.awaitCommits(20)
	writes.stop()
	j.settle()
	j.stopAll()
}
