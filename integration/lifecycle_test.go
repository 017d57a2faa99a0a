package integration

import (
	"crypto/rand"
	"testing"
)

func TestApplyMayStartFirst(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 10)
	apply := j.startApply()
	j.await("apply to start", func() error { return unless(apply.output() != "", "it has logged nothing") })
	j.startCapture()
	j.awaitEqual()
	j.stopAll()
}

func TestApplyMayStartAfterCaptureHasEnded(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 10)
	capture := j.startCapture()
	capture.awaitSnapshot("items")
	j.exec("DELETE FROM items WHERE id = 1")
	j.awaitMessages("items", 12)
	capture.stop()
	j.startApply()
	j.awaitEqual()
	j.stopAll()
}

func TestSIGTERMUnderLoadExitsZeroAndResumes(t *testing.T) {
	t.Parallel()
	const rows = 50_000
	j := newJob(t, gtid)
	j.capture.Snapshot.ChunkRows = 500
	j.createLedger(rows, "PRIMARY KEY")
	j.createFence()
	writes := j.startLoad(churn(rows))
	for range 3 {
		j.startCapture()
		j.startApply()
		j.awaitFence()
		j.stopAll()
	}
	writes.stop()
	j.startCapture()
	j.startApply()
	j.awaitEqual()
	j.auditLedger()
}

func TestTwoApplyMembersShareATable(t *testing.T) {
	t.Parallel()
	const rows, partitions = 20_000, 4
	j := newJob(t, plain)
	j.capture.Kafka.Partitions = partitions
	j.apply.Kafka.Group = j.name + "-members"
	j.createLedger(rows, "PRIMARY KEY")
	writes := j.startLoad(churn(rows))
	j.startCapture()
	// Starting together, they also race to create the target's tables.
	first := j.startApply()
	j.startApply()
	j.awaitOwners("ledger", 2)
	writes.awaitCommits(100)

	first.stop()
	j.awaitOwners("ledger", 1)
	j.startApply()
	j.awaitOwners("ledger", 2)
	writes.awaitCommits(100)
	writes.stop()
	j.awaitEqual()
	j.stopAll()

	offsets, err := admin.FetchOffsets(t.Context(), j.apply.Kafka.Group)
	must(t, err)
	for p := range int32(partitions) {
		if offset, ok := offsets.Lookup(j.topic("ledger"), p); !ok || offset.At <= 0 {
			t.Errorf("the group has committed no offset on partition %d", p)
		}
	}
}

// awaitOwners waits until that many members of apply's group have partitions of a table.
func (j *job) awaitOwners(table string, want int) {
	j.t.Helper()
	j.await("the group to share out "+table, func() error {
		groups, err := admin.DescribeGroups(j.t.Context(), j.apply.Kafka.Group)
		if err != nil {
			return err
		}
		owners := 0
		for _, member := range groups[j.apply.Kafka.Group].Members {
			assigned, ok := member.Assigned.AsConsumer()
			if !ok {
				continue
			}
			for _, topic := range assigned.Topics {
				if topic.Topic == j.topic(table) && len(topic.Partitions) > 0 {
					owners++
				}
			}
		}
		return unless(owners == want, "%d members own partitions, want %d", owners, want)
	})
}

func TestFortyMegabyteRow(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE scans (id INT PRIMARY KEY, note VARCHAR(10), image LONGBLOB)")
	incompressible := make([]byte, 40<<20)
	_, _ = rand.Read(incompressible) // never fails
	_, err := j.src.Execute("INSERT INTO scans VALUES (1, 'read', ?)", incompressible)
	must(t, err)
	j.startCapture()
	j.startApply()
	j.awaitRows("SELECT id FROM st_scans", "1")
	j.awaitEqual()

	// An update carries the row twice.
	j.exec("INSERT INTO scans SELECT 2, 'inserted', REVERSE(image) FROM scans",
		"UPDATE scans SET note = 'updated' WHERE id = 2",
		"DELETE FROM scans WHERE id = 1",
		"INSERT INTO scans VALUES (3, 'behind', '')")
	j.awaitRows("SELECT id, note FROM st_scans ORDER BY id", "2|updated", "3|behind")
	j.awaitEqual()
	j.stopAll()
}
