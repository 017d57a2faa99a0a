package integration

import (
	"bytes"
	"fmt"
	"syscall"
	"testing"
	"time"
)

func TestACaptureThatGoesSilentLeavesNoLockInTheSource(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 3)
	silent := make(chan struct{}, 1)
	p := j.proxySource()
	p.trap.Store(&trap{request: func(request []byte) bool {
		if bytes.HasSuffix(request, []byte("ROLLBACK")) && p.trap.Swap(nil) != nil {
			silent <- struct{}{}
			<-t.Context().Done()
		}
		return false
	}})
	capture := j.startCapture()
	select {
	case <-silent:
	case <-time.After(patience):
		t.Fatal("capture never read a table's columns")
	}
	capture.kill()
	j.wantLockReleased("items")
}

// wantLockReleased checks that a table is locked now, and waits until DDL can run on it.
func (j *job) wantLockReleased(table string) {
	j.t.Helper()
	alter := "ALTER TABLE " + table + " ADD n INT"
	if err := execAll(j.src, "SET lock_wait_timeout = 1", alter); err == nil {
		j.t.Fatalf("capture had no lock on %s, so this test shows nothing", table)
	}
	j.exec("SET lock_wait_timeout = 60", alter)
}

// silenceSourceAt makes the first connection whose answer holds a text carry nothing more. It returns the wait for that.
func (j *job) silenceSourceAt(text string) (await func()) {
	p := j.proxySource()
	p.trap.Store(&trap{answer: func(answer []byte) bool {
		if bytes.Contains(answer, []byte(text)) && p.trap.Swap(nil) != nil {
			<-j.t.Context().Done()
		}
		return false
	}})
	return func() {
		j.await("MySQL to send "+text, func() error { return unless(p.trap.Load() == nil, "not yet") })
	}
}

func TestAChunkThatIsNoLongerReadLeavesNoLockInTheSource(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	// The row is more than the sockets between MySQL and the proxy can buffer.
	const filler = "unread chunk "
	j.exec("CREATE TABLE items (id INT PRIMARY KEY, filler LONGBLOB)", "INSERT INTO items VALUES (1, REPEAT('"+filler+"', 1200000))")
	awaitSilence := j.silenceSourceAt(filler)
	capture := j.startCapture()
	awaitSilence()
	must(t, capture.process.Signal(syscall.SIGSTOP))
	j.wantLockReleased("items")
}

func TestAKeylessReadOutlastsAThrottleButNotAFrozenCapture(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.exec("CREATE TABLE heap (filler BLOB)", "INSERT INTO heap SELECT REPEAT('x', 60000) FROM "+numbers(500))
	j.capture.More["snapshot.rows_per_second"] = "1"
	capture := j.startCapture()
	j.await("a read that is older than the 10 s that capture may be silent", func() error {
		reads := j.sourceInt(fmt.Sprintf("SELECT COUNT(*) FROM information_schema.processlist WHERE time > 11 AND info LIKE '%%FROM `%s`.`heap`'", j.name))
		return unless(reads == 1, "%d such reads", reads)
	})
	must(t, capture.process.Signal(syscall.SIGSTOP))
	j.wantLockReleased("heap")

	must(t, capture.process.Signal(syscall.SIGCONT))
	clear(j.capture.More)
	capture.reload()
	j.startApply()
	j.awaitEqual()
}
