package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

const requestVersion = 1

// Request asks capture to snapshot tables again. It waits in Kafka if capture is stopped.
type Request struct {
	Version int           `json:"version"`
	Resync  []schema.Name `json:"resync"`
	// Next is the offset after the request.
	Next int64 `json:"-"`
}

// Send stores a request for a job.
func Send(ctx context.Context, job string, settings config.Kafka, request Request) error {
	client, err := kafka.Connect(ctx, settings, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	found, err := kafka.Topics(ctx, client, RequestTopic(job))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("the job %s has never run on these brokers: check name and kafka.brokers, or start capture", job)
	}
	request.Version = requestVersion
	value, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return client.ProduceSync(ctx, &kgo.Record{Topic: RequestTopic(job), Value: value}).FirstErr()
}

// ReadRequests delivers the job's requests from an offset on, until ctx ends.
func (p *Publisher) ReadRequests(ctx context.Context, from int64, requests chan<- Request) error {
	reader, err := kafka.Connect(ctx, p.settings,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{RequestTopic(p.job): {0: kgo.NewOffset().At(from)}}))
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", RequestTopic(p.job), kafka.Classify(err))
		}
		for record := range fetches.RecordsAll() {
			request := Request{Next: record.Offset + 1}
			if err := control.Unmarshal(record.Value, requestVersion, &request); err != nil {
				slog.Warn("ignoring a request", "topic", record.Topic, "offset", record.Offset, "cause", err.Error())
			}
			select {
			case requests <- request:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
