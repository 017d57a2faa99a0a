package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/deadletter"
	"github.com/millrace-cdc/millrace/apply/internal/mysql"
	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/apply/internal/verify"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/monitor"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/schema"
)

// Config is apply.yaml.
type Config struct {
	Name  string `koanf:"name"`
	Input Input  `koanf:"input"`
	Kafka struct {
		config.Kafka `koanf:",squash"`
		Group        string            `koanf:"group"`
		Registry     registry.Settings `koanf:"schema_registry"`
	} `koanf:"kafka"`
	Tables      config.Patterns     `koanf:"tables"`
	Target      target.Settings     `koanf:"target"`
	Routes      []target.Route      `koanf:"routes"`
	DeadLetters deadletter.Settings `koanf:"dead_letters"`
	Verify      verify.Settings     `koanf:"verify"`
	OnGap       control.OnGap       `koanf:"on_gap"`
	Log         config.Log          `koanf:"log"`
	Monitor     monitor.Settings    `koanf:",squash"`
}

// Input says what writes the topics.
type Input string

// The choices.
const (
	FromCapture  Input = "capture"
	FromDebezium Input = "debezium"
)

// UnmarshalText parses the choice.
func (i *Input) UnmarshalText(text []byte) error {
	return config.Choose(i, text, FromCapture, FromDebezium)
}

func defaultConfig() Config {
	return Config{
		Input:       FromCapture,
		Target:      target.DefaultSettings(),
		DeadLetters: deadletter.Settings{Limit: 1000},
		Verify:      verify.DefaultSettings(),
		Log:         config.DefaultLog(),
	}
}

// Validate implements config.File.
func (c *Config) Validate() error {
	problems := []error{
		c.checkName(),
		c.Kafka.Validate(),
		c.Kafka.Registry.Validate("kafka.schema_registry"),
		c.Target.Validate(c.Routes),
		config.Between("dead_letters.limit", c.DeadLetters.Limit, 1, 100_000),
		c.Verify.Validate(),
		c.Monitor.Validate(),
	}
	if c.DeadLetters.Enabled && c.Target.Consistency == target.ByTransaction {
		problems = append(problems, errors.New("dead_letters would leave rows out of transactions, which target.consistency: transaction keeps whole: choose one"))
	}
	if c.Verify.Repair && c.Target.OnDDL == target.KeepData {
		problems = append(problems, errors.New("verify.repair would remove the rows that target.on_ddl: keep_data keeps: choose one"))
	}
	if c.Input == FromDebezium && (c.Target.Consistency == target.ByTransaction || c.OnGap == control.ResyncOnGap || c.DeadLetters.Enabled) {
		problems = append(problems, errors.New("target.consistency: transaction, on_gap: resync and dead_letters need Millrace's capture: remove them, or input: debezium"))
	}
	return errors.Join(problems...)
}

func (c *Config) group() string { return cmp.Or(c.Kafka.Group, c.Name+"-millrace") }

func (c *Config) target() *target.Target {
	dial := postgres.Dial
	if c.Target.IsMySQL() {
		dial = mysql.Dial
	}
	return &target.Target{
		Settings: c.Target, Routes: c.Routes, Tables: c.Tables, Job: c.Name, Group: c.group(), Dial: dial,
		Resync: func(ctx context.Context, tables []schema.Name) error {
			return control.Request{Resync: tables, Patient: true}.Send(ctx, c.Name, c.Kafka.Kafka)
		},
	}
}

func (c *Config) deadLetters() *deadletter.Box {
	return &deadletter.Box{Settings: c.DeadLetters, Kafka: c.Kafka.Kafka, Job: c.Name, Group: c.group()}
}

// checkName lets the name have dots where it is Debezium's topic.prefix.
func (c *Config) checkName() error {
	if c.Input == FromDebezium && config.CheckName(strings.ReplaceAll(c.Name, ".", "_")) == nil {
		return nil
	}
	return config.CheckName(c.Name)
}

// registry returns nil if there is none.
func (c *Config) registry() (*registry.Client, error) {
	if !c.Kafka.Registry.Enabled() {
		return nil, nil
	}
	return registry.New(c.Kafka.Registry)
}
