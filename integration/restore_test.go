package integration

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// restoreJob has a backup of its target, and has moved on since.
type restoreJob struct {
	*job
	toTarget *proxy
	running  *service
	backup   string
	writes   func(round int) []string
}

func newRestoreJob(t *testing.T) restoreJob {
	t.Helper()
	const rows = 1000
	j := restoreJob{job: newJob(t, gtid), backup: filepath.Join(t.TempDir(), "backup")}
	j.writes = inTurn(churnWithBag(rows))
	j.toTarget = j.proxyTarget()
	j.capture.Kafka.Partitions = 3
	j.createFence()
	j.createLedger(rows, "PRIMARY KEY")
	j.createBag("bag")
	j.createItems("items", 20)
	j.running, _ = j.startSynced()

	writes := j.startLoad(j.writes)
	writes.awaitCommits(20)
	j.awaitFence()
	j.postgresTool("pg_dump", "--format=custom", "--file", j.backup, "--dbname", j.target.AdminURL(j.name))
	// Apply must run these barriers a second time.
	j.exec("ALTER TABLE bag ADD COLUMN c INT DEFAULT 7", "TRUNCATE items", "INSERT INTO items VALUES (1, 'later')",
		"ALTER TABLE items RENAME COLUMN name TO title")
	writes.awaitCommits(20)
	writes.stop()
	j.settle()
	return j
}

func (j *job) postgresTool(name string, args ...string) {
	j.t.Helper()
	if output, err := exec.CommandContext(j.t.Context(), filepath.Join(j.target.BinDir, name), args...).CombinedOutput(); err != nil {
		j.t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// replaceDatabase puts the backup in the database's place. To apply, the server is away meanwhile.
func (j restoreJob) replaceDatabase() {
	j.t.Helper()
	restored := j.name + "_restored"
	must(j.t, j.target.CreateDatabase(j.t.Context(), restored))
	j.postgresTool("pg_restore", "--dbname", j.target.AdminURL(restored), j.backup)

	j.toTarget.stall(patience)
	must(j.t, j.target.Exec(j.t.Context(), "postgres", "DROP DATABASE "+j.name+" WITH (FORCE)", "ALTER DATABASE "+restored+" RENAME TO "+j.name))
	j.reconnectTarget()
	if j.checkEqual() == nil {
		j.t.Fatal("the backup is not older than the source")
	}
	j.toTarget.switchTo(j.target.Addr)
}

// restoreInPlace leaves apply's connections open.
func (j restoreJob) restoreInPlace() {
	j.t.Helper()
	j.postgresTool("pg_restore", "--clean", "--single-transaction", "--dbname", j.target.AdminURL(j.name), j.backup)
}

// awaitCatchUp writes nothing to the source until the target is equal, and then checks that changes flow again.
func (j restoreJob) awaitCatchUp() {
	j.t.Helper()
	j.awaitEqual()
	j.commit(5, j.writes)
	j.settle()
	j.stopAll()
	j.running.mustNotResync("ledger", "bag", "items")
}

func TestRestoredTargetCatchesUpUnderWrites(t *testing.T) {
	t.Parallel()
	j := newRestoreJob(t)
	j.createItems("newer", 5)
	j.settle()
	writes := j.startLoad(j.writes)
	j.replaceDatabase()
	writes.awaitCommits(20)
	writes.stop()
	j.awaitCatchUp()
}

func TestRestoredTargetCatchesUpWhileTheSourceIsQuiet(t *testing.T) {
	t.Parallel()
	j := newRestoreJob(t)
	j.replaceDatabase()
	j.awaitCatchUp()
}

// Neither a lost connection nor a failed write tells apply of this one.
func TestTargetRestoredInPlaceCatchesUpWhileTheSourceIsQuiet(t *testing.T) {
	t.Parallel()
	j := newRestoreJob(t)
	j.restoreInPlace()
	j.awaitCatchUp()
}

// The first that apply sees of the restore is a barrier whose predecessors seem to be missing.
func TestTargetRestoredInPlaceMeetsDDL(t *testing.T) {
	t.Parallel()
	j := newRestoreJob(t)
	j.restoreInPlace()
	j.exec("ALTER TABLE items ADD COLUMN size INT DEFAULT 7")
	j.awaitCatchUp()
}
