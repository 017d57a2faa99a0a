package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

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
// Unlike [stack.Connect], it is tuned for throughput and not for a quick start.
type connectWorker struct {
	*stack.Service
	stack.ConnectAPI
}

// needWorker starts the worker, unless it runs already.
func (r *rig) needWorker(ctx context.Context) (err error) {
	if r.worker == nil {
		r.worker, err = startConnectWorker(ctx, r.dir.Path, r.Kafka.Brokers)
	}
	return err
}

func startConnectWorker(ctx context.Context, dir string, brokers []string) (*connectWorker, error) {
	log.Print("starting Kafka Connect")
	java, err := stack.Java(ctx)
	if err != nil {
		return nil, err
	}
	jars, err := stack.MavenJars(ctx, "debezium", stack.ConnectJars...)
	if err != nil {
		return nil, err
	}
	addr, err := stack.FreeAddress()
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "connect.properties")
	properties := fmt.Appendf(nil, workerProperties, strings.Join(brokers, ","), addr, filepath.Join(dir, "connect.offsets"))
	if err := os.WriteFile(config, properties, 0o600); err != nil {
		return nil, err
	}
	cmd := exec.Command(java,
		"-Xms2g", "-Xmx4g", "-XX:+UseParallelGC", "-XX:-UsePerfData", "-Djava.io.tmpdir="+dir,
		// The harness asks for the connector's status while it is measured.
		"-Dorg.slf4j.simpleLogger.log.org.apache.kafka.connect.runtime.rest=warn",
		"-cp", filepath.Join(jars, "*"), "org.apache.kafka.connect.cli.ConnectStandalone", config)
	service, err := stack.StartService(cmd, filepath.Join(dir, "connect.log"))
	if err != nil {
		return nil, err
	}
	w := &connectWorker{service, stack.ConnectAPI("http://" + addr)}
	err = await(ctx, "Kafka Connect", 200*time.Millisecond, func() (bool, error) {
		return w.Call(ctx, http.MethodGet, "/health", nil, nil) == nil, running(service)
	})
	if err != nil {
		w.Kill()
		return nil, w.Explain(err)
	}
	return w, nil
}
