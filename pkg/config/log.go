package config

import (
	"log/slog"
	"time"
)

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
