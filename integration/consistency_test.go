package integration

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	accounts = 200
	// bankTotal is the same after each source transaction. A statement sees one state of the target.
	bankTotal = "SELECT (SELECT sum(balance) FROM st_checking) + (SELECT sum(balance) FROM st_savings) + (SELECT coalesce(sum(amount), 0) FROM st_transit)"
)

var bankTables = []string{"checking", "savings", "transit"}

func (j *job) createBank() {
	j.t.Helper()
	for _, table := range bankTables[:2] {
		j.exec("CREATE TABLE "+table+" (id INT PRIMARY KEY, balance BIGINT NOT NULL)", "INSERT INTO "+table+" SELECT n, 1000 FROM "+numbers(accounts))
	}
	j.exec("CREATE TABLE transit (amount INT NOT NULL)")
}

// transfer moves money among partitions and tables, one of them without a key.
func transfer(round int) []string {
	amount, from, to := 1+round%97, 1+round*7%accounts, 1+round*13%accounts
	return []string{
		fmt.Sprintf("UPDATE checking SET balance = balance - %d WHERE id = %d", 3*amount, from),
		fmt.Sprintf("UPDATE savings SET balance = balance + %d WHERE id = %d", amount, to),
		fmt.Sprintf("INSERT INTO transit VALUES (%d)", amount),
		fmt.Sprintf("UPDATE checking SET balance = balance + %d WHERE id = %d", amount, to),
	}
}

// auditor reads one value of the target all the time, through any outage.
type auditor struct {
	reads, wrong atomic.Int64
	last         atomic.Pointer[string]
}

func (j *job) audit(query string, right ...string) *auditor {
	if j.mirror != nil {
		return j.auditMirror(query, right...)
	}
	a, done := &auditor{}, make(chan struct{})
	ctx, url := j.t.Context(), j.target.AdminURL(j.name)
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			conn, err := pgconn.Connect(ctx, url)
			for ; err == nil; time.Sleep(2 * time.Millisecond) {
				result := conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
				if err = result.Err; err != nil {
					_ = conn.Close(context.Background())
				} else if a.reads.Add(1); !slices.Contains(right, string(result.Rows[0][0])) {
					a.last.Store(new(string(result.Rows[0][0])))
					a.wrong.Add(1)
				}
			}
		}
	}()
	j.t.Cleanup(func() { <-done })
	return a
}

func (a *auditor) mustBeRight(t *testing.T) {
	t.Helper()
	if a.wrong.Load() > 0 {
		t.Errorf("%d of %d reads saw a state that the source never had, such as %q", a.wrong.Load(), a.reads.Load(), *a.last.Load())
	} else if a.reads.Load() == 0 {
		t.Error("the target was never read")
	}
}

func (j *job) auditBank() *auditor { return j.audit(bankTotal, strconv.Itoa(2*accounts*1000)) }

// TestChaosKeepsTransactionsWhole must not run in parallel, as TestChaos must not.
// It begins in key mode, in which the same reader has to see a wrong total.
func TestChaosKeepsTransactionsWhole(t *testing.T) {
	steady := steadyTables
	t.Cleanup(func() { steadyTables = steady })
	steadyTables = slices.Concat(steady, bankTables)
	c := newChaos(t, *chaosSeed)
	c.createBank()
	others := c.work.next
	c.work.next = func(round int) []string { return append(transfer(c.work.rounds), others(round)...) }
	c.awaitEqual(bankTables...)

	byKey := c.auditBank()
	c.work.resume()
	c.await("a wrong total in key mode", func() error { return unless(byKey.wrong.Load() > 0, "all %d reads were right", byKey.reads.Load()) })
	for _, member := range c.members {
		member.stop()
	}
	c.apply.More["target.consistency"] = "transaction"
	c.members = []*service{c.startApply(), c.startApply()}
	c.recoverAndCompare()

	whole, began := c.auditBank(), time.Now()
	deck := c.deal(*chaosFaults)
	for i, f := range deck {
		if c.inject(f); f.alone || (i+1)%roundFaults == 0 || i+1 == len(deck) {
			c.recoverAndCompare()
			whole.mustBeRight(t)
		}
	}
	c.stopAll()
	t.Logf("%d reads, none with another total; in key mode, %d had one", whole.reads.Load(), byKey.wrong.Load())
	c.report(len(deck), began)
}

func newTransactionJob(t *testing.T) *job {
	j := newJob(t, gtid)
	j.apply.More["target.consistency"], j.capture.Kafka.Partitions = "transaction", 3
	j.createFence()
	return j
}

func TestOneMemberWritesAndTheOthersStandBy(t *testing.T) {
	t.Parallel()
	j := newTransactionJob(t)
	j.createBank()
	_, first := j.startSynced()
	total := j.auditBank()
	second := j.startApply()
	second.awaitOutput("standing by")
	writes := j.startLoad(transfer)
	writes.awaitCommits(30)
	first.kill()
	second.awaitOutput("msg=applying")
	writes.awaitCommits(30)
	writes.stop()
	j.settle()
	total.mustBeRight(t)

	delete(j.apply.More, "target.consistency")
	j.applyCommand(1).mustPrint("one target.consistency")
}

func TestTransactionLargerThanMemoryCommitsAsOne(t *testing.T) {
	t.Parallel()
	const rows = 3000 // 300 MB, which compresses well in Kafka
	j := newTransactionJob(t)
	j.exec("CREATE TABLE big (id INT PRIMARY KEY, body MEDIUMTEXT)", "CREATE TABLE small (id INT PRIMARY KEY)")
	capture, apply := j.startSynced()
	count := j.audit("SELECT (SELECT count(*) FROM st_big) + (SELECT count(*) FROM st_small)", "0", strconv.Itoa(rows+2))
	checkMemory := apply.watchMemory(256 << 20)
	j.exec("SET binlog_transaction_compression = ON", "BEGIN", "INSERT INTO small VALUES (1)",
		"INSERT INTO big SELECT n, REPEAT('x', 100000) FROM "+numbers(rows), "INSERT INTO small VALUES (2)", "COMMIT")
	j.awaitOffsets("big", rows/10)
	capture.kill()
	j.startCapture()
	j.awaitRows("SELECT count(*) FROM st_big", strconv.Itoa(rows))
	count.mustBeRight(t)
	checkMemory()
}

func TestDeferrableConstraintsOfTheTargetHold(t *testing.T) {
	t.Parallel()
	j := newTransactionJob(t)
	j.createItems("parent", 50)
	j.createChild("child", "parent", cascades, 100, 50)
	j.createChild("grandchild", "child", cascades, 100, 100)
	j.startSynced()
	j.execTarget("ALTER TABLE st_parent ADD UNIQUE (name) DEFERRABLE",
		"ALTER TABLE st_child ADD FOREIGN KEY (parent) REFERENCES st_parent DEFERRABLE",
		"ALTER TABLE st_grandchild ADD FOREIGN KEY (parent) REFERENCES st_child DEFERRABLE")
	next := func(round int) []string {
		id := 1000 + round
		return []string{
			fmt.Sprintf("INSERT INTO parent (id, name) VALUES (%d, 'p%[1]d')", id), fmt.Sprintf("INSERT INTO child (id, parent) VALUES (%d, %[1]d)", id),
			fmt.Sprintf("INSERT INTO grandchild VALUES (%d, %[1]d)", id), fmt.Sprintf("DELETE FROM parent WHERE id = %d", id-3),
			"UPDATE parent SET name = IF(name = 'item 1', 'item 2', 'item 1') WHERE id IN (1, 2)",
		}
	}
	writes := j.startLoad(next)
	writes.awaitCommits(40)
	j.exec("ALTER TABLE child ADD note INT DEFAULT 1", "ALTER TABLE parent ADD note INT")
	writes.awaitCommits(40)
	writes.stop()
	j.settle()
}

func TestStatusNamesTheTablesOutsideTheGuarantee(t *testing.T) {
	t.Parallel()
	j := newTransactionJob(t)
	j.createLedger(20_000, "PRIMARY KEY")
	j.capture.More["snapshot.rows_per_second"] = "50"
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("fence")
	j.awaitFence()
	j.awaitStatus(j.applyStatus, "outside the guarantee", func(s summary) bool {
		return len(s.Notes) == 1 && strings.HasSuffix(s.Notes[0], "finish: "+j.name+".ledger")
	})
}

func TestTransactionsGoOnAfterTheirCutsAreLost(t *testing.T) {
	t.Parallel()
	j := newTransactionJob(t)
	j.createBank()
	_, apply := j.startSynced()
	total := j.auditBank()
	apply.stop()
	j.commit(20, transfer)
	j.awaitStatus(j.captureStatus, "current", current)
	j.deleteRecords(j.name + "-millrace-cuts")
	j.startApply()
	j.awaitEqual(bankTables...)
	total.mustBeRight(t)

	j.resync("--all")
	j.commit(20, transfer)
	j.settle()
}

// Each partition's first fetch reaches far past the first cuts.
func TestBacklogOnManyPartitionsStaysInBoundedMemory(t *testing.T) {
	t.Parallel()
	j := newTransactionJob(t)
	j.capture.Kafka.Partitions = 40
	j.exec("CREATE TABLE big (id INT PRIMARY KEY, body TEXT)")
	_, apply := j.startSynced()
	apply.stop()
	j.exec("SET binlog_transaction_compression = ON")
	for round := range 12 {
		j.exec(fmt.Sprintf("INSERT INTO big (id, body) SELECT %d + n, REPEAT('x', 8000) FROM %s", round*4000, numbers(4000)), fmt.Sprintf("ALTER TABLE fence ADD c%d INT", round))
	}
	j.awaitOffsets("big", 48_000)
	checkMemory := j.startApply().watchMemory(300 << 20)
	j.awaitRows("SELECT count(*) FROM st_big", "48000")
	checkMemory()
}

func TestGoingBackToASavepointShowsNoHalfReplay(t *testing.T) {
	t.Parallel()
	j := newTransactionJob(t)
	j.createBank()
	capture, _ := j.startSynced()
	j.captureCommand(0, "savepoint", "old")
	j.commit(60, func(round int) []string { // without the keyless table, which would be resynced
		statements := transfer(round)
		return []string{statements[0], statements[1], statements[3], statements[3]}
	})
	j.settle()
	total := j.auditBank()
	capture.stop()
	j.startFrom("old")
	j.settle()
	total.mustBeRight(t)
}
