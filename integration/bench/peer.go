package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// The peer's clock starts at these lines of its log, so neither its start nor its reading of table shapes counts.
const (
	snapshotBegins  = "Snapshotting data"
	streamingBegins = "Connected to binlog at"
)

// A connector is one run of Debezium's MySQL source. It has no sink: it is done when its last record is in Kafka, which
// no whole Debezium pipeline can beat.
type connector struct {
	rig       *rig
	scenario  scenario
	name      string
	serverID  int
	created   bool
	checked   time.Time // when healthy last asked
	published int64
}

func (r *rig) newConnector(s scenario) *connector {
	name := r.newName()
	return &connector{rig: r, scenario: s, name: name, serverID: 1000 + r.names}
}

func (c *connector) config(snapshotMode string) map[string]string {
	r := c.rig
	return map[string]string{
		"connector.class":       "io.debezium.connector.mysql.MySqlConnector",
		"database.hostname":     "127.0.0.1",
		"database.port":         strconv.Itoa(r.MySQL.Port),
		"database.user":         stack.SourceUser,
		"database.password":     r.MySQL.SourcePassword,
		"database.server.id":    strconv.Itoa(c.serverID),
		"database.ssl.mode":     "disabled",
		"database.include.list": sourceDB,
		"topic.prefix":          c.name,

		"driver.allowPublicKeyRetrieval": "true",
		"driver.connectionTimeZone":      "UTC",

		"schema.history.internal":               "io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename": r.dir.Path + "/" + c.name + ".history",

		"topic.creation.default.partitions":         "1",
		"topic.creation.default.replication.factor": "1",

		"snapshot.mode":            snapshotMode,
		"snapshot.locking.mode":    "none",
		"snapshot.max.threads":     "2",
		"max.batch.size":           "8192",
		"max.queue.size":           "32768",
		"poll.interval.ms":         "10",
		"tombstones.on.delete":     "false",
		"extended.headers.enabled": "false",
		// Only the plain JSON format has a schema in each record, for both contenders.
		"key.converter":                  jsonConverter,
		"key.converter.schemas.enable":   strconv.FormatBool(c.scenario.format == "json"),
		"value.converter":                jsonConverter,
		"value.converter.schemas.enable": strconv.FormatBool(c.scenario.format == "json"),
	}
}

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

func (c *connector) snapshot(ctx context.Context, measured bool) (sample, error) {
	if err := c.rig.needWorker(ctx); err != nil {
		return sample{}, err
	}
	mode, begins, records := "initial", snapshotBegins, c.scenario.rows*len(c.scenario.tables)
	if !measured && !c.scenario.mode.debezium { // apply needs the rows even so
		mode, begins, records = "no_data", streamingBegins, 0
	}
	return c.run(ctx, "/config", c.config(mode), begins, records)
}

func (c *connector) replay(ctx context.Context, b backlog) (sample, error) {
	return c.run(ctx, "/resume", nil, streamingBegins, b.changes()*len(c.scenario.tables))
}

// run sets the connector going with a request to action, measures it until it has published records, and stops it.
func (c *connector) run(ctx context.Context, action string, config map[string]string, begins string, records int) (s sample, err error) {
	r, w := c.rig, c.rig.worker
	if err := r.settle(ctx); err != nil {
		return s, err
	}
	output, err := followLog(w.Service)
	if err != nil {
		return s, err
	}
	defer output.Close()
	if err := w.Call(ctx, http.MethodPut, "/connectors/"+c.name+action, config, nil); err != nil {
		return s, err
	}
	c.created, c.checked = true, time.Now()
	defer func() { err = errors.Join(err, c.stop(ctx)) }()
	if err := awaitLog(ctx, output, begins, func() error { return c.healthy(ctx) }); err != nil {
		return s, w.Explain(err)
	}
	m := startMeter(pids{mysqld: r.MySQL.PID(), connect: w.PID(), kafka: r.Kafka.PID()})
	if err := c.awaitRecords(ctx, c.published+int64(records)); err != nil {
		return s, w.Explain(err)
	}
	s = m.read()
	if s.peakMB[connect], err = peakMegabytes(w.PID()); err != nil {
		return s, err
	}
	// Stopped before it streams, the connector would take its snapshot again.
	if begins != streamingBegins {
		if err := awaitLog(ctx, output, streamingBegins, func() error { return c.healthy(ctx) }); err != nil {
			return s, w.Explain(err)
		}
	}
	return s, sleep(ctx, quietPeriod)
}

// awaitRecords waits until the table topics hold want records. The connector uses no transactions, so offsets count them.
func (c *connector) awaitRecords(ctx context.Context, want int64) error {
	interval := 50*time.Millisecond + time.Duration(len(c.scenario.tables))*200*time.Microsecond
	for seen, moved := c.published, time.Now(); time.Since(moved) < stallTimeout; {
		count, err := c.countRecords(ctx)
		if err = errors.Join(err, c.healthy(ctx)); err != nil {
			return err
		}
		if count >= want {
			c.published = want
			return nil
		}
		if count > seen {
			seen, moved = count, time.Now()
		}
		if err := sleep(ctx, interval); err != nil {
			return err
		}
	}
	return fmt.Errorf("stalled short of %d records", want)
}

func (c *connector) countRecords(ctx context.Context) (int64, error) {
	topics, err := c.rig.topics(ctx, c.name+"."+sourceDB+".")
	if err != nil || len(topics) == 0 {
		return 0, err
	}
	ends, err := c.rig.admin.ListEndOffsets(ctx, topics...)
	if _, partial := errors.AsType[*kadm.ShardErrors](err); err != nil && !partial {
		return 0, fmt.Errorf("list end offsets: %w", err)
	}
	// A topic that is still being created has no offset yet.
	var sum int64
	ends.Each(func(end kadm.ListedOffset) { sum += max(end.Offset, 0) })
	return sum, nil
}

// healthy asks the worker once a second at most, so as not to slow it.
func (c *connector) healthy(ctx context.Context) error {
	if time.Since(c.checked) < time.Second {
		return nil
	}
	c.checked = time.Now()
	_, err := c.status(ctx)
	return err
}

func (c *connector) status(ctx context.Context) (status stack.ConnectorStatus, err error) {
	if err := c.rig.worker.Call(ctx, http.MethodGet, "/connectors/"+c.name+"/status", nil, &status); err != nil {
		return status, err
	}
	return status, status.Failure()
}

// stop also checks that no record came late or twice.
func (c *connector) stop(ctx context.Context) error {
	if err := c.rig.worker.Call(ctx, http.MethodPut, "/connectors/"+c.name+"/stop", nil, nil); err != nil {
		return err
	}
	err := await(ctx, "the connector to stop", 50*time.Millisecond, func() (bool, error) {
		status, err := c.status(ctx)
		return status.Stopped(), err
	})
	if err != nil {
		return err
	}
	count, err := c.countRecords(ctx)
	if err == nil && count != c.published {
		return fmt.Errorf("the topics hold %d records, not %d", count, c.published)
	}
	return err
}

func (c *connector) discard(ctx context.Context) error {
	if !c.created {
		return nil
	}
	return errors.Join(c.rig.worker.Call(ctx, http.MethodDelete, "/connectors/"+c.name, nil, nil), c.rig.dropTopics(ctx, c.name))
}
