package integration

import (
	"fmt"
	"testing"
)

func TestActionsOfAParentThatIsNotCaptured(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.capture.Source.Tables = []string{j.name + `\.(fence|child|orphan|grandchild)`}
		tables := []string{"child", "orphan", "grandchild"}
		j.createItems("parent", 10)
		j.createChild("child", "parent", cascades, 30, 10)
		j.createChild("orphan", "parent", setsNull, 30, 10)
		j.createChild("grandchild", "child", cascades, 90, 30)
		capture, _ := j.startSynced(tables...)

		j.exec("DELETE FROM parent WHERE id = 1", "UPDATE parent SET id = 20 WHERE id = 2",
			"ALTER TABLE parent ADD COLUMN size INT FIRST", "DELETE FROM parent WHERE id = 3",
			"SET foreign_key_checks = 0", "DELETE FROM parent WHERE id = 4", "SET foreign_key_checks = 1")
		j.settle(tables...)
		j.wantRows("SELECT count(*), to_regclass('st_parent') IS NULL FROM st_grandchild", "72|t")
		j.stopAll()
		capture.mustNotResync(tables...)
	})
}

func TestActionsThroughATableThatIsNotCaptured(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.capture.Source.Tables = []string{j.name + `\.(fence|parent|grandchild)`}
		j.createItems("parent", 10)
		j.createChild("child", "parent", cascades, 30, 10)
		j.createChild("grandchild", "child", cascades, 90, 30)
		j.startSynced("parent", "grandchild")
		j.exec("DELETE FROM parent WHERE id = 1")
		j.settle("parent", "grandchild")
		j.wantRows("SELECT count(*) FROM st_grandchild", "81")
		j.stopAll()
	})
}

func TestKeysThatInnoDBMayHaveLostAreTrustedAfterItsRestart(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.createFence()
	j.createItems("parent", 10)
	j.createChild("child", "parent", cascades, 30, 10)
	capture, _ := j.startSynced()
	j.exec("ALTER TABLE parent RENAME COLUMN id TO code, FORCE")
	j.settle()
	capture.stop()
	capture.mustPrint("restart MySQL")

	capture = j.startCapture()
	j.exec("FLUSH BINARY LOGS", "DELETE FROM parent WHERE code = 1")
	capture.awaitSnapshot("child")
	j.settle()
	capture.stop()

	must(t, j.source.Restart(t.Context()))
	j.moveTo(j.source)
	capture = j.startCapture()
	j.exec("DELETE FROM parent WHERE code = 2")
	j.settle()
	j.stopAll()
	capture.mustNotResync("child")
}

func TestSteadyCascadesCauseNoResync(t *testing.T) {
	t.Parallel()
	const parents, deletes = 4000, 3000
	j := newJob(t, plain)
	j.capture.Kafka.Partitions = 4
	j.createFence()
	j.createItems("parent", parents)
	j.createChild("child", "parent", cascades, 2*parents, parents)
	capture, _ := j.startSynced()
	for id := 1; id <= deletes; id++ {
		if id%10 == 1 {
			j.exec("BEGIN")
		}
		j.exec(fmt.Sprintf("INSERT INTO child VALUES (%d, %d), (%d, %d)", -2*id, id, 1-2*id, id+id%parents/3),
			fmt.Sprintf("DELETE FROM parent WHERE id = %d", id))
		if id%100 == 0 {
			j.exec(fmt.Sprintf("INSERT INTO parent VALUES (%d, 'back')", id), fmt.Sprintf("INSERT INTO child VALUES (%d, %d)", 2*parents+id, id))
		}
		if id%10 == 0 {
			j.exec("COMMIT")
		}
	}
	j.settle()
	j.stopAll()
	capture.mustNotResync("child", "parent")
	j.wantOps("child", map[string]int{"r": 2 * parents, "c": 2*deletes + deletes/100})
}

func TestCascadesDuringTheSnapshotOfTheChild(t *testing.T) {
	t.Parallel()
	for name, returning := range map[string]bool{"lasting deletes": false, "returning keys": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testCascadesDuringSnapshot(newJob(t, gtid), returning)
		})
	}
}

func testCascadesDuringSnapshot(j *job, returning bool) {
	const parents = 4000
	j.capture.Kafka.Partitions = 4
	j.createFence()
	j.createItems("parent", parents)
	// Each parent has children all along the table, on both sides of the snapshot.
	j.createChild("child", "parent", cascades, 20_000, parents)
	capture := j.startSlowSnapshot("child")
	writes := j.startLoad(func(round int) []string {
		statements := []string{
			fmt.Sprintf("DELETE FROM parent WHERE id = %d", 2*round+1),
			fmt.Sprintf("UPDATE parent SET id = -id WHERE id = %d", 2*round+2),
		}
		if returning {
			statements = append(statements, fmt.Sprintf("INSERT INTO parent VALUES (%d, 'back')", 2*round+1),
				fmt.Sprintf("INSERT INTO child VALUES (%d, %d)", -round, 2*round+1))
		}
		return statements
	})
	writes.awaitCommits(3)
	capture.mustStillSnapshot("child")
	capture.awaitSnapshot("child")
	writes.stop()
	j.settle()
	j.stopAll()
	capture.mustNotResync("child")
}
