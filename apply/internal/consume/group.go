package consume

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

const (
	// sessionTimeout is how long a silent member keeps its partitions.
	sessionTimeout = 10 * time.Second
	// fetchBytes is compressed, and so a fraction of what a fetch costs in memory.
	fetchBytes = 2 << 20
)

// A client id is the host's prefix, the process id, and a part that tells containers with equal ones apart.
var (
	hostname, _ = os.Hostname() // without one, eviction only errs more often
	hostPrefix  = "millrace-apply/" + hostname + "/"
	clientID    = hostPrefix + strconv.Itoa(os.Getpid()) + "/" + rand.Text()[:8]
)

// reading are the options of the client that reads the tables' topics.
var reading = []kgo.Opt{
	kgo.ConsumeResetOffset(kgo.NoResetOffset()), // by default, a gap is skipped in silence
	kgo.KeepControlRecords(),                    // a barrier's offset can lie after a marker
	kgo.FetchMaxBytes(fetchBytes),
	kgo.FetchMaxPartitionBytes(fetchBytes),
}

// share enters the group for a share of the partitions, subscribed to the tables that the target has.
func (m *Member) share(ctx context.Context) error {
	m.evictDead(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.join(ctx, append(slices.Clip(reading),
		kgo.ConsumeTopics(m.activeTopics()...),
		kgo.BlockRebalanceOnPoll(),
		kgo.AdjustFetchOffsetsFn(m.assigned),
		kgo.OnPartitionsRevoked(m.revoked),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { m.release(lost) }),
	)...)
	m.client = m.member
	return err
}

func (m *Member) join(ctx context.Context, options ...kgo.Opt) (err error) {
	memberCtx, endMember := context.WithCancel(context.WithoutCancel(ctx))
	m.endMember = endMember
	m.member, err = kafka.Connect(ctx, m.Kafka, append(options,
		kgo.WithContext(memberCtx),
		kgo.ClientID(clientID),
		kgo.ConsumerGroup(m.Target.Group),
		kgo.SessionTimeout(sessionTimeout),
		kgo.RebalanceTimeout(sessionTimeout), // the marks make it safe to go on without a slow member
		kgo.HeartbeatInterval(500*time.Millisecond),
		kgo.AutoCommitMarks(),
		kgo.AutoCommitInterval(time.Second),
	)...)
	return err
}

// evictDead removes this process's earlier members, and those that died on this host, for whom the group
// would wait until their sessions time out. A mistake only makes a live member join again.
func (m *Member) evictDead(ctx context.Context) {
	groups, _ := kadm.NewClient(m.admin).DescribeGroups(ctx, m.Target.Group) // on failure, the timeout does the job
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = m.Target.Group
	for _, member := range groups[m.Target.Group].Members {
		// Only a first run judges others, so two that mistake each other for dead do not go on in turn.
		if member.ClientID == clientID || m.First && diedHere(member.ClientID) {
			request.Members = append(request.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
		}
	}
	if len(request.Members) > 0 {
		_, _ = request.RequestWith(ctx, m.admin)
	}
}

func diedHere(client string) bool {
	var pid int
	rest, local := strings.CutPrefix(client, hostPrefix)
	_, err := fmt.Sscanf(rest, "%d/", &pid)
	return local && err == nil && (pid == os.Getpid() || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH))
}

// leave commits the offsets and hands the partitions over.
func (m *Member) leave() {
	if m.member == nil {
		return
	}
	if m.client != nil && m.client != m.member {
		m.client.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	m.member.AllowRebalance()
	_ = m.member.LeaveGroupContext(ctx) // on failure, the timeout does the job
	m.endMember()
	m.member.Close()
}

// assigned starts partitions at their marks. The group's offsets in Kafka only report progress.
func (m *Member) assigned(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	if len(offsets) == 0 {
		return offsets, nil
	}
	if err := m.checkTopics(ctx); errors.Is(err, control.ErrGap) {
		m.fail(err)
		return nil, err
	} else if err != nil {
		return nil, err
	}
	var marks map[target.Partition]int64
	err := m.withCatalog(context.WithoutCancel(ctx), func(ctx context.Context) (err error) { // a rebalance must not close the connection
		marks, err = m.catalog.Marks(ctx, slices.Collect(maps.Keys(offsets))...)
		return err
	})
	if err != nil {
		m.fail(err)
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, numbers := range offsets {
		for number := range numbers {
			id := target.Partition{Topic: name, Number: number}
			numbers[number] = kgo.NewOffset().At(m.own(id, marks[id]).fetched)
		}
	}
	return offsets, nil
}

// own takes a partition at its mark, unless the member has it.
func (m *Member) own(id target.Partition, mark int64) *partition {
	if m.partitions[id] == nil {
		t := m.tables[id.Topic]
		p := &partition{Partition: id, table: t, mark: mark, position: mark, fetched: mark}
		m.partitions[id], t.partitions = p, append(t.partitions, p)
	}
	return m.partitions[id]
}

func (m *Member) revoked(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	if m.release(revoked); len(revoked) > 0 {
		_ = client.CommitMarkedOffsets(ctx) // the next owner starts from the marks
	}
}

// release drops partitions, once the writes under way have ended.
func (m *Member) release(partitions map[string][]int32) {
	if len(partitions) == 0 { // also when a client that never joined closes, while share holds the lock
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			id := target.Partition{Topic: topic, Number: number}
			p := m.partitions[id]
			if p == nil {
				continue
			}
			m.account(p, -sizeOf(p.queue))
			p.queue = nil
			for p.released = true; p.busy; {
				m.changed.Wait()
			}
			delete(m.partitions, id)
			p.table.partitions = slices.DeleteFunc(p.table.partitions, func(other *partition) bool { return other == p })
			m.consider(p.table)
		}
	}
	m.client.ResumeFetchPartitions(partitions)
	m.changed.Broadcast()
}
