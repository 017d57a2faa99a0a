package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// URL is a database address. It prints without its password.
type URL struct{ parsed *url.URL }

// UnmarshalText parses the URL. Its error never repeats the text.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	// An @ after the host means that a /, ? or # in the password cut the URL short.
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Fragment != "" ||
		strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return errors.New("is not a URL like scheme://user:password@host:port; " +
			"percent-encode special characters in the password, or pass it as ${env:NAME}")
	}
	if strings.Contains(parsed.User.Username(), ":") {
		return errors.New("has a colon in its user: give the user and the password a placeholder each")
	}
	u.parsed = parsed
	return nil
}

// Secret returns the whole URL, password included, or nil if none was given.
func (u URL) Secret() *url.URL { return u.parsed }

// String returns the URL without its password and parameters.
func (u URL) String() string {
	if u.parsed == nil {
		return ""
	}
	return (&url.URL{Scheme: u.parsed.Scheme, User: url.User(u.parsed.User.Username()), Host: u.parsed.Host, Path: u.parsed.Path}).String()
}

// Require checks that the URL at key is given and has one of the schemes.
func (u URL) Require(key, example string, schemes ...string) error {
	if u.parsed == nil || !slices.Contains(schemes, u.parsed.Scheme) {
		return fmt.Errorf("%s must be a URL like %s", key, example)
	}
	return nil
}

// Duration is a span of time written with its unit, such as 10s.
type Duration struct{ time.Duration }

// UnmarshalText parses the span.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(strings.ToLower(string(text))); err != nil || d.Duration <= 0 {
		return fmt.Errorf("is %q: write a positive time with its unit, such as 10s or 5m", text)
	}
	return nil
}

// Choose sets into to the choice that text names, in any letter case.
func Choose[T ~string](into *T, text []byte, choices ...T) error {
	for _, choice := range choices {
		if strings.EqualFold(string(choice), string(text)) {
			*into = choice
			return nil
		}
	}
	return fmt.Errorf("is %q: choose one of %v", text, choices)
}

// Between checks that the number at key lies in a range.
func Between(key string, value, low, high int) error {
	if value < low || value > high {
		return fmt.Errorf("%s is %d: choose a number from %d to %d", key, value, low, high)
	}
	return nil
}

var jobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// CheckName checks a job's name. A dot is refused because it separates the parts of a topic's name.
func CheckName(name string) error {
	if !jobName.MatchString(name) {
		return fmt.Errorf("name is %q: give the job a name of up to 64 letters, digits, - and _, the same for capture and apply", name)
	}
	return nil
}

// Kafka holds the connection settings that both services share.
type Kafka struct {
	Brokers []string `koanf:"brokers"`
	TLS     TLS      `koanf:"tls"`
	SASL    SASL     `koanf:"sasl"`
}

// Validate checks the settings.
func (k Kafka) Validate() error {
	if len(k.Brokers) == 0 {
		return errors.New("kafka.brokers is missing: list at least one, such as [127.0.0.1:9092]")
	}
	_, err := k.TLS.Load("kafka.tls")
	return errors.Join(CheckHosts("kafka.brokers", k.Brokers), err, k.SASL.validate())
}

// CheckHosts checks a list of addresses.
func CheckHosts(key string, hosts []string) error {
	for i, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil || strings.ContainsAny(host, "/,@ ") {
			return fmt.Errorf("entry %d of %s is not host:port; write a list such as [one:1234, two:1234]", i+1, key)
		}
	}
	return nil
}

// Log holds the logging settings.
type Log struct {
	Level  LogLevel  `koanf:"level"`
	Format LogFormat `koanf:"format"`
	// Status is the time between status lines.
	Status Duration `koanf:"status_interval"`
}

// DefaultLog returns the default logging settings.
func DefaultLog() Log { return Log{Format: "text", Status: Duration{10 * time.Second}} }

// LogLevel is debug, info, warn or error.
type LogLevel struct{ slog.Level }

// UnmarshalText parses the level.
func (l *LogLevel) UnmarshalText(text []byte) error {
	var name string
	if err := Choose(&name, text, "debug", "info", "warn", "error"); err != nil {
		return err
	}
	return l.Level.UnmarshalText(text)
}

// LogFormat is text or json.
type LogFormat string

// UnmarshalText parses the format.
func (f *LogFormat) UnmarshalText(text []byte) error { return Choose(f, text, "text", "json") }
