package consume

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/deadletter"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Member is one run of a member.
type Member struct {
	Kafka  config.Kafka
	Target *target.Target
	Watch  *Watch
	// DeadLetters is nil unless they are on.
	DeadLetters *deadletter.Box
	// Debezium is nil if capture writes the topics.
	Debezium *Debezium
	// First is set for the first run of a process.
	First bool

	// client reads the tables' topics. member is in the group, and is the same client unless whole transactions are written.
	// admin reads the control topic, and asks the brokers' other questions.
	client, member, admin *kgo.Client
	endMember             func()
	// catalog is the connection for marks and bookkeeping, guarded by catalogMu.
	catalog   *target.Conn
	catalogMu sync.Mutex
	// fail ends the run from one of the client's callbacks.
	fail context.CancelCauseFunc

	// gate is held while a transaction spans several writes, and the marks below are ahead of the target's.
	gate sync.Mutex

	// mu guards everything below, and the tables and partitions. changed is signalled after any change to them.
	mu         sync.Mutex
	changed    *sync.Cond
	tables     map[string]*table // by topic
	partitions map[target.Partition]*partition
	// ready and runnable are the work that waits for a writer.
	ready    []*partition
	runnable []*barrier
	// queued is the size of the records that are fetched and not yet written.
	queued int
	// parked counts the partitions that are.
	parked int
	// unrun are the barriers that are read and not known to have run, in order, and barriers is their size.
	unrun    []*barrier
	barriers int
	// place is as the run began, but for Control, which is the offset after the barriers that are read.
	place target.Place
	// cuts is nil unless whole transactions are written.
	cuts     *cutter
	stopping bool
}

// Run applies until stop ends, which lets the writes under way finish, or until something fails.
func (m *Member) Run(stop context.Context) error {
	ctx, drainOnStop, cancel := service.Work(stop)
	defer cancel()
	m.changed, m.tables, m.partitions = sync.NewCond(&m.mu), map[string]*table{}, map[target.Partition]*partition{}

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
	ctx, m.fail = context.WithCancelCause(ctx)
	defer m.fail(nil)
	defer m.leave()
	if err := m.begin(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	slog.Info("applying", "group", m.Target.Group, "tables", len(m.tables))
	defer m.Watch.attach(m)()
	drainOnStop()
	group, groupCtx := errgroup.WithContext(ctx)
	defer context.AfterFunc(stop, m.stop)()
	defer context.AfterFunc(groupCtx, m.stop)()
	group.Go(func() error { return m.readControl(groupCtx) })
	if m.cuts != nil {
		group.Go(func() error { return m.readCuts(groupCtx) })
	} else if m.Debezium != nil {
		group.Go(func() error { return m.keepDiscovering(groupCtx) })
	}
	group.Go(func() error { return m.audit(groupCtx) })
	group.Go(func() error { return m.fetch(groupCtx) })
	group.Go(func() error { return m.keepBooks(groupCtx) })
	group.Go(func() error { return service.Finished(m.runWriters(groupCtx)) })
	err = service.Outcome(group.Wait())
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

// begin waits for the job, loads what the target knows of it, and starts to read.
func (m *Member) begin(ctx context.Context) error {
	if m.Debezium != nil {
		return m.beginWithDebezium(ctx)
	}
	topic, err := m.awaitJob(ctx)
	if err != nil {
		return err
	}
	if m.Target.Consistency == target.ByTransaction {
		return m.beginAlone(ctx, topic)
	}
	if err := m.resume(ctx, topic); err != nil {
		return err
	}
	return m.share(ctx)
}

// awaitJob waits for capture to have created the job, and returns its control topic.
func (m *Member) awaitJob(ctx context.Context) (kafka.Topic, error) {
	name := control.Topic(m.Target.Job)
	needed := []string{name}
	if m.Target.Consistency == target.ByTransaction {
		needed = append(needed, control.CutTopic(m.Target.Job))
	}
	for waited := false; ; waited = true {
		found, err := kafka.Topics(ctx, m.admin, needed...)
		if err != nil || len(found) == len(needed) {
			return found[name], err
		}
		if !waited {
			jobs, _ := status.Jobs(ctx, m.admin) // only a hint
			slog.Info("waiting for a capture of the same name to start", "job", m.Target.Job, "jobs_on_these_brokers", check.Some(jobs))
		}
		if !service.Sleep(ctx, 200*time.Millisecond) {
			return kafka.Topic{}, ctx.Err()
		}
	}
}

// resume loads the member's place and tables, and has admin read the control topic from there.
func (m *Member) resume(ctx context.Context, controlTopic kafka.Topic) error {
	err := m.load(ctx, controlTopic.ID)
	m.admin.AddConsumePartitions(map[string]map[int32]kgo.Offset{controlTopic.Name: {0: kgo.NewOffset().At(m.place.Control)}})
	return err
}

func (m *Member) load(ctx context.Context, controlTopicID string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var stored []*target.Table
	m.place, stored, err = m.catalog.Resume(ctx, controlTopicID)
	for _, t := range stored {
		m.tables[t.Topic] = &table{Table: t, topic: t.Topic}
	}
	return err
}

func (m *Member) activeTopics() (topics []string) {
	for topic, t := range m.tables {
		if t.Active() {
			topics = append(topics, topic)
		}
	}
	return topics
}

func (m *Member) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopping = true
	m.changed.Broadcast()
}
