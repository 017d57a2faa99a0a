package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

// createLedger creates the table that a load writes to. The rows bypass the binlog, which every other job on the
// server would have to read past.
func (j *job) createLedger(rows int, key string) {
	j.t.Helper()
	j.exec("CREATE TABLE ledger (id BIGINT NOT NULL, version BIGINT NOT NULL, amount DECIMAL(12,2), note VARCHAR(40), " + key + " (id))")
	j.exec("SET " + dialect("cte_max_recursion_depth", "max_recursive_iterations") + " = 10000")
	j.execUnlogged("INSERT INTO ledger SELECT n, 0, n / 100, MD5(n) FROM "+numbers(rows)+" ORDER BY n", "ANALYZE TABLE ledger")
}

// load writes to the source without pause, on a connection of its own.
type load struct {
	job     *job
	commits atomic.Int64
	cancel  context.CancelFunc
	done    chan struct{}
	err     error // set before done is closed
}

// startLoad commits the statements that next returns for round 0, 1 and so on, one transaction a round.
func (j *job) startLoad(next func(round int) []string) *load {
	j.t.Helper()
	conn := j.connect(j.name)
	ctx, cancel := context.WithCancel(j.t.Context())
	l := &load{job: j, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		l.err = l.run(ctx, conn, next)
	}()
	j.t.Cleanup(func() { <-l.done })
	return l
}

func (l *load) run(ctx context.Context, conn *client.Conn, next func(round int) []string) error {
	// An unpaced writer would take one of two processors from the services.
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	for round := 0; ; round++ {
		if err := execAll(conn, append(append([]string{"BEGIN"}, next(round)...), "COMMIT")...); err != nil {
			return err
		}
		l.commits.Add(1)
		select {
		case <-ctx.Done():
			return nil
		case <-pace.C:
		}
	}
}

// awaitCommits waits for that many more transactions.
func (l *load) awaitCommits(count int64) {
	l.job.t.Helper()
	goal := l.commits.Load() + count
	l.job.await("writes to the source", func() error {
		select {
		case <-l.done:
			l.job.t.Fatalf("the writer ended: %v", l.err)
		default:
		}
		return unless(l.commits.Load() >= goal, "%d commits of %d", l.commits.Load(), goal)
	})
}

func (l *load) stop() {
	l.job.t.Helper()
	l.cancel()
	<-l.done
	must(l.job.t, l.err)
}

// churn changes rows all over a ledger. Every update raises the version and no id returns, so with a primary key no
// two changes look alike.
func churn(rows int) func(round int) []string {
	random := rand.New(rand.NewPCG(1, uint64(rows)))
	return func(round int) []string {
		id, fresh := func() int { return 1 + random.IntN(rows) }, rows+1+2*round
		return []string{
			fmt.Sprintf("UPDATE ledger SET version = version + 1 WHERE id IN (%d, %d, %d, %d, %d)", id(), id(), id(), id(), fresh-2),
			fmt.Sprintf("UPDATE ledger SET version = version + 1, note = 'hot' WHERE id = %d LIMIT 1", 1+round%7*(rows/7)),
			fmt.Sprintf("DELETE FROM ledger WHERE id = %d LIMIT 1", id()),
			fmt.Sprintf("INSERT INTO ledger VALUES (%d, 0, NULL, 'new')", fresh),
			fmt.Sprintf("UPDATE ledger SET id = %d WHERE id = %d LIMIT 1", fresh+1, id()),
		}
	}
}

// commit runs a load for at least that many transactions.
func (j *job) commit(count int64, next func(round int) []string) {
	j.t.Helper()
	writes := j.startLoad(next)
	writes.awaitCommits(count)
	writes.stop()
}

// stirBag changes a table of createBag.
func stirBag(g generator, table string) []string {
	return []string{
		fmt.Sprintf("INSERT INTO %s (a, b) VALUES (%d, 0)", table, g.IntN(bagValues)),
		fmt.Sprintf("UPDATE %s SET b = b + 1 WHERE a = %d LIMIT 2", table, g.IntN(bagValues)),
		fmt.Sprintf("DELETE FROM %s WHERE a = %d LIMIT 1", table, g.IntN(bagValues)),
	}
}

// churnWithBag is churn for a job that also has the table bag, which would show any write that is repeated.
func churnWithBag(rows int) func(round int) []string {
	ledger, g := churn(rows), generator{rand.New(rand.NewPCG(1, 1))}
	return func(round int) []string { return append(ledger(round), stirBag(g, "bag")...) }
}

// inTurn lets one load go on where the last one stopped.
func inTurn(next func(round int) []string) func(int) []string {
	round := -1
	return func(int) []string {
		round++
		return next(round)
	}
}
