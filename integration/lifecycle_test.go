package integration

import (
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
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

func TestCaptureWaitsAtItsUsersConnectionLimit(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.createItems("items", 20)
	j.exec("ALTER USER " + stack.SourceUser + " WITH MAX_USER_CONNECTIONS 1")
	j.startApply()
	j.startCapture().awaitOutput("max_user_connections")
	j.exec("ALTER USER " + stack.SourceUser + " WITH MAX_USER_CONNECTIONS 0")
	j.awaitEqual()
	j.stopAll()
}
