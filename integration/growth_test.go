package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func (j *job) growTopic(table string, partitions int) {
	j.t.Helper()
	grown, err := admin.UpdatePartitions(j.t.Context(), partitions, j.topic(table))
	must(j.t, err)
	must(j.t, grown.Error())
}

func TestTopicGainsPartitions(t *testing.T) {
	t.Parallel()
	const rows = 1000
	j := newJob(t, gtid)
	j.capture.Kafka.Partitions = 2
	j.createFence()
	j.createLedger(rows, "PRIMARY KEY")
	j.createBag("bag")
	ledger, g := churn(rows), generator{rand.New(rand.NewPCG(1, 1))}
	next := inTurn(func(round int) []string { return append(ledger(round), stirBag(g, "bag")...) })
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

// noise returns an expression for that many megabytes which no compression shrinks.
func noise(megabytes int, key string) string {
	return fmt.Sprintf("AES_ENCRYPT(REPEAT('x', %d), '%s', '0123456789abcdef')", megabytes<<20, key)
}

// largeRowMegabytes is what either service may hold for rows near the limit.
const largeRowMegabytes = 1200

// MySQL's stock max_allowed_packet is too small for these rows, so the test has a server of its own.
func TestLargestRow(t *testing.T) {
	t.Parallel()
	server, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: []string{
		"--max-allowed-packet=256M", "--block-encryption-mode=aes-128-cbc", "--innodb-redo-log-capacity=1G",
	}})
	must(t, stopLater(t, server, err))
	j := newJob(t, &source{MySQL: server, name: "large"})
	j.createFence()
	j.exec("CREATE TABLE scans (id INT PRIMARY KEY, body LONGBLOB)")
	j.execUnlogged("INSERT INTO scans VALUES (1, " + noise(64, "snapshot") + ")")
	capture := j.startCapture()
	defer capture.watchMemory(largeRowMegabytes)()
	defer j.startApply().watchMemory(largeRowMegabytes)()
	capture.awaitSnapshot("scans")
	j.exec("INSERT INTO scans VALUES (2, " + noise(64, "binlog") + ")")
	j.awaitRows("SELECT id, length(body) >> 20 FROM st_scans ORDER BY id", "1|64", "2|64")
	j.awaitEqual()
	capture.mustNotResync("scans")

	// Two images of this size do not fit a record, so the table is read again.
	j.exec("UPDATE scans SET body = " + noise(64, "updated") + " WHERE id = 2")
	j.await("a resync", func() error { return unless(capture.resynced("scans"), "not logged") })
	j.awaitRows("SELECT md5(body) FROM st_scans WHERE id = 2", j.sourceRows("SELECT MD5(body) FROM scans WHERE id = 2")[0][0])

	j.exec("DELETE FROM scans")
	j.settle()
	j.exec("INSERT INTO scans VALUES (987654, " + noise(97, "too large") + ")")
	capture.awaitExit(1)
	capture.mustPrint(j.name+".scans", "987654", "96 MB")

	// The error advises to shrink the row.
	j.exec("UPDATE scans SET body = 'small'")
	j.startCapture()
	j.settle()
	j.stopAll()
}
