package alert

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// maxRules bounds the work of one round.
const maxRules = 100

// Settings are the keys below alerts.
type Settings struct {
	Webhook Webhook `koanf:"webhook"`
	Email   Email   `koanf:"email"`
	Rules   []Rule  `koanf:"rules"`
}

// Rule fires once its condition has held for a time.
type Rule struct {
	When Condition       `koanf:"when"`
	For  config.Duration `koanf:"for"`
	// Of limits the rule to one service.
	Of Service `koanf:"of"`
}

// String returns the rule's name in messages.
func (r Rule) String() string {
	if r.For.Duration == 0 {
		return r.When.String()
	}
	return r.When.String() + " for " + span(r.For.Duration)
}

// covers reports whether the rule is judged for a service.
func (r Rule) covers(service string) bool {
	return (r.Of == "" || string(r.Of) == service) && (service == status.Apply || !measures[r.When.measure].applyOnly)
}

// Service is capture or apply.
type Service string

// UnmarshalText parses the service.
func (s *Service) UnmarshalText(text []byte) error {
	return config.Choose(s, text, status.Capture, status.Apply)
}

// Enabled reports whether there is anything to judge.
func (s Settings) Enabled() bool { return len(s.rules()) > 0 }

// rules returns the default ones if there is a receiver and no rule.
func (s Settings) rules() []Rule {
	if len(s.Rules) > 0 || len(s.receivers()) == 0 {
		return s.Rules
	}
	return []Rule{
		{When: mustParse("state == failed")},
		{When: mustParse("state == retrying"), For: config.Duration{Duration: 2 * time.Minute}},
		{When: mustParse("lag > 5m"), For: config.Duration{Duration: time.Minute}},
		{When: mustParse("dead_letters > 0")},
		{When: mustParse("differences > 0")},
	}
}

func (s Settings) receivers() (all []receiver) {
	if s.Webhook.given() {
		all = append(all, s.Webhook)
	}
	return append(all, s.Email.each()...)
}

// Validate checks the settings.
func (s Settings) Validate() error {
	if len(s.Rules) > maxRules {
		return fmt.Errorf("alerts.rules has %d rules: keep at most %d", len(s.Rules), maxRules)
	}
	var problems []error
	if s.Webhook.given() {
		problems = append(problems, s.Webhook.validate())
	}
	if s.Email.given() {
		problems = append(problems, s.Email.validate())
	}
	for i, rule := range s.Rules {
		switch {
		case rule.When == Condition{}:
			problems = append(problems, fmt.Errorf("alerts.rules[%d].when is missing: write a condition such as 'lag > 30s'", i))
		case !rule.covers(status.Capture) && !rule.covers(status.Apply):
			problems = append(problems, fmt.Errorf("alerts.rules[%d]: only apply has %s: remove 'of: capture'", i, rule.When.measure))
		case slices.Index(s.Rules, rule) < i:
			problems = append(problems, fmt.Errorf("alerts.rules[%d] repeats an earlier rule: keep one", i))
		}
	}
	return errors.Join(problems...)
}

// Fingerprint is equal for settings that send the same messages to the same receivers, and empty if they send none.
// It is too short to confirm a guess at a webhook's URL.
func (s Settings) Fingerprint() string {
	if len(s.receivers()) == 0 {
		return ""
	}
	var rules []string
	for _, rule := range s.rules() {
		rules = append(rules, rule.String()+" "+string(rule.Of))
	}
	slices.Sort(rules)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", rules, s.Webhook.URL, slices.Sorted(slices.Values(s.Email.To))))
	return fmt.Sprintf("%x", sum[:3])
}
