package integration

import (
	"syscall"
	"testing"
	"time"
)

// startBusyJob returns a job in step and under load. Its keyless table would show any write that is repeated.
func startBusyJob(t *testing.T) (j *job, capture, apply *service, writes *load) {
	t.Helper()
	const rows = 1000
	j = newJob(t, gtid)
	j.capture.Kafka.Partitions, j.apply.Kafka.Group = 8, j.name+"-members"
	j.createFence()
	j.createLedger(rows, "PRIMARY KEY")
	j.createBag("bag")
	capture, apply = j.startSynced()
	return j, capture, apply, j.startLoad(churnWithBag(rows))
}

func (l *load) finishAndAudit() {
	j := l.job
	j.t.Helper()
	l.awaitCommits(20)
	l.stop()
	j.settle()
	j.stopAll()
	for _, s := range j.services {
		s.mustNotResync("ledger", "bag")
	}
	j.auditLedger()
}

func TestApplyScalesToFourMembersAndBack(t *testing.T) {
	t.Parallel()
	j, _, first, writes := startBusyJob(t)
	members := []*service{first}
	for len(members) < 4 {
		members = append(members, j.startApply())
		j.awaitOwners("ledger", len(members))
		j.awaitFence()
	}
	j.exec("ALTER TABLE ledger ADD INDEX (version)", "ALTER TABLE bag ADD COLUMN c INT DEFAULT 7", "ALTER TABLE ledger MODIFY note VARCHAR(50)")
	for len(members) > 1 {
		members[0].stop()
		members = members[1:]
		j.awaitOwners("ledger", len(members))
		j.awaitFence()
	}
	writes.finishAndAudit()
}

func TestPausedMemberWakesAfterItsPartitionsMoved(t *testing.T) {
	t.Parallel()
	j, _, paused, writes := startBusyJob(t)
	// Held-up writes make sure that the member wakes with records which are stale by then.
	j.execTarget("BEGIN", "LOCK st_ledger, st_bag")
	j.awaitRows("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))", "t")
	writes.awaitCommits(30)
	must(t, paused.process.Signal(syscall.SIGSTOP))
	j.execTarget("COMMIT")

	other := j.startApply()
	writes.awaitCommits(30)
	writes.stop()
	j.settle()

	must(t, paused.process.Signal(syscall.SIGCONT))
	j.awaitOwners("ledger", 2)
	other.stop()
	j.startLoad(func(int) []string { return []string{"UPDATE ledger SET version = version + 1 LIMIT 20"} }).finishAndAudit()
}

// A frozen capture keeps its connections, as one on a lost host does, so only the lease's time frees the standby.
func TestStandbyTakesOverFromAFrozenCapture(t *testing.T) {
	t.Parallel()
	j, frozen, _, writes := startBusyJob(t)
	standby := j.startCapture()
	standby.awaitOutput("standing by")
	must(t, frozen.process.Signal(syscall.SIGSTOP))
	began := time.Now()
	standby.awaitStreaming()
	t.Logf("the standby took over in %s", time.Since(began).Round(100*time.Millisecond))
	j.awaitFence()

	must(t, frozen.process.Signal(syscall.SIGCONT))
	frozen.awaitOutput("standing by")
	writes.finishAndAudit()
	if standby.logged(`msg="trying again"`) {
		t.Error("the capture that woke has fenced its successor")
	}
}

func TestStandbyCaptureTakesOver(t *testing.T) {
	t.Parallel()
	const rows = 1000
	j := newJob(t, gtid)
	j.createFence()
	j.createLedger(rows, "PRIMARY KEY")
	first, _ := j.startSynced()
	writes := j.startLoad(churn(rows))
	standby := j.startCapture()
	standby.awaitOutput("standing by")
	j.awaitFence()
	if standby.logged("msg=streaming") {
		t.Fatal("the standby streams beside the first capture")
	}

	first.kill()
	standby.awaitStreaming()
	writes.awaitCommits(20)
	writes.stop()
	j.settle()
	j.stopAll()
	standby.mustNotResync("ledger")
	j.auditLedger()
}

func TestTwoApplyMembersShareATable(t *testing.T) {
	t.Parallel()
	const rows, partitions = 20_000, 4
	j := newJob(t, plain)
	j.capture.Kafka.Partitions = partitions
	j.apply.Kafka.Group = j.name + "-members"
	j.createLedger(rows, "PRIMARY KEY")
	writes := j.startLoad(churn(rows))
	j.startCapture()
	// Starting together, they also race to create the target's tables.
	first := j.startApply()
	j.startApply()
	j.awaitOwners("ledger", 2)
	writes.awaitCommits(100)

	first.stop()
	j.awaitOwners("ledger", 1)
	j.startApply()
	j.awaitOwners("ledger", 2)
	writes.awaitCommits(100)
	writes.stop()
	j.awaitEqual()
	j.stopAll()

	offsets, err := admin.FetchOffsets(t.Context(), j.apply.Kafka.Group)
	must(t, err)
	for p := range int32(partitions) {
		if offset, ok := offsets.Lookup(j.topic("ledger"), p); !ok || offset.At <= 0 {
			t.Errorf("the group has committed no offset on partition %d", p)
		}
	}
}

// awaitOwners waits until that many members of apply's group have partitions of a table.
func (j *job) awaitOwners(table string, want int) {
	j.t.Helper()
	j.await("the group to share out "+table, func() error {
		groups, err := admin.DescribeGroups(j.t.Context(), j.apply.Kafka.Group)
		if err != nil {
			return err
		}
		owners := 0
		for _, member := range groups[j.apply.Kafka.Group].Members {
			assigned, ok := member.Assigned.AsConsumer()
			if !ok {
				continue
			}
			for _, topic := range assigned.Topics {
				if topic.Topic == j.topic(table) && len(topic.Partitions) > 0 {
					owners++
				}
			}
		}
		return unless(owners == want, "%d members own partitions, want %d", owners, want)
	})
}
