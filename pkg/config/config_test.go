package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type sample struct {
	Name   string `koanf:"name"`
	Source struct {
		URL     URL `koanf:"url"`
		Workers int `koanf:"workers"`
	} `koanf:"source"`
	Kafka Kafka `koanf:"kafka"`
	Log   Log   `koanf:"log"`
}

func (s *sample) Validate() error { return errors.Join(CheckName(s.Name), s.Kafka.Validate()) }

const (
	password = "p@ss:w/rd?# %+"
	clean    = "name: shop\nsource:\n  url: mysql://me:${env:SECRET}@db:3306\n  workers: 3\nkafka:\n  brokers: [k:9092]\nlog:\n  format: json\n"
)

func loadText(t *testing.T, text string) (*sample, error) {
	t.Helper()
	t.Setenv("SECRET", password)
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &sample{}
	return s, Load(path, s)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	secretFile := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secretFile, []byte(password+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":       clean,
		"BOM":         "\uFEFF" + clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"letter case": strings.NewReplacer("source", "Source", "url", "URL", "json", "JSON", "mysql", "MySQL").Replace(clean),
		"one broker":  strings.Replace(clean, "[k:9092]", "k:9092", 1),
		"quoted":      strings.Replace(clean, "workers: 3", `workers: "3"`, 1),
		"secret file": strings.Replace(clean, "env:SECRET", "file:"+secretFile, 1),
	} {
		s, err := loadText(t, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got, _ := s.Source.URL.Secret().User.Password()
		if got != password || s.Source.URL.String() != "mysql://me@db:3306" || s.Source.Workers != 3 || s.Log.Format != "json" || s.Kafka.Brokers[0] != "k:9092" {
			t.Errorf("%s: read as %+v", name, s)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"workers", "wokers", `"source.workers"`},
		{"  brokers", "brokers", `"kafka.brokers"`},
		{"env:SECRET", "env:UNSET_HERE", "UNSET_HERE"},
		{"${env:SECRET}", "hunter2/x", "percent-encode"},
		{"${env:SECRET}", "12#hunter2", "percent-encode"},
		{"url: mysql://me:${env:SECRET}", "url:mysql://me:hunter2", "YAML"},
		{"url: mysql://me:${env:SECRET}@db:3306\n  workers: 3", "mysql://me:hunter2@db", "source"},
		{"json", "xml", "choose one of"},
		{"shop", "my shop", "letters, digits"},
		{"k:9092", "k", "host:port"},
		{"  workers", "\tworkers", "spaces"},
		{"name: shop", "name: shop\nName: other", "same key"},
		{"shop", "007", "quotes"},
		{"shop", "0xffffffffffffffff", "quotes"},
		{"  brokers", "  sasl: {mechanism: plain, user: me, password: 2024-01-31}\n  brokers", "quotes"},
		{"me:${env:SECRET}", "me%3Ahunter2", "placeholder each"},
		{"workers: 3", "workers: 2.5", "workers"},
	} {
		_, err := loadText(t, strings.Replace(clean, c.old, c.typed, 1))
		if !errors.As(err, new(Error)) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %q: got %v, want a message with %s and no password", c.typed, err, c.want)
		}
	}
}
