package describe

import (
	"context"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// Question asks for a table's shape, or for the end of the binlog.
type Question struct {
	Table schema.Name
	// Ticket comes back with the answer, to tell it from those to earlier questions.
	Ticket int
	// KeyIndex is the unique key in use, if any.
	KeyIndex string
	// WantsTopic is set when the answer starts the table's publishing. TopicName is the topic that it has already, if any.
	WantsTopic bool
	TopicName  string

	// Sync, unless 0, asks only for the end of the binlog. It is the offset after the request that waits for it.
	Sync int64
}

// Answer holds at one place in the binlog.
type Answer struct {
	Question
	source.Description
	Topic kafka.Topic
}

// questionsAtOnce is how many tables share one request to create topics.
const questionsAtOnce = 250

// Describer answers questions, in the order of their places in the binlog.
type Describer struct {
	server    *source.Server
	publisher *publish.Publisher
	// partitions is the configured count, or 0 to go by size.
	partitions int32
	answers    chan []Answer

	mu    sync.Mutex // guards queue
	queue []Question
	wake  chan struct{}
}

// New returns a Describer that does nothing before Run.
func New(server *source.Server, publisher *publish.Publisher, partitions int32) *Describer {
	return &Describer{server: server, publisher: publisher, partitions: partitions, answers: make(chan []Answer), wake: make(chan struct{}, 1)}
}

// Answers delivers the answers, during Run.
func (d *Describer) Answers() <-chan []Answer { return d.answers }

// Ask queues questions. It never waits.
func (d *Describer) Ask(questions ...Question) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queue = append(d.queue, questions...); len(d.queue) > 0 {
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

func (d *Describer) take() []Question {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := min(len(d.queue), questionsAtOnce)
	taken := d.queue[:n:n]
	d.queue = d.queue[n:]
	return taken
}

// Run answers questions until ctx ends.
func (d *Describer) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.wake:
		}
		found, locked, err := d.read(ctx, d.take())
		if err == nil {
			err = d.addTopics(ctx, found)
		}
		if err != nil {
			return err
		}
		d.Ask(locked...) // even with none, this wakes the loop for the rest of the queue
		select {
		case <-ctx.Done():
			return ctx.Err()
		case d.answers <- found:
		}
	}
}

// read answers questions, except those about tables that another session has locked.
func (d *Describer) read(ctx context.Context, questions []Question) (found []Answer, locked []Question, err error) {
	conn, err := d.server.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	for _, q := range questions {
		described, err := d.answer(conn, q)
		switch {
		case mysqlconn.Code(err) == mysql.ER_LOCK_WAIT_TIMEOUT:
			locked = append(locked, q)
		case err != nil:
			return nil, nil, err
		default:
			found = append(found, Answer{Question: q, Description: described})
		}
	}
	return found, locked, nil
}

func (d *Describer) answer(conn *mysqlconn.Conn, q Question) (source.Description, error) {
	if q.Sync == 0 {
		return d.server.Describe(conn, q.Table, q.KeyIndex)
	}
	head, err := d.server.Head(conn)
	return source.Description{At: head.Point()}, err
}

func (d *Describer) addTopics(ctx context.Context, found []Answer) error {
	partitions, kept := map[schema.Name]int32{}, map[schema.Name]string{}
	for _, f := range found {
		if f.WantsTopic && f.Shape != nil {
			partitions[f.Table], kept[f.Table] = d.partitionsFor(f.Description), f.TopicName
		}
	}
	topics, err := d.publisher.TableTopics(ctx, partitions, kept)
	for i := range found {
		found[i].Topic = topics[found[i].Table]
	}
	return err
}

func (d *Describer) partitionsFor(table source.Description) int32 {
	switch {
	case table.Shape.Keyless():
		return 1 // only one partition keeps its changes in order
	case d.partitions > 0:
		return d.partitions
	case table.Rows >= 10_000_000 || table.Bytes >= 4<<30:
		return 8
	case table.Rows >= 100_000 || table.Bytes >= 64<<20:
		return 4
	}
	return 1
}
