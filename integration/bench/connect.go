package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const debeziumVersion = "3.7.1.Final"

var connectJars = []string{
	"org.apache.kafka:connect-runtime:4.3.1",
	"io.debezium:debezium-connector-mysql:" + debeziumVersion,
	"org.slf4j:slf4j-simple:1.7.36",
}

// workerProperties picks the fastest converter that Connect ships, and a producer that sends large compressed batches.
const workerProperties = `bootstrap.servers=%s
listeners=http://%s
rest.advertised.host.name=127.0.0.1
offset.storage.file.filename=%s
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false
producer.compression.type=lz4
producer.batch.size=524288
producer.linger.ms=20
producer.buffer.memory=268435456
`

// A connectWorker is the one Kafka Connect process that all of the peer's runs share, so that its JVM stays warm.
type connectWorker struct {
	*child
	url string
}

func startConnectWorker(ctx context.Context, dir string, brokers []string) (*connectWorker, error) {
	log.Print("starting Kafka Connect")
	java, err := stack.Java(ctx)
	if err != nil {
		return nil, err
	}
	jars, err := stack.MavenJars(ctx, "debezium", connectJars...)
	if err != nil {
		return nil, err
	}
	addr, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "connect.properties")
	properties := fmt.Appendf(nil, workerProperties, strings.Join(brokers, ","), addr, filepath.Join(dir, "connect.offsets"))
	if err := os.WriteFile(config, properties, 0o600); err != nil {
		return nil, err
	}
	c, err := startChild(filepath.Join(dir, "connect.log"), java,
		"-Xms2g", "-Xmx4g", "-XX:+UseParallelGC", "-XX:-UsePerfData", "-Djava.io.tmpdir="+dir,
		// The harness asks for the connector's status while it is measured.
		"-Dorg.slf4j.simpleLogger.log.org.apache.kafka.connect.runtime.rest=warn",
		"-cp", filepath.Join(jars, "*"), "org.apache.kafka.connect.cli.ConnectStandalone", config)
	if err != nil {
		return nil, err
	}
	w := &connectWorker{child: c, url: "http://" + addr}
	err = await(ctx, "Kafka Connect", 200*time.Millisecond, func() (bool, error) {
		return w.call(ctx, http.MethodGet, "/health", nil, nil) == nil, w.running()
	})
	if err != nil {
		c.process.Kill()
		return nil, c.explain(err)
	}
	return w, nil
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

type connectorStatus struct {
	Connector taskStatus   `json:"connector"`
	Tasks     []taskStatus `json:"tasks"`
}

type taskStatus struct {
	State string `json:"state"`
	Trace string `json:"trace"`
}

// call uses Connect's REST interface. Both config and status may be nil.
func (w *connectWorker) call(ctx context.Context, method, path string, config map[string]string, status *connectorStatus) error {
	var body bytes.Buffer
	if config != nil {
		if err := json.NewEncoder(&body).Encode(config); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, w.url+path, &body)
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
