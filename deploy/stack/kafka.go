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
	"golang.org/x/sync/errgroup"
)

const kafkaLibsEnv = "MILLRACE_KAFKA_LIBS"

var kafkaJars = []string{"org.apache.kafka:kafka_2.13:4.3.1", "org.slf4j:slf4j-simple:1.7.36"}

// kafkaProperties suits a node that should start quickly. Size limits stay at Kafka's defaults, as users have them.
const kafkaProperties = `process.roles=broker,controller
node.id=%[4]d
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=%[5]s
log.dirs=%[3]s
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=2
offsets.topic.replication.factor=%[6]d
transaction.state.log.num.partitions=2
transaction.state.log.replication.factor=%[6]d
transaction.state.log.min.isr=%[7]d
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
# A restarted broker cannot register until the session of the killed one has expired.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=5000
`

// proxiedProperties keep the broker's connections to itself, which carry transaction markers, away from the proxy.
const proxiedProperties = `listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,INTERNAL://%[3]s
advertised.listeners=PLAINTEXT://%[4]s,INTERNAL://%[3]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
inter.broker.listener.name=INTERNAL
`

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
	k := &Kafka{}
	if err := k.start(ctx, java, libs, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("start kafka: %w", err), k.Stop())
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
	var controllers, voters []string
	for i := range max(opts.Nodes, 1) {
		s, err := newServer(ctx, "kafka", account{})
		if err != nil {
			return err
		}
		k.nodes = append(k.nodes, s)
		for _, addresses := range []*[]string{&k.Brokers, &controllers} {
			port, err := freePort()
			if err != nil {
				return err
			}
			*addresses = append(*addresses, address(port))
		}
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, controllers[i]))
	}
	id, replicas := clusterID(), min(len(k.nodes), 3)
	for i, s := range k.nodes {
		const configFile = "server.properties"
		properties := fmt.Sprintf(kafkaProperties,
			k.Brokers[i], controllers[i], s.path("data"), i+1, strings.Join(voters, ","), replicas, replicas/2+1)
		format := []string{"-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format", "--cluster-id", id, "--config", s.path(configFile)}
		if opts.Proxy != "" {
			port, err := freePort()
			if err != nil {
				return err
			}
			properties += fmt.Sprintf(proxiedProperties, k.Brokers[i], controllers[i], address(port), opts.Proxy)
		}
		if opts.Security != nil {
			listeners, err := k.secure(opts.Security, controllers[i])
			if err != nil {
				return err
			}
			properties, format = properties+listeners, append(format, opts.Security.formatFlags()...)
		}
		if err := s.write(configFile, []byte(properties+strings.Join(opts.Properties, "\n"))); err != nil {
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
		s.argv = slices.Concat([]string{java}, jvm, []string{"kafka.Kafka", s.path(configFile)})
		s.probe = func(ctx context.Context) error { return k.probe(ctx, i) }
	}
	return k.Restart(ctx)
}

// clusterID is 16 bytes in unpadded base64, whose last digit holds only two bits.
func clusterID() string { return rand.Text()[:21] + "A" }

// probe waits for a broker to list itself: it accepts connections before it can hold partitions.
func (k *Kafka) probe(ctx context.Context, node int) error {
	cl, err := kgo.NewClient(kgo.SeedBrokers(k.Brokers[node]), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer cl.Close()
	meta, err := kadm.NewClient(cl).BrokerMetadata(ctx)
	if err == nil && !slices.Contains(meta.Brokers.NodeIDs(), int32(node+1)) {
		return errors.New("the broker is not registered")
	}
	return err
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
