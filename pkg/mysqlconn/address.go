package mysqlconn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Address is how to reach one server.
type Address struct {
	Host  string // with its port
	Login *url.Userinfo
	TLS   config.TLS
	// Section is the part of the configuration that the address comes from, for messages.
	Section string
}

// Settings is the part of the configuration that says how to reach a source.
type Settings struct {
	URL        config.URL `koanf:"url"`
	OtherHosts []string   `koanf:"other_hosts"`
	TLS        config.TLS `koanf:"tls"`
}

// Validate checks the settings of the section with that name.
func (s Settings) Validate(section string) error {
	_, tlsErr := s.TLS.Load(section + ".tls")
	problems := []error{
		s.URL.Require(section+".url", "mysql://user:password@host:3306", "mysql"),
		config.CheckHosts(section+".other_hosts", s.OtherHosts),
		tlsErr,
	}
	if u := s.URL.Secret(); u != nil && u.RawQuery != "" {
		problems = append(problems, fmt.Errorf("%s.url takes no parameters: remove what follows the ?, and use %[1]s.tls for encryption", section))
	}
	return errors.Join(problems...)
}

// Addresses returns the servers, in the order in which they are tried.
func (s Settings) Addresses(section string) (all []Address) {
	u := s.URL.Secret()
	for _, host := range slices.Concat([]string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))}, s.OtherHosts) {
		all = append(all, Address{Host: host, Login: u.User, TLS: s.TLS, Section: section})
	}
	return all
}
