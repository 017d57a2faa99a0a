package main

import (
	"cmp"
	"errors"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// Config is apply.yaml.
type Config struct {
	Name  string `koanf:"name"`
	Kafka struct {
		config.Kafka `koanf:",squash"`
		Group        string `koanf:"group"`
	} `koanf:"kafka"`
	Target postgres.Settings `koanf:"target"`
	OnGap  control.OnGap     `koanf:"on_gap"`
	Log    config.Log        `koanf:"log"`
}

func defaultConfig() Config {
	return Config{
		Target: postgres.Settings{Table: postgres.DefaultTemplate(), Writers: 3, OnDDL: postgres.FollowDDL},
		Log:    config.DefaultLog(),
	}
}

// Validate implements config.File.
func (c *Config) Validate() error {
	return errors.Join(
		config.CheckName(c.Name),
		c.Kafka.Validate(),
		c.Target.URL.Require("target.url", "postgres://user:password@host:5432/database", "postgres", "postgresql"),
		config.Between("target.writers", c.Target.Writers, 1, 64),
	)
}

func (c *Config) target() *postgres.Target {
	return &postgres.Target{Settings: c.Target, Job: c.Name, Group: cmp.Or(c.Kafka.Group, c.Name+"-millrace")}
}
