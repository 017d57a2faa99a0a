package integration

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// lossyJob has a ledger, whose audit shows a change that is missing or repeated in Kafka, and a bag, which shows it in the target.
type lossyJob struct {
	*job
	kafka   *lossyKafka
	running *service
	next    func(round int) []string
}

const lossyRows = 50

func newLossyJob(t *testing.T, k *lossyKafka) *lossyJob {
	t.Helper()
	j := &lossyJob{job: newJob(t, gtid), kafka: k, next: inTurn(churnWithBag(lossyRows))}
	j.capture.Kafka.Partitions = 2
	j.createFence()
	j.createLedger(lossyRows, "PRIMARY KEY")
	j.createBag("bag")
	j.running, _ = j.startSynced()
	return j
}

// lossOf returns the loss of the markers in some topics, which are named by their tables or their endings.
func (j *lossyJob) lossOf(names string) *loss {
	l := &loss{job: j.name, topic: j.topic("bag")}
	for _, name := range strings.Fields(names) {
		if name == "bag" || name == "ledger" {
			l.markers = append(l.markers, j.topic(name))
		} else {
			l.markers = append(l.markers, j.name+"-millrace-"+name)
		}
	}
	return l
}

// transact commits one source transaction, which changes both tables.
func (j *lossyJob) transact() {
	j.t.Helper()
	j.exec("BEGIN")
	j.exec(j.next(0)...)
	j.exec("COMMIT")
}

func (j *lossyJob) awaitLoss(l *loss) {
	j.t.Helper()
	j.await("markers to be lost", func() error { return unless(j.kafka.holds(func() bool { return l.markers == nil }), "none is") })
}

// killAfterLoss kills capture once a commit has lost its markers in some topics.
func (j *lossyJob) killAfterLoss(topics string) *loss {
	j.t.Helper()
	l := j.kafka.plan(j.lossOf(topics))
	j.transact()
	j.awaitLoss(l)
	j.running.kill()
	return l
}

func (j *lossyJob) mark(l *loss, committed bool, producerOffset int64) {
	j.t.Helper()
	must(j.t, j.kafka.markLost(j.t.Context(), l, committed, producerOffset))
}

func (j *lossyJob) putCommit(value []byte) {
	j.t.Helper()
	j.putRecords(j.name+"-millrace-state", 1, &kgo.Record{Key: []byte("commit"), Value: value})
}

// killBeforeEnd kills capture once it has written a transaction and tried to end it.
func (j *lossyJob) killBeforeEnd(l *loss) {
	j.t.Helper()
	j.await("capture to end a transaction", func() error { return unless(j.kafka.holds(func() bool { return !l.end }), "it has not") })
	j.running.kill()
}

// wantExact wants the tables equal before any further change, which could make up for a marker, and after one.
func (j *lossyJob) wantExact() {
	j.t.Helper()
	j.awaitEqual()
	j.transact()
	j.settle()
	j.stopAll()
	j.running.mustPrint("ending a transaction that Kafka has left open")
	j.running.mustNotResync("ledger", "bag")
	j.auditLedger()
}

// wantGap wants capture to refuse each start until a resync, and none after it.
func (j *lossyJob) wantGap() {
	j.t.Helper()
	j.startCapture().awaitGap()
	j.startCapture().awaitGap()
	j.resync("--all")
	j.running = j.startCapture()
	j.settle()
	j.running.stop()
	j.transact()
	j.startCapture()
	j.settle()
	j.stopAll()
}

// TestLostMarkers must not run in parallel: it puts its own Kafka in the place of the shared one.
func TestLostMarkers(t *testing.T) {
	k := startLossyKafka(t)
	run := func(name string, test func(j *lossyJob)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newLossyJob(t, k))
		})
	}
	run("a commit, under a running capture", func(j *lossyJob) {
		l := k.plan(j.lossOf("bag"))
		j.transact()
		j.awaitLoss(l)
		j.wantExact()
	})
	for _, topics := range []string{"ledger cuts", "state", "state cuts bag", "state cuts bag ledger"} {
		run("a commit in "+topics, func(j *lossyJob) {
			j.killAfterLoss(topics)
			j.running = j.startCapture()
			j.wantExact()
		})
		run("an abort in "+topics, func(j *lossyJob) {
			l := j.lossOf(topics)
			l.end = true
			k.plan(l)
			j.transact()
			j.killBeforeEnd(l)
			j.running = j.startCapture()
			j.awaitLoss(l)
			j.wantExact()
		})
	}
	for name, end := range map[string]bool{"a commit of a barrier": false, "an abort of a barrier": true} {
		run(name, func(j *lossyJob) {
			l := j.lossOf("control")
			l.topic, l.end = j.name+"-millrace-control", end
			k.plan(l)
			j.exec("ALTER TABLE bag ADD COLUMN size INT DEFAULT 7")
			if end {
				j.killBeforeEnd(l)
				j.running = j.startCapture()
			}
			j.awaitLoss(l)
			j.wantExact()
			if count := len(j.awaitHolding(l.topic, `"size"`, 1)); count != 1 {
				j.t.Errorf("%d barriers add the column, want 1", count)
			}
		})
	}
	for first, second := range map[string]string{"bag": "state", "state bag": "state", "bag ledger": "bag"} {
		run("a commit in "+first+", and in "+second+" what makes up for it", func(j *lossyJob) {
			again := j.lossOf(second)
			again.after = k.plan(j.lossOf(first))
			again.topic = again.after.markers[0]
			k.plan(again)
			j.transact()
			j.awaitLoss(again)
			j.wantExact()
		})
	}
	for _, topics := range []string{"bag", "state", "state cuts"} {
		run("a commit in "+topics+", which someone aborts", func(j *lossyJob) {
			j.mark(j.killAfterLoss(topics), false, 0)
			j.wantGap()
		})
	}
	run("a commit, which someone aborts after a later producer id has failed to end it", func(j *lossyJob) {
		l := j.killAfterLoss("bag")
		j.mark(l, true, 1<<20)
		j.mark(l, false, 0)
		j.wantGap()
	})
	run("a commit in state, which someone aborts, and compaction removes", func(j *lossyJob) {
		j.mark(j.killAfterLoss("state"), false, 0)
		j.putCommit(j.lastRecord(j.name+"-millrace-state", "commit").Value) // a start looks no further back than this
		j.wantGap()
	})
	run("none, in a state without the record of its commit", func(j *lossyJob) {
		j.running.stop()
		j.putCommit(nil)
		j.transact()
		j.running = j.startCapture()
		j.settle()
		j.running.mustNotResync("ledger", "bag")
	})
	run("a commit, in a state without the record of its commit", func(j *lossyJob) {
		j.killAfterLoss("bag")
		j.putCommit(nil)
		j.wantGap()
	})
	run("a commit, before capture stops", func(j *lossyJob) {
		l := k.plan(j.lossOf("bag"))
		j.transact()
		j.awaitLoss(l)
		j.running.stop()
		j.applyCommand(1, "--until-caught-up").mustPrint("left a transaction open in " + j.topic("bag"))
		j.running = j.startCapture()
		j.wantExact()
	})
	// Here Kafka aborts what others have seen committed. With the state go the epochs of barriers that stay.
	for _, topics := range []string{"bag", "state bag"} {
		run("a commit in "+topics+", and a kill while capture makes up for it", func(j *lossyJob) {
			j.running.stop()
			j.exec("ALTER TABLE bag ADD COLUMN size INT DEFAULT 7")
			j.transact()
			first := k.plan(j.lossOf(topics))
			mending := k.plan(&loss{job: j.name, topic: first.markers[0], end: true, after: first})
			j.running = j.startCapture()
			j.killBeforeEnd(mending)
			j.wantGap()
		})
	}
}
