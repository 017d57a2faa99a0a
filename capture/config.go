package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/announce"
	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/savepoint"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/monitor"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/schema"
)

// Config is capture.yaml.
type Config struct {
	Name   string `koanf:"name"`
	Source struct {
		mysqlconn.Settings `koanf:",squash"`
		Tables             config.Patterns `koanf:"tables"`
		Startup            binlog.Startup  `koanf:"startup"`
		Stop               binlog.Until    `koanf:"stop"`
		TakeOver           struct {
			OffsetsTopic string `koanf:"offsets_topic"`
			Connector    string `koanf:"connector"`
		} `koanf:"take_over"`
		ServerID int `koanf:"server_id"`
	} `koanf:"source"`
	Snapshot snapshot.Settings `koanf:"snapshot"`
	Rules    []rules.Rule      `koanf:"rules"`
	Kafka    struct {
		config.Kafka `koanf:",squash"`
		Format       envelope.Format        `koanf:"format"`
		Decimals     envelope.Decimals      `koanf:"decimals"`
		Topic        envelope.TopicTemplate `koanf:"topic"`
		Partitions   int                    `koanf:"partitions"`
		Registry     registry.Settings      `koanf:"schema_registry"`
		Debezium     announce.Settings      `koanf:"debezium"`
	} `koanf:"kafka"`
	OnGap   control.OnGap    `koanf:"on_gap"`
	Log     config.Log       `koanf:"log"`
	Monitor monitor.Settings `koanf:",squash"`
}

func defaultConfig() Config {
	c := Config{Snapshot: snapshot.Settings{ChunkRows: 20_000, Workers: 2}, Log: config.DefaultLog()}
	c.Source.Startup.Mode, c.Kafka.Format = binlog.Initial, envelope.Avro
	return c
}

// Validate implements config.File.
func (c *Config) Validate() error {
	problems := []error{
		config.CheckName(c.Name),
		c.Source.Validate("source"),
		config.Between("source.server_id", c.Source.ServerID, 0, math.MaxUint32),
		config.Between("snapshot.chunk_rows", c.Snapshot.ChunkRows, 1, 100_000_000),
		config.Between("snapshot.workers", c.Snapshot.Workers, 1, 64),
		c.Kafka.Validate(),
		config.Between("kafka.partitions", c.Kafka.Partitions, 0, 1024),
		c.Snapshot.Validate("snapshot"),
		c.rules().Validate(),
		c.Kafka.Registry.Validate("kafka.schema_registry"),
		c.Monitor.Validate(),
	}
	if from := c.Source.TakeOver; (from.OffsetsTopic == "") != (from.Connector == "") || from.Connector != "" && c.Source.Startup.Mode != binlog.Initial {
		problems = append(problems, errors.New("source.take_over needs both offsets_topic and connector, and takes the place of source.startup"))
	}
	if len(c.Source.Tables) == 0 {
		problems = append(problems, errors.New(`source.tables is missing: list patterns that each match a whole db.table, such as ['shop\..*']`))
	}
	return errors.Join(problems...)
}

func (c *Config) addresses() []mysqlconn.Address { return c.Source.Addresses("source") }

// serverID returns the id that capture reads the binlog under. A derived one lies far above those that people choose.
func (c *Config) serverID() uint32 {
	if c.Source.ServerID != 0 {
		return uint32(c.Source.ServerID)
	}
	return crc32.ChecksumIEEE([]byte(c.Name)) | 1<<31
}

func (c *Config) matches(name schema.Name) bool {
	return !source.IsSystem(name.DB) && c.Source.Tables.Match(name.String())
}

func (c *Config) rules() rules.Set {
	return rules.Set{Rules: c.Rules, DecimalsAsDouble: c.Kafka.Decimals == envelope.DecimalDouble}
}

// encoding leaves the registry out of the JSON formats.
func (c *Config) encoding() envelope.Encoding {
	return envelope.Encoding{Format: c.Kafka.Format, Decimals: c.Kafka.Decimals, Registry: c.Kafka.Format == envelope.Avro && c.Kafka.Registry.Enabled()}
}

// registry returns nil unless the encoding uses one.
func (c *Config) registry() (*registry.Client, error) {
	if !c.encoding().Registry {
		return nil, nil
	}
	return registry.New(c.Kafka.Registry)
}

func (c *Config) savepoints() savepoint.Store {
	return savepoint.Store{Kafka: c.Kafka.Kafka, Job: c.Name}
}

func (c *Config) selection() sequence.Selection {
	return sequence.Selection{Matches: c.matches, List: func(conn *mysqlconn.Conn) ([]schema.Name, error) {
		all, err := source.Tables(conn)
		if err != nil {
			return nil, fmt.Errorf("list MySQL's tables: %w", err)
		}
		return slices.DeleteFunc(all, func(name schema.Name) bool { return !c.matches(name) }), nil
	}}
}

// openSource connects to the first server that can be reached.
func (c *Config) openSource(ctx context.Context) (_ *source.Server, _ *mysqlconn.Conn, failures error) {
	for _, address := range c.addresses() {
		server, conn, err := source.Open(ctx, address)
		if err == nil {
			return server, conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, nil, failures
}
