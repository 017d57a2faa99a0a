package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// DebeziumVersion is the release that Millrace is compared with.
const DebeziumVersion = "3.7.1.Final"

// ConnectJars are the coordinates of Kafka Connect with Debezium's MySQL connector.
var ConnectJars = []string{
	"org.apache.kafka:connect-runtime:4.3.1",
	"io.debezium:debezium-connector-mysql:" + DebeziumVersion,
	"org.slf4j:slf4j-simple:1.7.36",
}

// ConnectOffsetsTopic is where a Connect keeps its connectors' positions.
const ConnectOffsetsTopic = "connect-offsets"

const connectProperties = `bootstrap.servers=%s
listeners=%s
rest.advertised.host.name=127.0.0.1
group.id=connect
offset.storage.topic=` + ConnectOffsetsTopic + `
offset.storage.partitions=3
offset.storage.replication.factor=1
offset.flush.interval.ms=200
config.storage.topic=connect-configs
config.storage.replication.factor=1
status.storage.topic=connect-status
status.storage.replication.factor=1
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
`

// Connect is one worker of Kafka Connect, in distributed mode.
type Connect struct {
	*server
	ConnectAPI
}

// StartConnect starts a worker whose class path holds ConnectJars and any plugins.
func StartConnect(ctx context.Context, brokers []string, classPath string) (*Connect, error) {
	java, err := Java(ctx)
	if err != nil {
		return nil, err
	}
	addr, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "connect", account{})
	if err != nil {
		return nil, err
	}
	c := &Connect{s, ConnectAPI("http://" + addr)}
	const config = "connect.properties"
	s.argv = []string{
		java, "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + s.dir.Path,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath, "org.apache.kafka.connect.cli.ConnectDistributed", s.path(config),
	}
	s.probe = func(ctx context.Context) error { return c.Call(ctx, http.MethodGet, "/health", nil, nil) }
	if err = s.write(config, fmt.Appendf(nil, connectProperties, strings.Join(brokers, ","), c.ConnectAPI)); err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return nil, s.abandon(err)
	}
	return c, nil
}

// ConnectAPI is the URL of a worker's REST interface.
type ConnectAPI string

// ConnectorStatus is the state of a connector and its tasks.
type ConnectorStatus struct {
	Connector TaskStatus   `json:"connector"`
	Tasks     []TaskStatus `json:"tasks"`
}

// Failure returns an error with the stack trace if the connector or one of its tasks has failed.
func (s ConnectorStatus) Failure() error {
	for _, task := range append(s.Tasks, s.Connector) {
		if task.State == "FAILED" {
			return fmt.Errorf("the connector failed: %.4000s", task.Trace)
		}
	}
	return nil
}

// Stopped reports whether a request to stop has taken effect.
func (s ConnectorStatus) Stopped() bool { return s.Connector.State == "STOPPED" && len(s.Tasks) == 0 }

// TaskStatus is a state, and the stack trace of a failure.
type TaskStatus struct {
	State string `json:"state"`
	Trace string `json:"trace"`
}

// Call makes a request. Both config and status may be nil.
func (a ConnectAPI) Call(ctx context.Context, method, path string, config map[string]string, status *ConnectorStatus) error {
	var body bytes.Buffer
	if config != nil {
		if err := json.NewEncoder(&body).Encode(config); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, string(a)+path, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s", method, path, answer)
	case status != nil:
		return json.Unmarshal(answer, status)
	}
	return nil
}
