package integration

import (
	"fmt"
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
	must(t, r.replica.Exec("SET sql_log_bin = 0", "ALTER USER "+stack.SourceUser+" IDENTIFIED BY '"+r.primary.SourcePassword+"'",
		"FLUSH BINARY LOGS", follow, "START REPLICA"))
	return r
}

// awaitReplica waits until the replica has all that the primary has.
func (r replicaSet) awaitReplica(j *job) {
	j.t.Helper()
	end := j.binlogStatus()
	conn, err := r.replica.Connect("")
	must(j.t, err)
	defer conn.Close()
	j.await("the replica", func() error {
		result, err := conn.Execute(fmt.Sprintf("SELECT COALESCE(%s('%s', %d, 1), -1)", dialect("SOURCE_POS_WAIT", "MASTER_POS_WAIT"), end.file, end.offset))
		must(j.t, err)
		events, err := result.GetInt(0, 0)
		must(j.t, err)
		return unless(events >= 0, "it is not at %s:%d", end.file, end.offset)
	})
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
	if otherHost != "" {
		j.capture.More["source.other_hosts"] = "['" + otherHost + "']"
	}
	j.running = j.startCapture()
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
		must(t, r.replica.Exec("STOP REPLICA"))
		defer func() { must(t, r.replica.Exec("START REPLICA")) }()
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
		must(t, r.replica.Exec("STOP REPLICA", "RESET REPLICA ALL"))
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
	must(t, r.replica.Exec("STOP REPLICA", "RESET REPLICA ALL"))
	j.address.switchTo(r.replica.Addr)
	j.running.awaitGap()

	j.moveTo(r.replica)
	j.resync("--all")
	j.startCapture()
	j.awaitRepair()
}
