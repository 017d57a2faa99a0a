package config

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"
)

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

// CheckHosts checks a list of addresses.
func CheckHosts(key string, hosts []string) error {
	for i, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil || strings.ContainsAny(host, "/,@ ") {
			return fmt.Errorf("entry %d of %s is not host:port; write a list such as [one:1234, two:1234]", i+1, key)
		}
	}
	return nil
}
