package integration

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const failoverRows = 1000

// replicaSet is a MySQL server and its replica.
type replicaSet struct {
	primary, replica *source
}

func startReplicaSet(t *testing.T, gtids bool) replicaSet {
	t.Helper()
	r := replicaSet{&source{name: "primary"}, &source{name: "replica"}}
	var g errgroup.Group
	for i, s := range []*source{r.primary, r.replica} {
		g.Go(func() (err error) {
			flags := append(gtidFlags(gtids), fmt.Sprint("--server-id=", i+1))
			if stack.IsMariaDB() && !gtids { // it always has them, but this keeps the primary's out of the replica's binlog
				flags = append(flags, "--skip-log-slave-updates")
			}
			s.MySQL, err = stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: flags})
			return stopLater(t, s.MySQL, err)
		})
	}
	must(t, g.Wait())
	r.replica.SourcePassword = r.primary.SourcePassword
	follow := fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = '%s',
		SOURCE_PASSWORD = '%s', GET_SOURCE_PUBLIC_KEY = 1`, r.primary.Port, stack.SourceUser, r.primary.SourcePassword)
	if stack.IsMariaDB() {
		follow = fmt.Sprintf(`CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = '%s',
			MASTER_PASSWORD = '%s', MASTER_USE_GTID = slave_pos`, r.primary.Port, stack.SourceUser, r.primary.SourcePassword)
	} else if gtids {
		follow += ", SOURCE_AUTO_POSITION = 1"
	}
	// With a file more, no position of the primary's means the same on the replica.
	r.onReplica(t, "SET sql_log_bin = 0", "ALTER USER "+stack.SourceUser+" IDENTIFIED BY '"+r.primary.SourcePassword+"'",
		"FLUSH BINARY LOGS", follow, "START REPLICA")
	return r
}

func (r replicaSet) onReplica(t *testing.T, statements ...string) {
	t.Helper()
	conn, err := r.replica.Connect("")
	must(t, err)
	defer conn.Close()
	must(t, execAll(conn, statements...))
}

// awaitReplica waits until the replica has all that the primary has.
func (r replicaSet) awaitReplica(j *job) {
	j.t.Helper()
	end := j.binlogEnd()
	conn, err := r.replica.Connect("")
	must(j.t, err)
	defer conn.Close()
	j.await("the replica", func() error {
		result, err := conn.Execute(fmt.Sprintf("SELECT COALESCE(%s('%s', %s, 1), -1)", dialect("SOURCE_POS_WAIT", "MASTER_POS_WAIT"), end[0], end[1]))
		must(j.t, err)
		events, err := result.GetInt(0, 0)
		must(j.t, err)
		return unless(events >= 0, "it is not at %s:%s", end[0], end[1])
	})
}

// moveTo makes s the server that the test writes to and compares with.
func (j *job) moveTo(s *source) {
	j.t.Helper()
	j.source = s
	j.src = j.connect(j.name)
}

// inAnotherDomain gives a position on MariaDB a second GTID.
func (j *job) inAnotherDomain(statements ...string) {
	j.t.Helper()
	j.exec("/*M! SET gtid_domain_id = 7 */")
	j.exec(statements...)
	j.exec("/*M! SET gtid_domain_id = DEFAULT */")
}

// inTurn lets one load go on where the last one stopped.
func inTurn(next func(round int) []string) func(int) []string {
	round := -1
	return func(int) []string {
		round++
		return next(round)
	}
}

// commit runs a load for at least that many transactions.
func (j *job) commit(count int64, next func(round int) []string) {
	j.t.Helper()
	writes := j.startLoad(next)
	writes.awaitCommits(count)
	writes.stop()
}

// failoverJob is in step with the primary, which it reaches through a proxy.
type failoverJob struct {
	*job
	address *proxy
	running *service
	writes  func(round int) []string
}

func newFailoverJob(t *testing.T, r replicaSet, otherHost string) failoverJob {
	t.Helper()
	j := failoverJob{job: newJob(t, r.primary), writes: inTurn(churn(failoverRows))}
	j.address = j.proxySource()
	j.capture.Kafka.Partitions = 2
	j.createFence()
	j.createItems("items", 20)
	// The rows that createLedger adds would not reach the replica.
	j.createLedger(0, "PRIMARY KEY")
	j.exec("INSERT INTO ledger SELECT n, 0, NULL, NULL FROM " + numbers(failoverRows))
	config := yamlOf(t, j.capture)
	if otherHost != "" {
		config = strings.Replace(config, `"source": {`, `"source": {"other_hosts": ["`+otherHost+`"],`, 1)
	}
	j.running = j.start("capture", "--config", configFile(t, config))
	j.startApply()
	j.inAnotherDomain("UPDATE items SET name = 'elsewhere' WHERE id = 20")
	j.commit(20, j.writes)
	j.settle()
	return j
}

func TestFailoverByGTID(t *testing.T) {
	t.Parallel()
	r := startReplicaSet(t, true)

	t.Run("to a replica that lacks published transactions", func(t *testing.T) {
		j := newFailoverJob(t, r, "")
		r.awaitReplica(j.job)
		r.onReplica(t, "STOP REPLICA")
		defer r.onReplica(t, "START REPLICA")
		j.exec(gapWrites...)
		j.settle()

		j.address.switchTo(r.replica.Addr)
		j.running.awaitGap()
		j.running.mustPrint("lacks the transactions")
		j.moveTo(r.replica)
		j.resync("--all")
		j.startCapture()
		j.awaitEqual()
		j.stopAll()
	})

	// One loss of the primary serves both ways to find the replica.
	t.Run("behind one address and from a list", func(t *testing.T) {
		behindAddress, fromList := newFailoverJob(t, r, ""), newFailoverJob(t, r, r.replica.Addr)
		jobs := []failoverJob{behindAddress, fromList}
		for _, j := range jobs {
			j.address.stall(patience)
		}
		// Capture can get these only from the replica.
		for _, j := range jobs {
			j.commit(20, j.writes)
			j.inAnotherDomain("ALTER TABLE items ADD COLUMN size INT DEFAULT 7", "DELETE FROM items WHERE id < 5")
		}
		r.awaitReplica(fromList.job)
		r.primary.Kill()
		r.onReplica(t, "STOP REPLICA", "RESET REPLICA ALL")
		behindAddress.address.switchTo(r.replica.Addr)
		fromList.address.close()

		for _, j := range jobs {
			j.moveTo(r.replica)
			j.commit(20, j.writes)
			j.settle()
			j.stopAll()
			j.running.mustNotResync("ledger", "items")
			j.auditLedger()
		}
	})
}

func TestFailoverWithoutGTIDsIsRefused(t *testing.T) {
	t.Parallel()
	r := startReplicaSet(t, false)
	j := newFailoverJob(t, r, "")
	j.address.stall(patience)
	j.exec(gapWrites...)
	r.awaitReplica(j.job)
	r.primary.Kill()
	r.onReplica(t, "STOP REPLICA", "RESET REPLICA ALL")
	j.address.switchTo(r.replica.Addr)
	j.running.awaitGap()

	j.moveTo(r.replica)
	j.resync("--all")
	j.startCapture()
	j.awaitRepair()
}

// newOwnJob returns a job on a server whose global state it may change.
func newOwnJob(t *testing.T, flags ...string) *job {
	t.Helper()
	server, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: flags})
	must(t, stopLater(t, server, err))
	return newJob(t, &source{server, "own"})
}
