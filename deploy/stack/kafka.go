package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const kafkaLibsEnv = "MILLRACE_KAFKA_LIBS"

var kafkaJars = []string{"org.apache.kafka:kafka_2.13:4.3.1", "org.slf4j:slf4j-simple:1.7.36"}

// kafkaProperties suits one node that should start quickly. Size limits stay at Kafka's defaults, as users have them.
const kafkaProperties = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=2
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
# A restarted broker cannot register until the session of the killed one has expired.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=5000
`

// KafkaOptions configures [StartKafka].
type KafkaOptions struct {
	// Embedded runs franz-go's kfake in this process instead of Apache Kafka. It needs no Java, but it keeps records
	// only in memory and commits unrealistically fast: it suits neither crash tests nor benchmarks.
	Embedded bool
	// Properties are added to Apache Kafka's server.properties, such as "log.retention.check.interval.ms=1000".
	Properties []string
	// Security, if set, adds listeners with TLS.
	Security *KafkaSecurity
}

// Kafka is a running cluster of one broker.
type Kafka struct {
	Brokers []string
	// With [KafkaSecurity], TLSBrokers know a user by the common name of its certificate, and SASLBrokers by its login.
	TLSBrokers, SASLBrokers []string

	// Exactly one is set.
	node *server
	fake *kfake.Cluster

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
	if opts.Embedded {
		fake, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return nil, fmt.Errorf("start the embedded broker: %w", err)
		}
		k := &Kafka{Brokers: fake.ListenAddrs(), fake: fake}
		if opts.Security != nil {
			if err := k.secureFakes(opts.Security); err != nil {
				k.closeFakes()
				return nil, fmt.Errorf("secure the embedded broker: %w", err)
			}
		}
		return k, nil
	}
	java, err := Java(ctx)
	if err != nil {
		return nil, err
	}
	libs, err := kafkaLibs(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "kafka", account{})
	if err != nil {
		return nil, err
	}
	k := &Kafka{node: s}
	if err := k.start(ctx, java, libs, opts); err != nil {
		return nil, s.abandon(err)
	}
	return k, nil
}

func kafkaLibs(ctx context.Context) (string, error) {
	own := os.Getenv(kafkaLibsEnv)
	if own == "" {
		return MavenJars(ctx, "kafka", kafkaJars...)
	}
	if jars, _ := filepath.Glob(filepath.Join(own, "kafka_*.jar")); len(jars) == 0 {
		return "", fmt.Errorf("%s is %s, which holds no kafka_*.jar", kafkaLibsEnv, own)
	}
	return filepath.Abs(own)
}

func (k *Kafka) start(ctx context.Context, java, libs string, opts KafkaOptions) error {
	brokerPort, err := freePort()
	if err != nil {
		return err
	}
	controllerPort, err := freePort()
	if err != nil {
		return err
	}
	s := k.node
	k.Brokers = []string{address(brokerPort)}
	config := s.path("server.properties")
	properties := fmt.Sprintf(kafkaProperties, k.Brokers[0], address(controllerPort), s.path("data"))
	format := []string{"-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format", "--cluster-id", clusterID(), "--config", config}
	if opts.Security != nil {
		listeners, err := k.secure(opts.Security, address(controllerPort))
		if err != nil {
			return err
		}
		properties, format = properties+listeners, append(format, opts.Security.formatFlags()...)
	}
	if err := os.WriteFile(config, []byte(properties+strings.Join(opts.Properties, "\n")), 0o600); err != nil {
		return err
	}
	jvm := []string{
		"-Xmx1g",
		// A killed JVM leaves its counters and unpacked native libraries in the temporary folder.
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + s.dir.Path,
		"-cp", filepath.Join(libs, "*"),
	}
	if err := s.prepare(ctx, java, slices.Concat(jvm, format)...); err != nil {
		return err
	}
	s.argv = slices.Concat([]string{java}, jvm, []string{"kafka.Kafka", config})
	s.probe = k.probe
	return s.Restart(ctx)
}

// clusterID is 16 bytes in unpadded base64, whose last digit holds only two bits.
func clusterID() string { return rand.Text()[:21] + "A" }

// probe waits for the broker to list itself: it accepts connections before it can hold partitions.
func (k *Kafka) probe(ctx context.Context) error {
	cl, err := kgo.NewClient(kgo.SeedBrokers(k.Brokers...), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer cl.Close()
	meta, err := kadm.NewClient(cl).BrokerMetadata(ctx)
	if err == nil && len(meta.Brokers) == 0 {
		return errors.New("the broker is not registered")
	}
	return err
}

// Fake returns the embedded broker, for injecting faults, or nil for Apache Kafka.
func (k *Kafka) Fake() *kfake.Cluster { return k.fake }

// PID returns the id of Apache Kafka's process, or 0 while there is none.
func (k *Kafka) PID() int {
	if k.fake != nil {
		return 0
	}
	return k.node.PID()
}

// Kill crashes Apache Kafka with SIGKILL and keeps its data for Restart. It ends an embedded broker for good.
func (k *Kafka) Kill() {
	if k.fake != nil {
		k.closeFakes()
		return
	}
	k.node.Kill()
}

// Restart starts Apache Kafka again with the same port and data, and waits until it answers. A broker that is still
// running is killed first.
func (k *Kafka) Restart(ctx context.Context) error {
	if k.fake != nil {
		return errors.New("the embedded broker is throw-away and cannot restart: use BROKER=kafka")
	}
	return k.node.Restart(ctx)
}

// Stop ends the broker and deletes its data. It may be called many times.
func (k *Kafka) Stop() error {
	if k.fake != nil {
		k.closeFakes()
		return nil
	}
	return k.node.Stop()
}
