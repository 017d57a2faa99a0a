package integration

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
)

// With its cuts lost, apply takes the whole backlog as one transaction, with barriers in the middle.
func TestMySQLTargetKeepsTransactionsWholeThroughDDL(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.apply.More["target.consistency"] = "transaction"
	j.createBank()
	j.createFence()
	for _, table := range []string{"altered", "emptied", "parent"} {
		j.createItems(table, 3)
	}
	j.createChild("child", "parent", cascades, 3, 3)
	_, apply := j.startSynced()
	apply.stop()
	for _, statement := range []string{
		"CREATE TABLE created (id INT PRIMARY KEY)", "ALTER TABLE altered ADD n INT DEFAULT 1", "UPDATE emptied SET name = ''", "TRUNCATE emptied",
		"DELETE FROM parent WHERE id = 1", "UPDATE transit SET amount = amount + 1 LIMIT 1",
	} {
		j.commit(5, transfer)
		j.exec(statement)
	}
	j.resync(j.name + ".savings")
	j.commit(5, transfer)
	j.awaitStatus(j.captureStatus, "current", current)
	j.deleteRecords(j.name + "-millrace-cuts")

	// Whatever a statement has committed shows before the next one is sent.
	reader, err := j.mirror.Connect(j.mirror.db)
	must(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	p := j.proxyMirror()
	var counts []string
	p.trap.Store(&trap{request: func([]byte) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		rows, err := textRows(reader, "SELECT (SELECT SUM(balance) FROM st_checking), (SELECT SUM(balance) FROM st_savings), (SELECT COUNT(*) FROM st_emptied)")
		counts = append(counts, fmt.Sprint(rows, err))
		return false
	}})
	j.startApply()
	j.settle()
	p.trap.Store(nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	if states := slices.Compact(counts); len(states) != 2 {
		t.Errorf("the target went through %v, want only the first and the last", states)
	}
}

func TestMySQLTargetIndexesATableThatTheSameTransactionConverted(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.apply.More["target.consistency"] = "transaction"
	j.createFence()
	j.exec("CREATE TABLE heap (n INT, note INT)", "INSERT INTO heap VALUES (1, 1), (2, 2)")
	_, apply := j.startSynced()
	apply.stop()
	j.exec("ALTER TABLE heap MODIFY note VARCHAR(9)")
	j.resync(j.name + ".heap")
	j.awaitStatus(j.captureStatus, "current", current)
	j.exec("DELETE FROM heap WHERE n = 1")
	j.awaitStatus(j.captureStatus, "current", current)
	j.deleteRecords(j.name + "-millrace-cuts")
	j.startApply()
	j.settle()
}

func TestMySQLTargetKeepsTransactionsWholeThroughAKill(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, gtid)
	j.apply.More["target.consistency"] = "transaction"
	j.createBank()
	j.createFence()
	_, apply := j.startSynced()
	total, writes := j.auditMirror(bankTotal, strconv.Itoa(2*accounts*1000)), j.startLoad(transfer)
	writes.awaitCommits(30)
	apply.kill()
	j.exec("ALTER TABLE savings ADD note INT DEFAULT 1")
	j.startApply()
	writes.awaitCommits(30)
	writes.stop()
	j.settle()
	total.mustBeRight(t)
}

// swapping is an ALTER that must not run twice, since that would undo it.
const swapping = "ALTER TABLE t CHANGE a b INT, CHANGE b a INT"

// newBacklogJob returns a job whose next apply takes some statements, each a barrier, as one transaction. A delete
// from parents writes rows at once, and so puts the barriers that follow into the middle of the transaction.
func newBacklogJob(t *testing.T, statements ...string) *job {
	t.Helper()
	j := newMirroredJob(t, plain)
	j.apply.More["target.consistency"] = "transaction"
	j.capture.Source.Tables = []string{j.name + `\.(t|child)`}
	j.createItems("parents", 3)
	j.createChild("child", "parents", cascades, 3, 3)
	j.exec("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)", "INSERT INTO t VALUES (1, 10, 100)")
	j.startCaughtUp()
	j.change("DELETE FROM parents WHERE id = 3") // the first such delete adds an index
	control := j.name + "-millrace-control"
	barriers := len(j.awaitRecords(control, 1))
	for i, statement := range statements {
		j.exec(statement)
		j.awaitRecords(control, barriers+i+1) // capture may put off a cascade, past the next statement's barrier
	}
	j.deleteRecords(j.name + "-millrace-cuts")
	return j
}

// The second ALTER replaces the stamp of the first, which must therefore be on record by then.
func TestMySQLTargetRepeatsNoEarlierAlterAfterAKill(t *testing.T) {
	t.Parallel()
	j := newBacklogJob(t, swapping, "DELETE FROM parents WHERE id = 1", "ALTER TABLE t ADD c INT DEFAULT 7")
	if kills := j.catchUpDying(j.proxyMirror(), regexp.MustCompile(`ADD COLUMN "c"`)); kills != 1 {
		t.Errorf("%d kills, want 1", kills)
	}
	j.wantRows("SELECT a, b, c FROM st_t", "100|10|7")
	must(t, j.checkEqual("child"))
}

// To convert the table again would bring back the column that the ALTER has renamed.
func TestMySQLTargetRepeatsNoEarlierConversionAfterAKill(t *testing.T) {
	t.Parallel()
	j := newBacklogJob(t, "DELETE FROM parents WHERE id = 1", "DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY, c TEXT)", "ALTER TABLE t RENAME COLUMN c TO d")
	if kills := j.catchUpDying(j.proxyMirror(), regexp.MustCompile(`RENAME COLUMN "c"`)); kills != 1 {
		t.Errorf("%d kills, want 1", kills)
	}
	j.wantRows("SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'st_t' ORDER BY ordinal_position", "id", "d")
}

// The ALTER runs on a second connection, and is held up on its way to the server.
func TestMySQLTargetOutlastsASlowAlter(t *testing.T) {
	t.Parallel()
	j := newBacklogJob(t, "DELETE FROM parents WHERE id = 1", swapping)
	var cascaded, held, pinged atomic.Bool
	holding, release := context.WithCancel(t.Context())
	defer release()
	j.proxyMirror().trap.Store(&trap{request: func(request []byte) bool {
		switch {
		case bytes.Contains(request, []byte(`"st_child" t WHERE`)):
			cascaded.Store(true)
		case bytes.Contains(request, []byte("RENAME COLUMN")) && !held.Swap(true):
			<-holding.Done()
		case held.Load() && bytes.HasSuffix(request, []byte("DO 0")):
			pinged.Store(true)
		}
		return false
	}})

	// The barriers of two tables run in either order, so a lock on its record holds the ALTER back until the delete has run.
	j.execTarget("BEGIN", "SELECT 1 FROM millrace_tables WHERE consumer_group = '"+j.name+"-millrace' AND topic = '"+j.topic("t")+"' FOR UPDATE")
	apply := j.startApply()
	j.await("the delete", func() error { return unless(cascaded.Load(), "not sent") })
	j.execTarget("ROLLBACK")

	// The waiting transaction stays alive by its pings, and not by a longer timeout, which would outlast a member that freezes.
	j.await("a ping during the ALTER", func() error { return unless(pinged.Load(), "none; ALTER sent: %t", held.Load()) })
	j.wantRows("SELECT DISTINCT variable_value FROM information_schema.innodb_trx JOIN performance_schema.threads ON processlist_id = trx_mysql_thread_id"+
		" JOIN performance_schema.variables_by_thread USING (thread_id) WHERE processlist_user = DATABASE() AND trx_rows_modified > 0 AND variable_name = 'wait_timeout'", "20")

	// The next member must not send the ALTER again while that of the dead one may yet run.
	apply.kill()
	j.startApply().awaitOutput("waits for a lock")
	release()
	j.awaitEqual("t", "child")
	j.wantRows("SELECT a, b FROM st_t", "100|10")
}
