// Package kafka holds what both services need to reach the brokers.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// MaxBatchBytes is the largest batch, and so the largest record. It fits Kafka's default limit for a request.
const MaxBatchBytes = 96 << 20

// Connect returns a client that has reached a broker.
func Connect(ctx context.Context, settings config.Kafka, options ...kgo.Opt) (*kgo.Client, error) {
	encryption, err := settings.TLS.Load("kafka.tls")
	if err != nil {
		return nil, err
	}
	if encryption != nil {
		options = append(options, kgo.DialTLSConfig(encryption))
	}
	switch login := settings.SASL; login.Mechanism {
	case config.Plain:
		options = append(options, kgo.SASL(plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()))
	case config.SCRAM256:
		options = append(options, kgo.SASL(scram.Auth{User: login.User, Pass: login.Password}.AsSha256Mechanism()))
	case config.SCRAM512:
		options = append(options, kgo.SASL(scram.Auth{User: login.User, Pass: login.Password}.AsSha512Mechanism()))
	}
	budget := &inflater{}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("millrace"),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(50 * time.Millisecond), // a new topic is used at once
		kgo.RetryBackoffFn(func(fails int) time.Duration { return min(20*time.Millisecond<<min(fails, 10), 2*time.Second) }),
		kgo.BrokerMaxReadBytes(2 * MaxBatchBytes),
		kgo.WithDecompressor(budget), kgo.WithHooks(budget),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	}, options...)...)
	if err != nil {
		return nil, config.Errorf("kafka: %w", err)
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		if err = Classify(err); service.IsPassing(err) {
			err = fmt.Errorf("%w; check that it runs, kafka.brokers, and whether it wants kafka.tls or kafka.sasl", err)
		}
		return nil, fmt.Errorf("connect to Kafka at %v: %w", settings.Brokers, err)
	}
	return client, nil
}

const (
	needsACL   = "grant the ACLs in docs/setup.md"
	needsLogin = "check kafka.sasl"
)

// lasting are the errors that only a person can cure, with the cure if the error does not give it.
var lasting = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed: needsACL, kerr.GroupAuthorizationFailed: needsACL,
	kerr.ClusterAuthorizationFailed: needsACL, kerr.TransactionalIDAuthorizationFailed: needsACL,
	kerr.SaslAuthenticationFailed: needsLogin, kerr.UnsupportedSaslMechanism: needsLogin, kerr.IllegalSaslState: needsLogin,
	kerr.InvalidTransactionTimeout: "set the brokers' transaction.max.timeout.ms to 60000 or more",
	kerr.InvalidSessionTimeout:     "set the brokers' group.min.session.timeout.ms to 10000 or less",
	kerr.InconsistentGroupProtocol: "give all members of a kafka.group one target.consistency, with transaction one list of tables too, and choose a group that no other program uses",
	kerr.UnsupportedVersion:        "", kerr.MessageTooLarge: "", kerr.RecordListTooLarge: "", kerr.InvalidRecord: "",
	kerr.InvalidTopicException: "", kerr.InvalidConfig: "", kerr.PolicyViolation: "",
}

// Classify marks an error of the client as passing, unless a retry cannot cure it.
func Classify(err error) error {
	if untrusted := config.Untrusted(err, "kafka.tls.ca_file and server_name"); untrusted != nil {
		return untrusted
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate") {
		return fmt.Errorf("the broker wants a client certificate that it trusts; check kafka.tls.cert_file: %s", alert.Error())
	}
	code, _ := errors.AsType[*kerr.Error](err)
	switch cure, lasts := lasting[code]; {
	case !lasts:
		return service.Passing(err)
	case cure != "":
		return fmt.Errorf("%w (%s)", err, cure)
	}
	return err
}
