//go:build interop

package integration

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// Confluent's converter is not on Maven Central. Apicurio's maps Connect's types to Avro in the same way.
const avroDataJar = "io.apicurio:apicurio-registry-utils-converter:2.6.13.Final"

// peer is Debezium in Kafka Connect, and the Java programs of testdata/interop.
type peer struct {
	connect         *stack.Connect
	java, classPath string
}

func TestInterop(t *testing.T) {
	p := startPeer(t)
	for name, test := range map[string]func(*testing.T){
		"records":     p.testRecords,
		"options":     p.testOptions,
		"readers":     p.testReaders,
		"evolution":   p.testEvolution,
		"apply reads": p.testApplyReads,
		"take over":   p.testTakeOver,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func startPeer(t *testing.T) *peer {
	t.Helper()
	java, err := stack.Java(t.Context())
	must(t, err)
	jars, err := stack.MavenJars(t.Context(), "interop", append(slices.Clone(stack.ConnectJars), avroDataJar)...)
	must(t, err)
	sources, err := filepath.Abs("testdata/interop")
	must(t, err)
	classes := t.TempDir()
	p := &peer{java: java, classPath: strings.Join([]string{filepath.Join(jars, "*"), classes, sources}, ":")}
	runTool(t, java, "-m", "jdk.compiler/com.sun.tools.javac.Main", "-encoding", "UTF-8", "-cp", p.jarList(t, jars), "-d", classes,
		filepath.Join(sources, "RegistryConverter.java"), filepath.Join(sources, "Judge.java"))
	p.connect, err = stack.StartConnect(t.Context(), kafka.Brokers, p.classPath)
	must(t, err)
	t.Cleanup(func() {
		if log, _ := os.ReadFile(p.connect.LogPath()); t.Failed() {
			t.Logf("Kafka Connect:\n%s", lastLines(string(log)))
		}
		must(t, p.connect.Stop())
	})
	return p
}

// jarList exists because only a launcher expands the * of a class path.
func (*peer) jarList(t *testing.T, dir string) string {
	t.Helper()
	jars, err := filepath.Glob(filepath.Join(dir, "*.jar"))
	must(t, err)
	return strings.Join(jars, ":")
}

// runTool returns the lines that a program prints.
func runTool(t *testing.T, program string, args ...string) []string {
	t.Helper()
	var problems bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.3000s", program, err, problems.String())
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func (p *peer) judge(t *testing.T, args ...string) []string {
	t.Helper()
	return runTool(t, p.java, append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", p.classPath, "Judge"}, args...)...)
}

// connector is a Debezium connector on a job's database. Its name is also its topic prefix.
type connector struct {
	job  *job
	api  stack.ConnectAPI
	name string
}

// startConnector has the settings that docs/debezium.md asks for.
func (p *peer) startConnector(j *job, further map[string]string) *connector {
	j.t.Helper()
	c := &connector{j, p.connect.ConnectAPI, "dbz" + j.name}
	settings := map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": c.name, "database.include.list": j.name,
		"database.hostname": "127.0.0.1", "database.port": strconv.Itoa(j.source.Port), "database.ssl.mode": "disabled",
		"database.user": stack.SourceUser, "database.password": j.source.SourcePassword, "database.server.id": "7000" + strings.TrimPrefix(j.name, "job"),
		"driver.allowPublicKeyRetrieval": "true", "driver.connectionTimeZone": "UTC", "driver.forceConnectionTimeZoneToSession": "true",
		"snapshot.locking.mode": "none", "poll.interval.ms": "50",
		"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1",

		"schema.history.internal":                                   "io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename":                     filepath.Join(j.t.TempDir(), "history"),
		"schema.history.internal.store.only.captured.databases.ddl": "true",

		"bigint.unsigned.handling.mode": "precise", "enable.time.adjuster": "false", "skipped.operations": "none",
		"key.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
		"value.converter.replace.null.with.default": "false",
	}
	maps.Copy(settings, further)
	c.request(http.MethodPut, "/config", settings)
	j.t.Cleanup(func() { _ = c.api.Call(context.Background(), http.MethodDelete, "/connectors/"+c.name, nil, nil) })
	return c
}

// request tries again, because a worker refuses requests while it rebalances.
func (c *connector) request(method, path string, settings map[string]string) {
	c.job.t.Helper()
	c.job.await("Kafka Connect", func() error { return c.api.Call(c.job.t.Context(), method, "/connectors/"+c.name+path, settings, nil) })
}

// status ends the test if the connector has failed.
func (c *connector) status() (status stack.ConnectorStatus) {
	c.job.t.Helper()
	_ = c.api.Call(c.job.t.Context(), http.MethodGet, "/connectors/"+c.name+"/status", nil, &status) // a new connector has none
	must(c.job.t, status.Failure())
	return status
}

func (c *connector) stop() {
	c.job.t.Helper()
	c.request(http.MethodPut, "/stop", nil)
	c.job.await("the connector to stop", func() error {
		status := c.status()
		return unless(status.Stopped(), "%+v", status)
	})
}

func (c *connector) topic(table string) string {
	return fmt.Sprintf("%s.%s.%s", c.name, c.job.name, table)
}

// awaitRecords is the job's, but gives the cause if the connector fails.
func (c *connector) awaitRecords(topic string, count int) []*kgo.Record {
	c.job.t.Helper()
	c.job.await("records in "+topic, func() error {
		c.status()
		ends, err := c.job.stableOffsets(topic)
		return unless(ends[0] >= int64(count), "%d of %d: %v", ends[0], count, err)
	})
	return c.job.awaitRecords(topic, count)
}
