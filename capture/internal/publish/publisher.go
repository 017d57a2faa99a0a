package publish

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// commitTimeout bounds one transaction. After it the run starts again from the stored state.
const commitTimeout = time.Minute

// Publisher is a job's one transactional producer.
type Publisher struct {
	// Records counts what has been committed to table topics.
	Records atomic.Int64

	job      string
	settings config.Kafka
	naming   envelope.TopicTemplate
	client   *kgo.Client
	queue    chan *Batch
	idle     chan struct{}
	// ends holds, for the topics that this run has written, the offset after each partition's last record.
	ends kafka.Offsets
	// torn is set until a commit has removed the record that says so. Only a resync of all tables comes that far.
	torn bool
	// whole is set while the last cut is known to be no partial one.
	whole bool
	// known holds a knownTopic for each topic.
	known sync.Map
	// busySince is when the commit under way began, in microseconds, or 0.
	busySince atomic.Int64
	// failure is the first error of a record. Kafka would commit the transaction without that record.
	failure atomic.Pointer[error]
}

// Open connects, and creates the job's own topics.
func Open(ctx context.Context, job string, settings config.Kafka, naming envelope.TopicTemplate) (*Publisher, error) {
	p := &Publisher{job: job, settings: settings, naming: naming, queue: make(chan *Batch, 1), idle: make(chan struct{}, 1), ends: kafka.Offsets{}}
	compressor, err := newCompressor()
	if err != nil {
		return nil, err
	}
	p.client, err = kafka.Connect(ctx, settings,
		kgo.TransactionalID(job),
		kgo.TransactionTimeout(commitTimeout),
		kgo.ConcurrentTransactionsBackoff(time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(1<<30), // a batch is bounded in bytes before it gets here
		kgo.WithCompressor(compressor),
		kgo.ProducerBatchMaxBytesFn(p.Limit),
	)
	if err != nil {
		return nil, err
	}
	if err := p.Ensure(ctx, OwnTopics(job)); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close disconnects. An open transaction is left for the next start to abort.
func (p *Publisher) Close() { p.client.Close() }

// Idle yields once each time that everything handed to Publish is committed.
func (p *Publisher) Idle() <-chan struct{} { return p.idle }

// Publish hands over a batch. The caller must first have received from Idle.
func (p *Publisher) Publish(b *Batch) { p.queue <- b }

// Busy returns how long the commit under way has taken.
func (p *Publisher) Busy() time.Duration {
	if since := p.busySince.Load(); since != 0 {
		return time.Since(time.UnixMicro(since))
	}
	return 0
}

// Wait returns once everything handed to Publish is committed.
func (p *Publisher) Wait(ctx context.Context) error {
	select {
	case token := <-p.idle:
		p.idle <- token
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run commits batches until ctx ends or one fails. After a failure the outcome
// is unknown, and only a new Publisher, reading the state, can tell.
func (p *Publisher) Run(ctx context.Context) error {
	for {
		p.idle <- struct{}{}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case b := <-p.queue:
			p.busySince.Store(time.Now().UnixMicro())
			if err := p.commit(ctx, b); err != nil {
				return err
			}
			p.busySince.Store(0)
		}
	}
}

func (p *Publisher) commit(ctx context.Context, b *Batch) error {
	if err := p.learnEnds(ctx, b); err != nil {
		return err
	}
	if err := p.transact(ctx, kgo.TryCommit, func(ctx context.Context) (kafka.Offsets, error) { return p.write(ctx, b) }); err != nil {
		return err
	}
	p.Records.Add(int64(b.Len()))
	b.Release()
	return nil
}

// transact runs one transaction, up to its last marker. write returns where its records end.
func (p *Publisher) transact(ctx context.Context, outcome kgo.TransactionEndTry, write func(context.Context) (kafka.Offsets, error)) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var ends kafka.Offsets
	err := p.client.BeginTransaction()
	if err == nil {
		ends, err = write(ctx)
	}
	if err == nil {
		err = p.client.EndTransaction(ctx, outcome)
	}
	if err == nil {
		err = p.confirm(ctx, ends)
	}
	if err != nil {
		return fmt.Errorf("commit to Kafka: %w", kafka.Classify(err))
	}
	return nil
}

func (p *Publisher) stateRecord(record state.Record) *kgo.Record {
	return &kgo.Record{Topic: state.Topic(p.job), Key: record.Key, Value: record.Value}
}

func (p *Publisher) produced(record *kgo.Record, err error) {
	if err == nil || p.failure.Load() != nil {
		return
	}
	failure := fmt.Errorf("write to %s: %w", record.Topic, err)
	if errors.Is(err, kerr.MessageTooLarge) {
		failure = fmt.Errorf("a record of %d bytes does not fit the topic %s: raise its max.message.bytes: %w", len(record.Value), record.Topic, err)
	}
	p.failure.CompareAndSwap(nil, &failure)
}

func (p *Publisher) flush(ctx context.Context) error {
	err := p.client.Flush(ctx)
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return err
}
