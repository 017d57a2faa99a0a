package publish

import (
	"context"
	"log/slog"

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
	r := &Requests{TopicID: found[topic].ID, Later: make(chan Request)}
	if job != nil && job.RequestTopicID == r.TopicID {
		r.Next = job.Requests
	}
	if r.Next, err = kafka.Scan(ctx, p.settings, topic, r.Next, func(record *kgo.Record) { r.Waiting = append(r.Waiting, parseRequest(record)) }); err != nil {
		return nil, err
	}
	r.reader, err = kafka.Connect(ctx, p.settings, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(r.Next)}}))
	return r, err
}

// Close disconnects.
func (r *Requests) Close() { r.reader.Close() }

func parseRequest(record *kgo.Record) Request {
	request := Request{Next: record.Offset + 1}
	if err := control.Unmarshal(record.Value, control.Version, &request.Request); err != nil {
		slog.Warn("ignoring a request", "topic", record.Topic, "offset", record.Offset, "cause", err.Error())
	}
	return request
}

// Run delivers requests until ctx ends.
func (r *Requests) Run(ctx context.Context) error {
	return kafka.Follow(ctx, r.reader, "requests", func(record *kgo.Record) error {
		select {
		case r.Later <- parseRequest(record):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
