package config

import (
	"errors"
)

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

// SASL holds a Kafka login.
type SASL struct {
	Mechanism Mechanism `koanf:"mechanism"`
	User      string    `koanf:"user"`
	Password  string    `koanf:"password"`
}

// Mechanism is a kind of SASL.
type Mechanism string

// The mechanisms.
const (
	Plain    Mechanism = "plain"
	SCRAM256 Mechanism = "scram-sha-256"
	SCRAM512 Mechanism = "scram-sha-512"
)

// UnmarshalText parses the mechanism.
func (m *Mechanism) UnmarshalText(text []byte) error {
	return Choose(m, text, Plain, SCRAM256, SCRAM512)
}

func (s SASL) validate() error {
	if s != (SASL{}) && (s.Mechanism == "" || s.User == "" || s.Password == "") {
		return errors.New("kafka.sasl needs all of mechanism, user and password")
	}
	return nil
}
