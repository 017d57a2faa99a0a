package registry

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Settings say how to reach a registry. In a file they are a mapping, or just the URL.
type Settings struct {
	// URL may hold a user and a password, for basic authentication.
	URL   config.URL `koanf:"url"`
	TLS   config.TLS `koanf:"tls"`
	Token string     `koanf:"token"`
}

// UnmarshalText parses the short form.
func (s *Settings) UnmarshalText(text []byte) error { return s.URL.UnmarshalText(text) }

// Enabled reports whether a registry is named.
func (s Settings) Enabled() bool { return s.URL.Secret() != nil }

var tokenText = regexp.MustCompile(`^[!-~]*$`)

// Validate checks the settings at key.
func (s Settings) Validate(key string) error {
	if s == (Settings{}) {
		return nil
	}
	const example = "https://user:password@host:8081"
	if err := s.URL.Require(key, example, "http", "https"); err != nil {
		return err
	}
	var problems []error
	address := s.URL.Secret()
	if address.Hostname() == "" || address.RawQuery != "" {
		problems = append(problems, fmt.Errorf("%s must name one host and no parameters, like %s", key, example))
	}
	if s.Token != "" && address.User != nil {
		problems = append(problems, fmt.Errorf("%s has both a user and a token: keep one", key))
	}
	if !tokenText.MatchString(s.Token) {
		problems = append(problems, fmt.Errorf("%s.token holds a space or a character outside ASCII: give the bare token, without Bearer", key))
	}
	if s.TLS != (config.TLS{}) && address.Scheme != "https" {
		problems = append(problems, fmt.Errorf("%s.tls needs a URL that starts with https", key))
	}
	_, err := s.TLS.Load(key + ".tls")
	return errors.Join(append(problems, err)...)
}
