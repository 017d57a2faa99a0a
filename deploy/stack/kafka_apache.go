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
	"github.com/twmb/franz-go/pkg/kgo"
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

// startApache starts the nodes of Apache Kafka. After a failure, the caller must stop those that exist.
func (k *Kafka) startApache(ctx context.Context, opts KafkaOptions) error {
	java, err := Java(ctx)
	if err != nil {
		return err
	}
	libs, err := kafkaLibs(ctx)
	if err != nil {
		return err
	}
	controllers, err := k.addNodes(ctx, max(opts.Nodes, 1))
	if err != nil {
		return err
	}
	id := clusterID()
	for i, s := range k.nodes {
		const configFile = "server.properties"
		properties, err := k.properties(i, controllers, opts)
		if err != nil {
			return err
		}
		if err := s.write(configFile, []byte(properties)); err != nil {
			return err
		}
		jvm := []string{
			"-Xmx1g",
			// A killed JVM leaves its counters and unpacked native libraries in the temporary folder.
			"-XX:-UsePerfData", "-Djava.io.tmpdir=" + s.dir.Path,
			"-cp", filepath.Join(libs, "*"),
		}
		format := []string{"-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format", "--cluster-id", id, "--config", s.path(configFile)}
		if opts.Security != nil {
			format = append(format, opts.Security.formatFlags()...)
		}
		if err := s.prepare(ctx, java, slices.Concat(jvm, format)...); err != nil {
			return err
		}
		s.argv = slices.Concat([]string{java}, jvm, []string{"kafka.Kafka", s.path(configFile)})
		s.probe = func(ctx context.Context) error { return k.probe(ctx, i) }
	}
	return k.Restart(ctx)
}

// addNodes gives each node a folder and a broker's address, and returns their addresses as controllers.
func (k *Kafka) addNodes(ctx context.Context, count int) (controllers []string, err error) {
	for range count {
		broker, err := FreeAddress()
		if err != nil {
			return nil, err
		}
		controller, err := FreeAddress()
		if err != nil {
			return nil, err
		}
		s, err := newServer(ctx, "kafka", account{})
		if err != nil {
			return nil, err
		}
		k.nodes, k.Brokers, controllers = append(k.nodes, s), append(k.Brokers, broker), append(controllers, controller)
	}
	return controllers, nil
}

// properties returns the configuration of node i. Of two lines with one key, the later counts.
func (k *Kafka) properties(i int, controllers []string, opts KafkaOptions) (string, error) {
	voters := make([]string, len(controllers))
	for n, controller := range controllers {
		voters[n] = fmt.Sprintf("%d@%s", n+1, controller)
	}
	replicas := min(len(k.nodes), 3)
	text := fmt.Sprintf(kafkaProperties,
		k.Brokers[i], controllers[i], k.nodes[i].path("data"), i+1, strings.Join(voters, ","), replicas, replicas/2+1)
	if opts.Proxy != "" {
		internal, err := FreeAddress()
		if err != nil {
			return "", err
		}
		text += fmt.Sprintf(proxiedProperties, k.Brokers[i], controllers[i], internal, opts.Proxy)
	}
	if opts.Security != nil {
		listeners, err := k.secure(opts.Security, controllers[i])
		if err != nil {
			return "", err
		}
		text += listeners
	}
	return text + strings.Join(opts.Properties, "\n"), nil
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
