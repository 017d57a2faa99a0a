//go:build long

package integration

import (
	"encoding/json"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// kafkaTransactionTimeout is the one that capture asks for.
	kafkaTransactionTimeout = time.Minute
	paddedRows              = 300_000
)

// fillPadded is one statement of about 90 MB, which takes many Kafka transactions.
var fillPadded = "INSERT INTO ledger SELECT n, 0, REPEAT('x', 300) FROM " + numbers(paddedRows)

// newPaddedJob returns a job with an empty ledger, whose apply runs and whose capture has stopped.
func newPaddedJob(t *testing.T, s *source) *job {
	t.Helper()
	j := newJob(t, s)
	j.capture.Kafka.Partitions, j.capture.Source.Tables = 4, []string{j.name + `\.(ledger|fence)`}
	j.createFence()
	j.exec("CREATE TABLE ledger (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, padding TEXT)")
	capture, _ := j.startSynced()
	capture.stop()
	return j
}

// publishedPart returns how far the ledger's topic has come, which must be short of the end of fillPadded.
func (j *job) publishedPart() int64 {
	j.t.Helper()
	offsets, err := j.topicSize("ledger")
	must(j.t, err)
	if offsets >= paddedRows {
		j.t.Fatal("the whole transaction is published: it is too small for this test")
	}
	return offsets
}

func (j *job) awaitEachPaddedRowOnce() {
	j.t.Helper()
	j.settle("ledger")
	j.stopAll()
	if reads := j.auditLedger(); reads != 0 {
		j.t.Errorf("%d rows came by snapshot", reads)
	}
}

func TestSourceTransactionOutlastsKafkasTimeout(t *testing.T) {
	t.Parallel()
	j := newPaddedJob(t, ownSource(t)) // other jobs' binlog would take the slow link's time
	j.exec(fillPadded)
	link := j.proxySource()
	link.rate.Store(600 << 10)
	capture := j.startCapture()
	j.awaitOffsets("ledger", 100)
	for began := time.Now(); time.Since(began) < kafkaTransactionTimeout*5/4; {
		j.awaitOffsets("ledger", j.publishedPart()+1000)
	}
	if capture.logged(`msg="trying again"`) {
		t.Error("capture started over")
	}
	capture.kill()
	t.Logf("killed at %d offsets of %d rows", j.publishedPart(), paddedRows)
	link.rate.Store(0)
	j.startCapture()
	j.awaitEachPaddedRowOnce()
}

func TestCaptureWakesAfterKafkaAbortedItsTransaction(t *testing.T) {
	t.Parallel()
	j := newPaddedJob(t, plain)
	j.exec(fillPadded)
	transaction := func() string {
		described, err := admin.DescribeTransactions(t.Context(), j.name)
		must(t, err)
		return described[j.name].State
	}
	j.proxySource().rate.Store(4 << 20)
	capture := j.startCapture()
	j.awaitOffsets("ledger", 1000)
	j.await("a pause inside a Kafka transaction", func() error {
		must(t, capture.process.Signal(syscall.SIGSTOP))
		time.Sleep(500 * time.Millisecond) // a commit may be on its way
		if transaction() == "Ongoing" {
			return nil
		}
		j.publishedPart()
		return unless(capture.process.Signal(syscall.SIGCONT) != nil, "none was open")
	})
	j.await("Kafka to abort it", func() error { return unless(transaction() == "CompleteAbort", "it is %s", transaction()) })
	before := j.publishedPart()
	must(t, capture.process.Signal(syscall.SIGCONT))
	j.awaitOffsets("ledger", before+(paddedRows-before)/2)
	capture.kill()
	j.publishedPart()
	j.startCapture()
	j.awaitEachPaddedRowOnce()
}

// An event's header and the request for the binlog both hold an offset in 32 bits.
func TestBinlogFilePastFourGiB(t *testing.T) {
	t.Parallel()
	for name, gtids := range map[string]bool{"plain": false, "gtid": true} {
		t.Run(name, func(t *testing.T) {
			j := newPaddedJob(t, ownSource(t, gtidFlags(gtids)...))
			j.commitPastFourGiB(fillPadded)

			began := time.Now()
			capture := j.startCapture()
			checkMemory := capture.watchMemory(300)
			j.awaitOffsets("ledger", 1000)
			capture.kill()
			j.publishedPart()
			checkMemory()
			offset := j.storedOffset()
			if offset < 1<<32 {
				t.Fatalf("capture stands at offset %d, below 4 GiB", offset)
			}
			t.Logf("capture came to offset %d in %s", offset, since(began))

			began = time.Now()
			j.startCapture()
			j.awaitFence()
			t.Logf("the next one caught up in %s", since(began))
			j.awaitEachPaddedRowOnce()
		})
	}
}

// commitPastFourGiB commits a statement behind a huge one. MySQL begins a new file only once the huge one is on disk,
// so a commit that waits for it gets into the same file.
func (j *job) commitPastFourGiB(statement string) {
	j.t.Helper()
	j.exec("CREATE TABLE bulk (body LONGBLOB) ENGINE = BLACKHOLE", "BEGIN", statement)
	path := j.sourceRows("SELECT @@datadir")[0][0] + j.binlogStatus().file
	other, done := j.connect(j.name), make(chan error, 1)
	go func() { done <- execAll(other, "INSERT INTO bulk SELECT REPEAT('x', 1 << 20) FROM "+numbers(4100)) }()
	j.await("the huge statement's commit to begin", func() error {
		file, err := os.Stat(path)
		must(j.t, err)
		return unless(file.Size() > 10<<20, "%s has %d bytes", path, file.Size())
	})
	j.exec("COMMIT")
	must(j.t, <-done)
}

// storedOffset returns the place in the binlog file from which capture would go on.
func (j *job) storedOffset() int64 {
	j.t.Helper()
	var state struct {
		Position struct {
			Offset int64 `json:"offset"`
		} `json:"position"`
	}
	j.eachRecord(j.name+"-millrace-state", func(r *kgo.Record) {
		if string(r.Key) == "job" {
			must(j.t, json.Unmarshal(r.Value, &state))
		}
	})
	return state.Position.Offset
}
