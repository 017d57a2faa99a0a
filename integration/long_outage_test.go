//go:build long

package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const (
	// outageTime outlasts every timeout of a write.
	outageTime = 90 * time.Second
	// outageMegabytes is what either service may hold, however much piles up.
	outageMegabytes = 300
)

// underHeavyLoad calls outage while the source writes several megabytes a second, and checks the recovery.
func (j *job) underHeavyLoad(outage func(pass func())) {
	const rows, rowsPerCommit, rowBytes = 1000, 10, 4000
	j.capture.Kafka.Partitions = 4
	j.createFence()
	j.exec("CREATE TABLE ledger (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, padding TEXT)",
		fmt.Sprintf("INSERT INTO ledger SELECT n, 0, REPEAT('x', %d) FROM %s", rowBytes, numbers(rows)))
	capture, apply := j.startSynced()
	defer capture.watchMemory(outageMegabytes)()
	defer apply.watchMemory(outageMegabytes)()
	writes := j.startLoad(func(round int) []string {
		return []string{fmt.Sprintf("UPDATE ledger SET version = version + 1 WHERE id > %d ORDER BY id LIMIT %d", round*rowsPerCommit%rows, rowsPerCommit)}
	})
	j.awaitFence()

	megabytes := func() int64 { return writes.commits.Load() * rowsPerCommit * 2 * rowBytes >> 20 }
	outage(func() {
		for began, before := time.Now(), megabytes(); time.Since(began) < outageTime || megabytes()-before < 3*outageMegabytes/2; {
			writes.awaitCommits(100)
		}
	})
	back := time.Now()
	writes.stop()
	j.settle()
	j.t.Logf("equal %s after the outage, with %d MB of changes", since(back), megabytes())
	j.stopAll()
	capture.mustNotResync("ledger")
	j.auditLedger()
}

// A target that hangs fills apply's queues, and one that is gone makes it start over and over.
func TestTargetDownForMinutes(t *testing.T) {
	t.Parallel()
	target, err := stack.StartPostgres(t.Context(), stack.PostgresOptions{})
	must(t, stopLater(t, target, err))
	j := newJobOn(t, gtid, target)
	toTarget := j.proxyTarget()
	j.underHeavyLoad(func(pass func()) {
		toTarget.stall(time.Hour)
		pass()
		target.Kill()
		toTarget.switchTo(target.Addr)
		pass()
		must(t, target.Restart(t.Context()))
		j.reconnectTarget()
	})
}

func TestKafkaDownPastItsTransactionTimeout(t *testing.T) {
	must(t, replaceKafka(t, stack.KafkaOptions{}))
	newJob(t, plain).underHeavyLoad(func(pass func()) {
		kafka.Kill()
		pass()
		must(t, kafka.Restart(t.Context()))
	})
}

func TestEveryConnectionGoesSilent(t *testing.T) {
	c := newChaos(t, *chaosSeed)
	for range 3 {
		for range 5 {
			c.work.step()
			c.work.writes.awaitCommits(20)
		}
		c.inject(fault{name: "silence every connection for good", inject: c.silenceAll})
		silenced := time.Now()
		c.recoverAndCompare()
		t.Logf("equal %s after the silence began at %s", since(silenced), silenced.UTC().Format(time.TimeOnly))
	}
	c.stopAll()
	c.auditLedger()
}
