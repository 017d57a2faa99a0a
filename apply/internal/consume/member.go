// Package consume is one member of apply's consumer group. It queues each
// partition's records, hands them to writers in batches, and holds a partition
// at a barrier until that has run.
package consume

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Counters outlive a run.
type Counters struct {
	// Records counts what has been written, and Partitions what the member owns.
	Records, Partitions atomic.Int64
	// Lag is the number of offsets that the member's partitions are behind.
	Lag atomic.Int64
}

// Member is one run of a member.
type Member struct {
	Kafka    config.Kafka
	Target   *postgres.Target
	Counters *Counters
	// First is set for the first run of a process.
	First bool

	// client is in the group. admin reads the control topic, and asks the brokers' other questions.
	client, admin *kgo.Client
	endClient     func()
	// catalog is the connection for marks and bookkeeping, guarded by catalogMu.
	catalog   *postgres.Conn
	catalogMu sync.Mutex
	// fail ends the run from one of the client's callbacks.
	fail context.CancelCauseFunc

	// mu guards everything below, and the tables and partitions. changed is signalled after any change to them.
	mu         sync.Mutex
	changed    *sync.Cond
	tables     map[string]*table // by topic
	partitions map[postgres.Partition]*partition
	// ready and runnable are the work that waits for a writer.
	ready    []*partition
	runnable []*barrier
	// queued is the size of the records that are fetched and not yet written.
	queued int
	// barriers is the size of those that are read and not yet run, and controlNext is the offset after them.
	barriers    int
	controlNext int64
	stopping    bool
}

// Run applies until stop ends, which lets the writes under way finish, or until something fails.
func (m *Member) Run(stop context.Context) error {
	ctx, drainOnStop, cancel := service.Work(stop)
	defer cancel()
	m.changed, m.tables, m.partitions = sync.NewCond(&m.mu), map[string]*table{}, map[postgres.Partition]*partition{}

	var err error
	if m.catalog, err = m.Target.Connect(ctx); err != nil {
		return err
	}
	defer m.catalog.Close()
	setUp, cancelSetUp := context.WithTimeout(ctx, catalogTimeout)
	defer cancelSetUp()
	if err := m.catalog.SetUp(setUp); err != nil {
		return err
	}
	if m.admin, err = kafka.Connect(ctx, m.Kafka); err != nil {
		return err
	}
	defer m.admin.Close()
	if err := m.resume(ctx); err != nil {
		return err
	}

	ctx, m.fail = context.WithCancelCause(ctx)
	defer m.fail(nil)
	if err := m.join(ctx); err != nil {
		return err
	}
	defer m.leave()
	slog.Info("applying", "group", m.Target.Group, "tables", len(m.tables))

	drainOnStop()
	group, groupCtx := errgroup.WithContext(ctx)
	defer context.AfterFunc(stop, m.stop)()
	defer context.AfterFunc(groupCtx, m.stop)()
	group.Go(func() error { return m.readControl(groupCtx) })
	group.Go(func() error { return m.fetch(groupCtx) })
	group.Go(func() error { return m.keepBooks(groupCtx) })
	group.Go(func() error { return service.Finished(m.runWriters(groupCtx)) })
	err = service.Outcome(group.Wait())
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (m *Member) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopping = true
	m.changed.Broadcast()
}
