package main

import (
	"errors"
	"hash/crc32"
	"math"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// Config is capture.yaml.
type Config struct {
	Name   string `koanf:"name"`
	Source struct {
		mysqlconn.Settings `koanf:",squash"`
		Tables             config.Patterns `koanf:"tables"`
		Startup            binlog.Startup  `koanf:"startup"`
		ServerID           int             `koanf:"server_id"`
	} `koanf:"source"`
	Snapshot snapshot.Settings `koanf:"snapshot"`
	Kafka    struct {
		config.Kafka `koanf:",squash"`
		Format       envelope.Format `koanf:"format"`
		Partitions   int             `koanf:"partitions"`
	} `koanf:"kafka"`
	OnGap control.OnGap `koanf:"on_gap"`
	Log   config.Log    `koanf:"log"`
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
