package sequence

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

// question asks for a table's shape, or without a table for the end of the binlog.
type question struct {
	table    *table // for the sequencer alone to look into
	ticket   int
	name     schema.Name
	keyIndex string
	// wantsTopic is set when the answer starts the table's publishing.
	wantsTopic bool
	topicName  string
	// sync is the offset after the request that waits for the end of the binlog.
	sync int64
}

type description struct {
	question
	source.Description
	topic kafka.Topic
}

// questionsAtOnce is how many tables share one request to create topics.
const questionsAtOnce = 250

// Describer reads shapes and creates topics beside the stream, which a table under a lock must not hold up.
type Describer struct {
	server    *source.Server
	publisher *publish.Publisher
	// partitions is the configured count, or 0 to go by size.
	partitions int32
	results    chan []description

	mu    sync.Mutex
	queue []question
	wake  chan struct{}
}

// NewDescriber returns a Describer that does nothing before Run.
func NewDescriber(server *source.Server, publisher *publish.Publisher, partitions int32) *Describer {
	return &Describer{server: server, publisher: publisher, partitions: partitions, results: make(chan []description), wake: make(chan struct{}, 1)}
}

func (d *Describer) ask(questions ...question) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queue = append(d.queue, questions...); len(d.queue) > 0 {
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

func (d *Describer) take() []question {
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
		d.ask(locked...)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case d.results <- found:
		}
	}
}

func (d *Describer) read(ctx context.Context, questions []question) (found []description, locked []question, err error) {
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
			found = append(found, description{question: q, Description: described})
		}
	}
	return found, locked, nil
}

func (d *Describer) answer(conn *mysqlconn.Conn, q question) (source.Description, error) {
	if q.table != nil {
		return d.server.Describe(conn, q.name, q.keyIndex)
	}
	head, err := d.server.Head(conn)
	return source.Description{At: head.Point()}, err
}

func (d *Describer) addTopics(ctx context.Context, found []description) error {
	partitions, kept := map[schema.Name]int32{}, map[schema.Name]string{}
	for _, f := range found {
		if f.wantsTopic && f.Shape != nil {
			partitions[f.name], kept[f.name] = d.partitionsFor(f.Description), f.topicName
		}
	}
	topics, err := d.publisher.TableTopics(ctx, partitions, kept)
	for i := range found {
		found[i].topic = topics[found[i].name]
	}
	return err
}

func (d *Describer) partitionsFor(table source.Description) int32 {
	switch {
	case table.Shape.Keyless():
		return 1
	case d.partitions > 0:
		return d.partitions
	case table.Rows >= 10_000_000 || table.Bytes >= 4<<30:
		return 8
	case table.Rows >= 100_000 || table.Bytes >= 64<<20:
		return 4
	}
	return 1
}
