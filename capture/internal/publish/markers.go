package publish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Kafka ends a transaction by writing a marker to each of its partitions, after it has answered. It can leave one out:
// Apache Kafka 4.3 does so for a partition that has no leader at that moment. The records there stay open, and share the
// fate of the producer's next transaction in that partition, so aborted ones appear or committed ones vanish.
// Hence nothing is written to a partition that is open, except the marker that it lacks.

// markerPatience is how long a partition may stay open once the coordinator is no longer at work on the transaction.
const markerPatience = 2 * time.Second

// confirm returns once a transaction that has ended has its marker in every partition.
func (p *Publisher) confirm(ctx context.Context, ends kafka.Offsets) error {
	// A write that comes before the coordinator is done is put to sleep there for 20 ms, which would be most of a change's latency.
	for range 10 {
		if !service.Sleep(ctx, time.Millisecond) || !p.completing(ctx) {
			break
		}
	}
	for began, working := time.Now(), time.Now(); ; {
		open, err := p.stillOpen(ctx, ends)
		switch {
		case err != nil || len(open) == 0:
			return err
		case p.completing(ctx):
			working = time.Now()
		case time.Since(working) > markerPatience:
			return service.Passing(fmt.Errorf("a transaction stays open in %s; capture will try to end it, so use `kafka-transactions.sh abort` only if this keeps repeating", check.Some(open.Topics())))
		}
		if ends = open; !service.Sleep(ctx, time.Millisecond+time.Since(began)/10) {
			return ctx.Err()
		}
	}
}

// completing reports whether the coordinator says that it is writing markers.
func (p *Publisher) completing(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{p.job}
	response, err := request.RequestWith(ctx, p.client)
	return err == nil && len(response.TransactionStates) > 0 && slices.Contains([]string{"PrepareCommit", "PrepareAbort"}, response.TransactionStates[0].State)
}

// stillOpen returns those of some ends that have no marker after them.
func (p *Publisher) stillOpen(ctx context.Context, ends kafka.Offsets) (kafka.Offsets, error) {
	stable, err := kafka.List(ctx, p.client, kafka.StableEnds, ends.Topics()...)
	return ends.Above(stable), err
}

// mark writes markers to partitions that are open, by ending a transaction that has them all and adds no record to them.
func (p *Publisher) mark(ctx context.Context, open kafka.Offsets, outcome kgo.TransactionEndTry) error {
	slog.Warn("ending a transaction that Kafka has left open", "topics", check.Some(open.Topics()), "commit", bool(outcome))
	return p.transact(ctx, outcome, func(ctx context.Context) (kafka.Offsets, error) {
		ends := open.Above(nil)
		if err := p.writeLast(ctx, state.StartRecord(), ends); err != nil { // the client ends no transaction without a record
			return nil, err
		}
		return ends, p.enlist(ctx, open)
	})
}

// enlist adds partitions to the transaction under way.
func (p *Publisher) enlist(ctx context.Context, partitions kafka.Offsets) (err error) {
	request := kmsg.NewPtrAddPartitionsToTxnRequest()
	request.TransactionalID = p.job
	if request.ProducerID, request.ProducerEpoch, err = p.client.ProducerID(ctx); err != nil {
		return err
	}
	numbers := map[string][]int32{}
	for at := range partitions.All() {
		numbers[at.Topic] = append(numbers[at.Topic], at.Number)
	}
	for topic, numbers := range numbers {
		request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: numbers})
	}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if refusal := kerr.ErrorForCode(partition.ErrorCode); refusal != nil && !errors.Is(refusal, kerr.OperationNotAttempted) {
				return fmt.Errorf("add %s to a transaction: %w", topic.Topic, refusal)
			}
		}
	}
	return nil
}
