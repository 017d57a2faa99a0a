package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// KafkaOptions configures [StartKafka].
type KafkaOptions struct {
	// Embedded runs franz-go's kfake in this process instead of Apache Kafka. It needs no Java, but it keeps records
	// only in memory and commits unrealistically fast: it suits neither crash tests nor benchmarks.
	Embedded bool
	// Properties are added to Apache Kafka's server.properties, such as "log.retention.check.interval.ms=1000".
	Properties []string
	// Nodes is the number of Apache Kafka's processes, each a broker and a controller. It is 1 unless set.
	Nodes int
	// Proxy, if set, is the address that Apache Kafka gives its clients. It needs one node, and no Security.
	Proxy string
	// Security, if set, adds listeners with TLS. It needs one node.
	Security *KafkaSecurity
}

// Kafka is a running cluster.
type Kafka struct {
	Brokers []string
	// With [KafkaSecurity], TLSBrokers know a user by the common name of its certificate, and SASLBrokers by its login.
	TLSBrokers, SASLBrokers []string

	// Exactly one is set.
	nodes []*server
	fake  *kfake.Cluster

	secured []*kfake.Cluster // the further listeners of fake
}

// EmbeddedFromEnv reports whether BROKER asks for the embedded broker, or returns fallback if BROKER is not set.
// [StartKafka] refuses any value but "embedded" and "kafka".
func EmbeddedFromEnv(fallback bool) bool {
	if broker := os.Getenv("BROKER"); broker != "" {
		return broker == "embedded"
	}
	return fallback
}

// StartKafka starts an empty broker that does not create topics on first use.
func StartKafka(ctx context.Context, opts KafkaOptions) (*Kafka, error) {
	if broker := os.Getenv("BROKER"); !slices.Contains([]string{"", "embedded", "kafka"}, broker) {
		return nil, fmt.Errorf("BROKER is %q: use embedded or kafka", broker)
	}
	if opts.Nodes > 1 && (opts.Embedded || opts.Security != nil || opts.Proxy != "") {
		return nil, errors.New("several nodes need Apache Kafka without Security and Proxy")
	}
	k := &Kafka{}
	start := k.startApache
	if opts.Embedded {
		start = k.startEmbedded
	}
	if err := start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("start kafka: %w", err), k.Stop())
	}
	return k, nil
}

func (k *Kafka) startEmbedded(_ context.Context, opts KafkaOptions) (err error) {
	if k.fake, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
		return err
	}
	k.Brokers = k.fake.ListenAddrs()
	if opts.Security != nil {
		return k.secureFakes(opts.Security)
	}
	return nil
}

// Admin returns a client that sees a new topic at once. By default one would remember for seconds that it is missing.
func (k *Kafka) Admin() (*kadm.Client, error) {
	return kadm.NewOptClient(kgo.SeedBrokers(k.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
}

// Fake returns the embedded broker, for injecting faults, or nil for Apache Kafka.
func (k *Kafka) Fake() *kfake.Cluster { return k.fake }

// PID returns the id of Apache Kafka's first process, or 0 while there is none.
func (k *Kafka) PID() int {
	if k.fake != nil {
		return 0
	}
	return k.nodes[0].PID()
}

// Kill crashes Apache Kafka with SIGKILL and keeps its data for Restart. It ends an embedded broker for good.
func (k *Kafka) Kill() {
	if k.fake != nil {
		k.closeFakes()
		return
	}
	for _, s := range k.nodes {
		s.Kill()
	}
}

// KillNode crashes the node of Apache Kafka that listens on Brokers[i].
func (k *Kafka) KillNode(i int) { k.nodes[i].Kill() }

// RestartNode starts that node again. It answers only once most nodes run.
func (k *Kafka) RestartNode(ctx context.Context, i int) error { return k.nodes[i].Restart(ctx) }

// Restart starts Apache Kafka again with the same port and data, and waits until it answers. A broker that is still
// running is killed first.
func (k *Kafka) Restart(ctx context.Context) error {
	if k.fake != nil {
		return errors.New("the embedded broker is throw-away and cannot restart: use BROKER=kafka")
	}
	g, ctx := errgroup.WithContext(ctx)
	for _, s := range k.nodes {
		g.Go(func() error { return s.Restart(ctx) })
	}
	return g.Wait()
}

// Stop ends the broker and deletes its data. It may be called many times.
func (k *Kafka) Stop() error {
	if k.fake != nil {
		k.closeFakes()
		return nil
	}
	var failures error
	for _, s := range k.nodes {
		failures = errors.Join(failures, s.Stop())
	}
	return failures
}
