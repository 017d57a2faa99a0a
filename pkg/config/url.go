package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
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
