package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// stateTopic soon forgets the marker that each commit leaves, since a start reads all of it.
var stateTopic = kafka.TopicSettings{"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.1", "delete.retention.ms": "600000"}

// controlTopic keeps barriers for 30 days at least.
var controlTopic = kafka.TopicSettings{"cleanup.policy": "compact", "min.compaction.lag.ms": "2592000000"}

// OwnTopics returns the topics that a job has besides those of its tables.
func OwnTopics(job string) map[string]kafka.TopicSettings {
	return map[string]kafka.TopicSettings{
		state.Topic(job): stateTopic, control.Topic(job): controlTopic,
		control.RequestTopic(job): kafka.Expiring, control.CutTopic(job): kafka.Expiring,
	}
}

// Ensure creates those of some topics of one partition that are missing, and waits until all can be used.
func (p *Publisher) Ensure(ctx context.Context, topics map[string]kafka.TopicSettings) error {
	if err := kafka.Ensure(ctx, p.client, topics); err != nil {
		return err
	}
	_, err := p.await(ctx, slices.Collect(maps.Keys(topics)))
	return err
}

// Control returns the control topic.
func (p *Publisher) Control(ctx context.Context) (kafka.Topic, error) {
	found, err := kafka.Topics(ctx, p.client, control.Topic(p.job))
	return found[control.Topic(p.job)], err
}

// HasBarriers reports whether the job has ever committed one.
func (p *Publisher) HasBarriers(ctx context.Context) (found bool, err error) {
	_, err = kafka.Scan(ctx, p.settings, control.Topic(p.job), 0, func(*kgo.Record) { found = true })
	return found, err
}

// TableTopics returns each table's topic. One that does not exist is created with the given number of partitions.
// kept names the topics that tables have already, maybe by a former template.
func (p *Publisher) TableTopics(ctx context.Context, partitions map[schema.Name]int32, kept map[schema.Name]string) (map[schema.Name]kafka.Topic, error) {
	tables := map[string]schema.Name{}
	for table := range partitions {
		name := cmp.Or(kept[table], p.naming.Name(p.job, table))
		if other, taken := tables[name]; taken {
			return nil, Collision(name, other, table)
		}
		tables[name] = table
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
		colliding, err := kafka.Create(ctx, p.client, count, kafka.Expiring, names...)
		if err != nil {
			return nil, err
		}
		for _, name := range colliding {
			second := p.naming.Second(p.job, tables[name])
			tables[second] = tables[name]
			delete(tables, name)
			if _, err := kafka.Create(ctx, p.client, count, kafka.Expiring, second); err != nil {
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

// Collision is the error for two tables that would share a topic.
func Collision(topic string, a, b schema.Name) error {
	return fmt.Errorf("%s and %s would both have the topic %s: put ${database_name} into kafka.topic, with a dot on each side", a, b, topic)
}

// await waits until new topics can be used.
func (p *Publisher) await(ctx context.Context, names []string) (map[string]kafka.Topic, error) {
	return kafka.Settled(ctx, func() (map[string]kafka.Topic, error) {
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
		return nil, fmt.Errorf("read the settings of %s: %w", check.Some(names), kafka.Classify(err))
	}
	for _, topic := range described {
		limit, err := strconv.ParseInt(setting(topic, "max.message.bytes"), 10, 32)
		if err != nil {
			limit = kafka.MaxBatchBytes
		}
		p.known.Store(topic.Name, knownTopic{found[topic.Name].ID, int32(min(limit, kafka.MaxBatchBytes))})
	}
	return found, nil
}

func setting(of kadm.ResourceConfig, key string) string {
	if i := slices.IndexFunc(of.Configs, func(c kadm.Config) bool { return c.Key == key }); i >= 0 {
		return of.Configs[i].MaybeValue()
	}
	return ""
}

type knownTopic struct {
	id    string
	limit int32
}

func (p *Publisher) topic(name string) knownTopic {
	if known, ok := p.known.Load(name); ok {
		return known.(knownTopic)
	}
	return knownTopic{limit: kafka.MaxBatchBytes}
}

// Limit returns the size of the largest batch that a topic takes.
func (p *Publisher) Limit(topic string) int32 { return p.topic(topic).limit }
