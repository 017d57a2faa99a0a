package main

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"net"
	"regexp"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Config is capture.yaml.
type Config struct {
	Name   string `koanf:"name"`
	Source struct {
		URL        config.URL     `koanf:"url"`
		OtherHosts []string       `koanf:"other_hosts"`
		TLS        config.TLS     `koanf:"tls"`
		Tables     []pattern      `koanf:"tables"`
		Startup    binlog.Startup `koanf:"startup"`
		ServerID   int            `koanf:"server_id"`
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
	_, tlsErr := c.Source.TLS.Load("source.tls")
	problems := []error{
		config.CheckName(c.Name),
		c.Source.URL.Require("source.url", "mysql://user:password@host:3306", "mysql"),
		config.CheckHosts("source.other_hosts", c.Source.OtherHosts),
		tlsErr,
		config.Between("source.server_id", c.Source.ServerID, 0, math.MaxUint32),
		config.Between("snapshot.chunk_rows", c.Snapshot.ChunkRows, 1, 100_000_000),
		config.Between("snapshot.workers", c.Snapshot.Workers, 1, 64),
		c.Kafka.Validate(),
		config.Between("kafka.partitions", c.Kafka.Partitions, 0, 1024),
	}
	if u := c.Source.URL.Secret(); u != nil && u.RawQuery != "" {
		problems = append(problems, errors.New("source.url takes no parameters: remove what follows the ?, and use source.tls for encryption"))
	}
	if len(c.Source.Tables) == 0 {
		problems = append(problems, errors.New(`source.tables is missing: list patterns that each match a whole db.table, such as ['shop\..*']`))
	}
	return errors.Join(problems...)
}

// addresses returns the source's servers, in the order in which they are tried.
func (c *Config) addresses() (all []source.Address) {
	u := c.Source.URL.Secret()
	for _, host := range slices.Concat([]string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))}, c.Source.OtherHosts) {
		all = append(all, source.Address{Host: host, Login: u.User, TLS: c.Source.TLS})
	}
	return all
}

// serverID returns the id that capture reads the binlog under. A derived one lies far above those that people choose.
func (c *Config) serverID() uint32 {
	if c.Source.ServerID != 0 {
		return uint32(c.Source.ServerID)
	}
	return crc32.ChecksumIEEE([]byte(c.Name)) | 1<<31
}

func (c *Config) matches(name schema.Name) bool {
	text := name.String()
	return !source.IsSystem(name.DB) && slices.ContainsFunc(c.Source.Tables, func(p pattern) bool { return p.whole.MatchString(text) })
}

// pattern is a regular expression that must match a whole db.table.
type pattern struct {
	text  string
	whole *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *pattern) UnmarshalText(text []byte) (err error) {
	p.text = string(text)
	if _, err = regexp.Compile(p.text); err == nil {
		p.whole, err = regexp.Compile(`^(?s:` + p.text + `)$`)
	}
	if err != nil {
		return fmt.Errorf(`is not a regular expression such as 'shop\..*': %w`, err)
	}
	return nil
}
