package integration

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func (j *job) startFrom(savepoint string) *service {
	j.t.Helper()
	return j.launchCapture("--from-savepoint", savepoint)
}

// stopByCommand runs capture stop, which must end some services with 0.
func (j *job) stopByCommand(services []*service, args ...string) {
	j.t.Helper()
	for _, s := range services {
		s.mayExit = true
	}
	j.captureCommand(0, append([]string{"stop"}, args...)...)
	for _, s := range services {
		s.awaitExit(0)
	}
}

func TestStopWithASavepointAndResume(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.createItems("items", 10)
		j.createBag("bag")
		capture, _ := j.startSynced()
		standby := j.startCapture()
		j.awaitStatus(j.captureStatus, "with a standby", func(s summary) bool { return len(s.Processes) == 2 && strings.Contains(s.Processes[1], "standby") })
		j.stopByCommand([]*service{capture, standby}, "--savepoint", "night")
		if s := j.captureStatus(); s.State != "savepoint_done" {
			j.t.Errorf("status is %+v", s)
		}
		j.captureCommand(2, "savepoint", "night").mustPrint("exists")
		j.captureCommand(0, "savepoint", "while-stopped")
		j.captureCommand(2, "--from-savepoint", "nihgt").mustPrint("night, while-stopped")

		j.exec("UPDATE items SET name = 'later' WHERE id = 1", "DELETE FROM bag LIMIT 1")
		j.startFrom("night")
		j.settle()
		j.wantOps("items", map[string]int{"r": 10, "u": 1})
		j.wantOps("bag", map[string]int{"r": 5 * bagValues, "d": 1})

		j.captureCommand(0, "savepoint", "delete", "night")
		if left := decodeOutput[[]struct{ Name, Position string }](j.captureCommand(0, "savepoint", "list", "--json")); len(left) != 1 || left[0].Name != "while-stopped" {
			j.t.Errorf("the savepoints are %v", left)
		}
	})
}

func TestGoingBackToAnOlderSavepointEndsEqual(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		for _, table := range []string{"items", "altered", "emptied", "dropped", "parent"} {
			j.createItems(table, 300)
		}
		j.createChild("child", "parent", cascades, 600, 300)
		j.createChild("grandchild", "child", cascades, 600, 600)
		j.createBag("bag")
		j.createBag("quiet")
		capture, _ := j.startSynced()
		j.settle()
		j.captureCommand(0, "savepoint", "old")
		j.exec("INSERT INTO items SELECT 1000 + n, 'new' FROM "+numbers(500), "UPDATE items SET id = id + 5000 WHERE id < 5", "DELETE FROM items WHERE id > 1400",
			"UPDATE altered SET name = 'x' WHERE id = 1", "ALTER TABLE altered ADD n INT DEFAULT 3 FIRST", "UPDATE altered SET n = 4 WHERE id = 2",
			"UPDATE emptied SET name = 'x'", "TRUNCATE emptied", "INSERT INTO emptied VALUES (1, 'a')",
			"DELETE FROM dropped WHERE id = 1", "DROP TABLE dropped", "CREATE TABLE created (id INT PRIMARY KEY)", "INSERT INTO created VALUES (1)",
			"INSERT INTO grandchild VALUES (9000, 1)", "DELETE FROM parent WHERE id = 2", "INSERT INTO bag VALUES (1, 1)", "DELETE FROM bag WHERE a = 2 LIMIT 1")
		j.settle()
		j.stopByCommand([]*service{capture}, "--savepoint", "new")

		capture = j.startFrom("old")
		j.await("the replay", func() error { return unless(j.countOps("items")["c"] == 2*504, "not yet") })
		j.awaitCaughtUp()
		must(j.t, j.checkEqual())
		capture.mustNotResync("items", "quiet", "parent")
		j.wantOps("quiet", map[string]int{"r": 5 * bagValues})

		j.stopByCommand([]*service{capture})
		j.exec("DELETE FROM items WHERE id = 7")
		j.startFrom("new")
		j.awaitCaughtUp()
		j.settle()
	})
}

func TestSavepointPastThePurgeLeavesTheJobAsItWas(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.capture.OnGap = "resync"
	j.createFence()
	j.createItems("items", 3)
	capture, _ := j.startSynced()
	j.captureCommand(0, "savepoint", "old")
	j.exec("FLUSH BINARY LOGS")
	j.settle()
	capture.stop()
	j.purgeOlderBinlogs()
	j.captureCommand(1, "--from-savepoint", "old").mustPrint("no longer has the binlog", "without --from-savepoint")
	j.startCapture()
	j.settle()
	j.wantOps("items", map[string]int{"r": 3})
}

func TestStopAtAGivenPlace(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(*job) string{"position": (*job).filePosition, "gtids": (*job).gtidSet, "time": (*job).nextSecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, gtid)
			j.createItems("items", 1)
			capture, apply := j.startSynced()
			j.stopByCommand([]*service{capture})
			apply.stop()
			j.exec("INSERT INTO items VALUES (2, 'before')")
			j.capture.More["source.stop"] = strconv.Quote(place(j))
			j.exec("INSERT INTO items VALUES (3, 'after')")
			j.captureCommand(0)
			j.awaitCaughtUp()
			j.wantRows("SELECT id FROM st_items ORDER BY id", "1", "2")
		})
	}
}

func TestCutOver(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.createLedger(3000, "PRIMARY KEY")
		j.capture.More["snapshot.rows_per_second"] = "1000"
		capture := j.startCapture()
		capture.awaitStreaming()
		j.commit(20, churn(3000))
		j.stopByCommand([]*service{capture}, "--at", "latest")
		j.awaitCaughtUp()
		must(j.t, j.checkEqual())
		j.captureCommand(1, "stop", "--at", "latest").mustPrint("not running")

		// A time that is yet to come is reached on an idle source too.
		capture = j.startCapture()
		capture.awaitStreaming()
		j.stopByCommand([]*service{capture}, "--at", time.Now().Add(2*time.Second).Format(time.RFC3339))
	})
}

// A script, or a Kubernetes Job, takes status 0 to mean that the work is done.
func TestWorkCutShortBySIGTERMEndsWithOne(t *testing.T) {
	t.Parallel()
	for name, giveEnd := range map[string]func(*job){
		"snapshot_only": func(j *job) { j.capture.Source.Startup = "snapshot_only" },
		"source.stop":   func(j *job) { j.capture.More["source.stop"] = "latest" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.createItems("items", 3000)
			giveEnd(j)
			j.capture.More["snapshot.rows_per_second"] = "4"
			capture := j.startCapture()
			capture.awaitStreaming()
			apply := j.launchApply("--until-caught-up")
			j.awaitStatus(j.applyStatus, "with a member", func(s summary) bool { return len(s.Processes) == 1 })
			for _, s := range []*service{apply, capture} {
				s.terminate(1)
				s.mustPrint("interrupted before")
			}

			delete(j.capture.More, "snapshot.rows_per_second")
			j.captureCommand(0)
			j.awaitCaughtUp()
			must(t, j.checkEqual())
		})
	}
}

func TestApplyDoesNotCallAHalfCopyCaughtUp(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("parent", 3)
	j.createChild("child", "parent", cascades, 300, 3)
	j.apply.More["routes"] = `[{match: '.*child', types: {parent: bigint}}]`
	j.capture.More["snapshot.rows_per_second"] = "4"
	capture := j.startCapture()
	capture.awaitStreaming()
	j.stopByCommand([]*service{capture})
	j.applyCommand(1, "--until-caught-up").mustPrint("before the snapshot of")

	// With its override, the child takes a resync in place of a cascade.
	clear(j.capture.More)
	capture = j.startCapture()
	capture.awaitSnapshot("child")
	j.awaitCaughtUp()
	j.exec("DELETE FROM parent WHERE id = 1")
	j.stopByCommand([]*service{capture}, "--at", "latest")
	j.applyCommand(1, "--until-caught-up").mustPrint(j.name + ".child must be resynced")
	j.startCaughtUp()
	j.wantRows("SELECT count(*) FROM st_child", "200")
}
