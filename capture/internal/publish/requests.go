package publish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Request is a request and the offset after it.
type Request struct {
	control.Request
	Next int64
}

// Requests reads a job's requests.
type Requests struct {
	// Waiting are those that were there at the start.
	Waiting []Request
	// Next is the offset after them.
	Next    int64
	TopicID string
	// Later delivers the rest, during Run.
	Later  chan Request
	reader *kgo.Client
}

// Requests starts to read after those that the job has handled. job is nil for a new one.
func (p *Publisher) Requests(ctx context.Context, job *state.Job) (*Requests, error) {
	topic := control.RequestTopic(p.job)
	found, err := kafka.Topics(ctx, p.client, topic)
	if err != nil {
		return nil, err
	}
	start, err := p.offset(ctx, topic, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return nil, err
	}
	end, err := p.offset(ctx, topic, (*kadm.Client).ListEndOffsets)
	if err != nil {
		return nil, err
	}
	from := start
	if job != nil && job.RequestTopicID == found[topic].ID {
		from = max(start, job.Requests)
	}
	r := &Requests{Next: from, TopicID: found[topic].ID, Later: make(chan Request)}
	r.reader, err = kafka.Connect(ctx, p.settings, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(from)}}))
	if err != nil {
		return nil, err
	}
	for r.Next < end {
		requests, err := r.poll(ctx)
		if err != nil {
			r.Close()
			return nil, err
		}
		for _, request := range requests {
			r.Waiting, r.Next = append(r.Waiting, request), request.Next
		}
	}
	return r, nil
}

// offset asks for the start or the end of a topic of one partition.
func (p *Publisher) offset(ctx context.Context, topic string, list func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)) (int64, error) {
	return settled(ctx, func() (int64, error) {
		listed, err := list(kadm.NewClient(p.client), ctx, topic)
		return listed[topic][0].Offset, kafka.Classify(errors.Join(err, listed.Error()))
	})
}

// Close disconnects.
func (r *Requests) Close() { r.reader.Close() }

func (r *Requests) poll(ctx context.Context) (requests []Request, err error) {
	fetches := r.reader.PollFetches(ctx)
	if err := fetches.Err(); err != nil {
		return nil, fmt.Errorf("read requests: %w", kafka.Classify(err))
	}
	for record := range fetches.RecordsAll() {
		request := Request{Next: record.Offset + 1}
		if err := control.Unmarshal(record.Value, control.Version, &request.Request); err != nil {
			slog.Warn("ignoring a request", "topic", record.Topic, "offset", record.Offset, "cause", err.Error())
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// Run delivers requests until ctx ends.
func (r *Requests) Run(ctx context.Context) error {
	for {
		requests, err := r.poll(ctx)
		if err != nil {
			return err
		}
		for _, request := range requests {
			select {
			case r.Later <- request:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
