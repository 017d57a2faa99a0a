package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

type topicSettings map[string]string

var (
	// A consumer that falls behind a compacted topic can miss a delete without noticing. With deletion, a gap shows.
	tableTopic = topicSettings{"cleanup.policy": "delete"}
	// Only closed segments are compacted, and a start reads the whole topic.
	stateTopic   = topicSettings{"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.1"}
	controlTopic = topicSettings{"cleanup.policy": "compact", "min.compaction.lag.ms": "2592000000"}
)

func (p *Publisher) createOwnTopics(ctx context.Context) error {
	own := map[string]topicSettings{state.Topic(p.job): stateTopic, control.Topic(p.job): controlTopic, control.RequestTopic(p.job): tableTopic}
	names := slices.Collect(maps.Keys(own))
	existing, err := kafka.Topics(ctx, p.client, names...)
	if err != nil {
		return err
	}
	for name, settings := range own {
		if _, exists := existing[name]; !exists {
			if _, err := p.create(ctx, 1, settings, name); err != nil {
				return err
			}
		}
	}
	_, err = p.await(ctx, names)
	return err
}

// Control returns the control topic.
func (p *Publisher) Control(ctx context.Context) (kafka.Topic, error) {
	found, err := kafka.Topics(ctx, p.client, control.Topic(p.job))
	return found[control.Topic(p.job)], err
}

// HasBarriers reports whether the job has ever committed one.
func (p *Publisher) HasBarriers(ctx context.Context) (found bool, err error) {
	if end, err := p.offset(ctx, control.Topic(p.job), (*kadm.Client).ListEndOffsets); err != nil || end == 0 {
		return false, err
	}
	err = kafka.Scan(ctx, p.settings, control.Topic(p.job), func(*kgo.Record) { found = true })
	return found, err
}

// create makes topics, and returns those whose names collide with another's.
func (p *Publisher) create(ctx context.Context, partitions int32, settings topicSettings, names ...string) (colliding []string, err error) {
	admin := kadm.NewClient(p.client)
	cluster, err := admin.BrokerMetadata(ctx)
	if err != nil {
		return nil, fmt.Errorf("list brokers: %w", kafka.Classify(err))
	}
	// Three copies of which two must confirm survive the loss of a broker.
	replicas := min(len(cluster.Brokers), 3)
	configs := map[string]*string{
		"max.message.bytes":   new(strconv.Itoa(kafka.MaxBatchBytes)),
		"min.insync.replicas": new(strconv.Itoa(replicas/3 + 1)),
	}
	for key, value := range settings {
		configs[key] = &value
	}
	created, err := admin.CreateTopics(ctx, partitions, int16(replicas), configs, names...)
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", kafka.Some(names), kafka.Classify(err))
	}
	for name, result := range created {
		switch {
		case result.Err == nil, errors.Is(result.Err, kerr.TopicAlreadyExists):
		case errors.Is(result.Err, kerr.InvalidTopicException) && strings.Contains(name, "."):
			colliding = append(colliding, name)
		default:
			return nil, fmt.Errorf("create the topic %s: %w %s", name, kafka.Classify(result.Err), result.ErrMessage)
		}
	}
	return colliding, nil
}

// TableTopics returns each table's topic. One that does not exist is created with the given number of partitions.
func (p *Publisher) TableTopics(ctx context.Context, partitions map[schema.Name]int32) (map[schema.Name]kafka.Topic, error) {
	tables := map[string]schema.Name{}
	for table := range partitions {
		tables[envelope.TopicName(p.job, table)] = table
	}
	existing, err := kafka.Topics(ctx, p.client, slices.Collect(maps.Keys(tables))...)
	if err != nil {
		return nil, err
	}
	missing := map[int32][]string{}
	for name, table := range tables {
		if _, exists := existing[name]; !exists {
			missing[partitions[table]] = append(missing[partitions[table]], name)
		}
	}
	for count, names := range missing {
		colliding, err := p.create(ctx, count, tableTopic, names...)
		if err != nil {
			return nil, err
		}
		for _, name := range colliding {
			second := envelope.SecondTopicName(p.job, tables[name])
			tables[second] = tables[name]
			delete(tables, name)
			if _, err := p.create(ctx, count, tableTopic, second); err != nil {
				return nil, err
			}
		}
	}
	found, err := p.await(ctx, slices.Collect(maps.Keys(tables)))
	topics := map[schema.Name]kafka.Topic{}
	for name, topic := range found {
		topics[tables[name]] = topic
	}
	return topics, err
}

// await waits until new topics can be used.
func (p *Publisher) await(ctx context.Context, names []string) (map[string]kafka.Topic, error) {
	return settled(ctx, func() (map[string]kafka.Topic, error) {
		found, err := p.Existing(ctx, names)
		if err == nil && len(found) < len(names) {
			err = kafka.Classify(fmt.Errorf("wait for new topics: %w", kerr.UnknownTopicOrPartition))
		}
		return found, err
	})
}

// Existing returns those of the topics that exist, and learns how large a batch each takes.
func (p *Publisher) Existing(ctx context.Context, names []string) (map[string]kafka.Topic, error) {
	found, err := kafka.Topics(ctx, p.client, names...)
	if err != nil || len(found) == 0 {
		return found, err
	}
	described, err := kadm.NewClient(p.client).DescribeTopicConfigs(ctx, slices.Collect(maps.Keys(found))...)
	if err != nil {
		return nil, fmt.Errorf("read the settings of %s: %w", kafka.Some(names), kafka.Classify(err))
	}
	for _, topic := range described {
		for _, setting := range topic.Configs {
			if limit, err := strconv.ParseInt(setting.MaybeValue(), 10, 32); setting.Key == "max.message.bytes" && err == nil {
				p.limits.Store(topic.Name, int32(min(limit, kafka.MaxBatchBytes)))
			}
		}
	}
	return found, nil
}

// Limit returns the size of the largest batch that a topic takes.
func (p *Publisher) Limit(topic string) int32 {
	if limit, known := p.limits.Load(topic); known {
		return limit.(int32)
	}
	return kafka.MaxBatchBytes
}

// settled retries a question about topics for the moment that it takes brokers to learn of them.
func settled[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 10*time.Millisecond, 500*time.Millisecond
	return backoff.Retry(ctx, func() (T, error) {
		answer, err := ask()
		if err != nil && !service.IsPassing(err) {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(20*time.Second))
}
