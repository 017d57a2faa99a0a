package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	chaosLedgerRows = 50_000
	chaosStockRows  = 10_000
	// resyncInterval leaves some resyncs the time to finish, and interrupts others.
	resyncInterval = 4 * time.Second
)

// steadyTables get no DDL. The ledger and the keyless journal are never resynced on request, so they keep the trace of
// any change that is lost or doubled. The stock and the keyless heap are resynced over and over.
var steadyTables = []string{"ledger", "journal", "stock", "heap"}

// workload is a steady load, and beside it the drift generator's tables with their foreign keys and DDL.
type workload struct {
	*drift
	next   func(round int) []string
	writes *load // nil while paused
	// rounds belongs to the load while one runs.
	rounds     int
	request    *service
	lastResync time.Time
}

func newWorkload(j *job, seed uint64) *workload {
	j.t.Helper()
	j.capture.Source.Tables = []string{j.name + `\.[a-z].*`}
	j.capture.Kafka.Partitions, j.capture.Snapshot.ChunkRows = 4, 200
	w := &workload{drift: &drift{generator: generator{rand.New(rand.NewPCG(seed, 2))}, job: j}, lastResync: time.Now()}
	w.connect()
	w.createSchema()
	j.createLedger(chaosLedgerRows, "PRIMARY KEY")
	j.exec("CREATE TABLE stock (id INT PRIMARY KEY, v INT)", "INSERT INTO stock SELECT n, 0 FROM "+numbers(chaosStockRows))
	j.createBag("journal")
	j.createBag("heap")

	ledger, g := churn(chaosLedgerRows), generator{rand.New(rand.NewPCG(seed, 3))}
	// The count goes on across loads, and past a transaction that a crash left in doubt, so no id of the ledger returns.
	w.next = func(int) []string {
		w.rounds++
		id := func() int { return 1 + g.IntN(chaosStockRows) }
		switch w.rounds % 4 {
		case 0:
			return ledger(w.rounds / 4)
		case 1:
			return stirBag(g, "journal")
		case 2:
			return stirBag(g, "heap")
		}
		return []string{
			fmt.Sprintf("UPDATE stock SET v = v + 1 WHERE id IN (%d, %d, %d)", id(), id(), id()),
			fmt.Sprintf("DELETE FROM stock WHERE id = %d", id()),
			fmt.Sprintf("REPLACE INTO stock VALUES (%d, 0), (%d, 0)", id(), id()),
		}
	}
	return w
}

func (w *workload) connect() {
	w.conn = w.job.connect(w.job.name)
	// A paused capture may hold DDL up, but not for good.
	w.do("SET lock_wait_timeout = %d", int(patience.Seconds()))
}

// reconnect follows a crash of MySQL, which has ended the load.
func (w *workload) reconnect() {
	if w.writes != nil {
		<-w.writes.done
		w.writes = nil
	}
	w.job.src = w.job.connect(w.job.name)
	w.connect()
	w.resume()
}

func (w *workload) resume() {
	if w.writes == nil {
		w.writes = w.job.startLoad(w.next)
	}
	w.writes.awaitCommits(0) // fails if the load has ended
}

func (w *workload) pause() {
	w.writes.stop()
	w.writes = nil
}

func (w *workload) capturedNow() []string {
	w.readSchema()
	return w.captured()
}

// step runs between two faults, while MySQL is up.
func (w *workload) step() {
	w.resume()
	w.tables = where(w.tables, func(t driftTable) bool { return !slices.Contains(steadyTables, t.name) })
	w.transaction()
	switch loose := pick(w.generator, where(w.tables, driftTable.loose)...).name; w.IntN(30) {
	case 0, 1, 2, 3, 4, 5:
		w.alterColumns()
	case 6:
		w.do("TRUNCATE %s", loose)
	case 7:
		w.cutOver(loose)
		w.readSchema()
	case 8:
		w.do("DROP TABLE %s", loose)
		w.createLoose(loose)
	}
	if time.Since(w.lastResync) > resyncInterval && (w.request == nil || w.request.exited()) {
		j := w.job
		w.note("resync")
		w.lastResync = time.Now()
		w.request = j.launchCapture("resync", j.name+".stock", j.name+".heap")
		w.request.mayExit = true // a command does not wait for a server that is down
	}
}
