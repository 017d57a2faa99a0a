package publish

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Recover fences any earlier producer of the job, and returns the state that it last committed.
func (p *Publisher) Recover(ctx context.Context) (*state.State, error) {
	// Markers and aborted records take offsets too, so only a record of our own marks the end for certain.
	sentinel := &kgo.Record{Topic: state.Topic(p.job), Key: []byte("start")}
	if err := p.transact(ctx, func(ctx context.Context) error {
		p.client.Produce(ctx, sentinel, p.produced)
		return nil
	}); err != nil {
		return nil, err
	}
	reader, err := kafka.Connect(ctx, p.settings, kgo.FetchMaxWait(100*time.Millisecond),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{sentinel.Topic: {0: kgo.NewOffset().AtStart()}}))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*commitTimeout)
	defer cancel()
	latest := map[string][]byte{}
	for {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("read %s: %w", sentinel.Topic, kafka.Classify(err))
		}
		for record := range fetches.RecordsAll() {
			if record.Offset >= sentinel.Offset {
				return state.Parse(latest)
			}
			latest[string(record.Key)] = record.Value
		}
	}
}
