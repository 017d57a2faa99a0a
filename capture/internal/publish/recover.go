package publish

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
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
	return state.ReadTo(ctx, p.settings, p.job, sentinel.Offset+1)
}
