package kafka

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

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Topic is a topic as it exists.
type Topic struct {
	Name string `json:"name"`
	// ID tells a topic from a later one of the same name.
	ID         string `json:"id"`
	Partitions int32  `json:"partitions"`
	Replicas   int    `json:"-"`
}

// Topics returns those of the named topics that exist.
func Topics(ctx context.Context, client *kgo.Client, names ...string) (map[string]Topic, error) {
	found := map[string]Topic{}
	if len(names) == 0 {
		return found, nil
	}
	details, err := kadm.NewClient(client).ListTopics(ctx, names...)
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", check.Some(names), Classify(err))
	}
	for name, detail := range details {
		switch {
		case detail.Err == nil && detail.ID == kadm.TopicID{}:
			return nil, errors.New("the brokers give no topic ids, by which a recreated topic is told from the former: use Kafka 2.8, Redpanda 25.3 or later")
		case detail.Err == nil:
			found[name] = Topic{name, detail.ID.String(), int32(len(detail.Partitions)), detail.Partitions.NumReplicas()}
		case !errors.Is(detail.Err, kerr.UnknownTopicOrPartition):
			return nil, fmt.Errorf("look up the topic %s: %w", name, Classify(detail.Err))
		}
	}
	return found, nil
}

// ErrNoTopic means that a topic which a job would have does not exist.
var ErrNoTopic = errors.New("the job has never run on these brokers: check name and kafka.brokers, or start capture")

// Require returns ErrNoTopic unless the topic exists.
func Require(ctx context.Context, client *kgo.Client, name string) error {
	found, err := Topics(ctx, client, name)
	if err == nil && len(found) == 0 {
		return fmt.Errorf("there is no topic %s, so %w", name, ErrNoTopic)
	}
	return err
}

// TopicSettings are a new topic's, besides those for replication and size.
type TopicSettings map[string]string

// The kinds of topic.
var (
	// Expiring lets a consumer that falls behind notice the gap. With compaction, it could miss a delete unnoticed.
	Expiring = TopicSettings{"cleanup.policy": "delete"}
	// Compacted is for a topic that is read whole. Only closed segments are compacted.
	Compacted = TopicSettings{"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.1"}
)

// SafeReplication returns how many copies a topic should have, and how many must confirm a write.
// Three copies of which two confirm survive the loss of a broker.
func SafeReplication(brokers int) (replicas, inSync int) {
	replicas = min(brokers, 3)
	return replicas, replicas/3 + 1
}

// ClusterSize returns the number of brokers.
func ClusterSize(ctx context.Context, client *kgo.Client) (int, error) {
	cluster, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err != nil {
		return 0, fmt.Errorf("list brokers: %w", Classify(err))
	}
	return len(cluster.Brokers), nil
}

// Create makes topics, and returns those whose names collide with another's. It asks for three copies, and for fewer
// only if the cluster refuses: a broker that is down is not listed, but the controller still places copies on it.
func Create(ctx context.Context, client *kgo.Client, partitions int32, settings TopicSettings, names ...string) (colliding []string, err error) {
	brokers, err := ClusterSize(ctx, client)
	if err != nil {
		return nil, err
	}
	for size := 3; len(names) > 0; size-- {
		replicas, inSync := SafeReplication(size)
		configs := map[string]*string{"max.message.bytes": new(strconv.Itoa(MaxBatchBytes)), "min.insync.replicas": new(strconv.Itoa(inSync))}
		for key, value := range settings {
			configs[key] = &value
		}
		created, err := kadm.NewClient(client).CreateTopics(ctx, partitions, int16(replicas), configs, names...)
		if err != nil {
			return nil, fmt.Errorf("create %s: %w", check.Some(names), Classify(err))
		}
		names = nil
		for name, result := range created {
			switch {
			case result.Err == nil, errors.Is(result.Err, kerr.TopicAlreadyExists):
			case errors.Is(result.Err, kerr.InvalidReplicationFactor) && (size > max(brokers, 1) || size == 2): // Redpanda takes only odd numbers
				names = append(names, name)
			case errors.Is(result.Err, kerr.InvalidTopicException) && strings.Contains(name, "."): // Kafka takes a.b and a_b for one name
				colliding = append(colliding, name)
			default:
				return nil, fmt.Errorf("create the topic %s: %w %s", name, Classify(result.Err), result.ErrMessage)
			}
		}
	}
	return colliding, nil
}

// Ensure creates those of some topics of one partition that are missing.
func Ensure(ctx context.Context, client *kgo.Client, topics map[string]TopicSettings) error {
	existing, err := Topics(ctx, client, slices.Collect(maps.Keys(topics))...)
	if err != nil {
		return err
	}
	for name, settings := range topics {
		if _, exists := existing[name]; exists {
			continue
		}
		if _, err := Create(ctx, client, 1, settings, name); err != nil {
			return err
		}
	}
	return nil
}

// Settled asks again while the error is a passing one, for up to 20 s. Brokers take a moment to learn of a new topic.
func Settled[T any](ctx context.Context, ask func() (T, error)) (T, error) {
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
