package verify

import (
	"errors"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Settings is the verify section of the configuration.
type Settings struct {
	// Source is the path of capture's configuration.
	Source string `koanf:"source"`
	// Every is zero for no schedule. Repair is for the schedule only.
	Every          config.Duration `koanf:"every"`
	Repair         bool            `koanf:"repair"`
	Workers        int             `koanf:"workers"`
	service.Limits `koanf:",squash"`
}

// DefaultSettings returns the settings without a schedule.
func DefaultSettings() Settings { return Settings{Workers: 4} }

// Validate checks the settings.
func (s Settings) Validate() error {
	problems := []error{config.Between("verify.workers", s.Workers, 1, 64), s.Limits.Validate("verify")}
	if s.Every.Duration > 0 && s.Source == "" {
		problems = append(problems, errors.New("verify.every needs verify.source: give the path of capture's configuration"))
	}
	if s.Repair && s.Every.Duration == 0 {
		problems = append(problems, errors.New("verify.repair is for the schedule: add verify.every, or run `apply verify --repair`"))
	}
	return errors.Join(problems...)
}

// Capture is the part of capture's configuration that says what the target should hold.
type Capture struct {
	Name   string `koanf:"name"`
	Source struct {
		mysqlconn.Settings `koanf:",squash"`
		Tables             config.Patterns `koanf:"tables"`
	} `koanf:"source"`
	Rules []rules.Rule `koanf:"rules"`
	Kafka struct {
		Decimals envelope.Decimals `koanf:"decimals"`
	} `koanf:"kafka"`
}

// LoadCapture reads the configuration of a job's capture.
func LoadCapture(path, job string) (*Capture, error) {
	if path == "" {
		return nil, config.Errorf("verify needs capture's configuration: pass --source capture.yaml, or set verify.source")
	}
	c := &Capture{}
	if err := config.LoadPart(path, c); err != nil {
		return nil, err
	}
	if c.Name != job {
		return nil, config.Errorf("%s is for the job %q, and this apply for %q: give the configuration of the capture that feeds it", path, c.Name, job)
	}
	return c, nil
}

// Validate implements config.File.
func (c *Capture) Validate() error {
	if len(c.Source.Tables) == 0 {
		return errors.New("it has no source.tables, so it is not capture's configuration")
	}
	return errors.Join(c.Source.Validate("source"), c.rules().Validate())
}

func (c *Capture) rules() rules.Set {
	return rules.Set{Rules: c.Rules, DecimalsAsDouble: c.Kafka.Decimals == envelope.DecimalDouble}
}
