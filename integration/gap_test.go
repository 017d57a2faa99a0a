package integration

import (
	"testing"
)

const repairCommand = "capture resync --all"

// newGapJob returns a job that has been in step, and whose services have stopped.
func newGapJob(t *testing.T, s *source) *job {
	t.Helper()
	j := newJob(t, s)
	j.capture.Kafka.Partitions = 2
	j.createFence()
	j.createItems("items", 20)
	j.startSynced()
	j.stopAll()
	return j
}

// gapWrites include a delete, which a snapshot alone would not repair.
var gapWrites = []string{
	"DELETE FROM items WHERE id < 5", "UPDATE items SET name = 'missed' WHERE id < 10", "INSERT INTO items VALUES (21, 'missed')",
}

// publishGapWrites puts the writes in Kafka while apply is down.
func (j *job) publishGapWrites() *service {
	j.t.Helper()
	capture := j.startCapture()
	j.exec(gapWrites...)
	j.await("the writes to be published", func() error { return unless(j.countOps("items")["c"] == 1, "not yet") })
	return capture
}

func (s *service) awaitGap() {
	s.job.t.Helper()
	s.awaitExit(1)
	s.mustPrint(repairCommand)
}

// awaitRepair also checks that changes flow again.
func (j *job) awaitRepair() {
	j.t.Helper()
	j.awaitEqual()
	j.exec("DELETE FROM items WHERE id = 10", "INSERT INTO items VALUES (22, 'after')")
	j.settle()
	j.stopAll()
}

// A purge hits every job of a server, so this test has its own.
func TestGapOfAPurgedBinlog(t *testing.T) {
	t.Parallel()
	for name, gtids := range map[string]bool{"plain": false, "gtid": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newGapJob(t, ownSource(t, gtidFlags(gtids)...))
			j.exec(gapWrites...)
			j.purgeBinlog()
			j.startApply()
			j.startCapture().awaitGap()
			j.resync("--all")
			j.startCapture()
			j.awaitRepair()

			j.exec("DELETE FROM items WHERE id = 11", "ALTER TABLE items ADD COLUMN size INT DEFAULT 7")
			j.purgeBinlog()
			j.capture.OnGap = "resync"
			j.startApply()
			j.startCapture()
			j.settle()
			j.stopAll()
		})
	}
}

var topicLosses = map[string]func(j *job){
	"state":             func(j *job) { j.deleteTopic(j.name + "-millrace-state") },
	"control":           func(j *job) { j.deleteTopic(j.name + "-millrace-control") },
	"table":             func(j *job) { j.deleteTopic(j.topic("items")) },
	"table and created": func(j *job) { j.recreateTopic(j.topic("items")) },
}

func TestGapOfADeletedTopic(t *testing.T) {
	t.Parallel()
	for name, lose := range topicLosses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newGapJob(t, gtid)
			j.publishGapWrites().stop()
			lose(j)
			j.exec("DELETE FROM items WHERE id = 20")
			j.startCapture().awaitGap()
			if name != "state" {
				j.startApply().awaitGap()
			}
			j.resync("--all")
			j.startCapture()
			j.startApply()
			j.awaitRepair()
		})
	}
}

// Here the topic goes from under running services, and nobody helps them.
func TestGapOfADeletedTopicIsRepairedOnRequest(t *testing.T) {
	t.Parallel()
	for name, lose := range topicLosses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, gtid)
			j.capture.OnGap, j.apply.OnGap, j.capture.Kafka.Partitions = "resync", "resync", 2
			j.createFence()
			j.createItems("items", 20)
			j.startSynced()
			lose(j)
			j.exec(gapWrites...)
			j.exec("ALTER TABLE items MODIFY name VARCHAR(30) NOT NULL") // for the control topic
			j.awaitRepair()
		})
	}
}

func TestGapOfRecordsThatApplyNeverRead(t *testing.T) {
	t.Parallel()
	j := newGapJob(t, plain)
	j.publishGapWrites()
	j.deleteRecords(j.topic("items"))
	j.startApply().awaitGap()
	j.resync("--all")
	j.startApply()
	j.awaitRepair()
}

func TestGapIsRepairedByApplyOnRequest(t *testing.T) {
	t.Parallel()
	j := newGapJob(t, plain)
	j.publishGapWrites()
	j.deleteRecords(j.topic("items"))
	j.apply.OnGap = "resync"
	j.startApply()
	j.awaitRepair()
}

func TestGapOfADroppedTarget(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createFence()
	j.createItems("items", 20)
	_, apply := j.startSynced()
	j.execTarget("DROP TABLE st_items")
	j.exec(gapWrites...)
	apply.awaitGap()
	j.resync("--all")
	apply = j.startApply()
	j.settle()
	apply.stop()

	j.apply.OnGap = "resync"
	j.startApply()

	j.execTarget("DROP TABLE st_items")
	j.exec("DELETE FROM items WHERE id = 20")
	j.awaitRepair()
}

func TestAFaultOfConfigurationStopsApplyAfterAResyncOfAll(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string]bool{"passed": false, "skipped to": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newGapJob(t, plain)
			j.publishGapWrites()
			if gap {
				j.deleteRecords(j.topic("items"))
			}
			j.resync("--all")
			j.startApply().awaitOutput("resync ends")
			j.settle()
			j.apply.More["target.consistency"] = "transaction"
			j.applyCommand(1).mustPrint("one target.consistency")
		})
	}
}
