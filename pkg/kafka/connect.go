package kafka

import (
	"context"
	"fmt"
	"time"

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
	inflater := &inflater{}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("millrace"),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(50 * time.Millisecond), // a new topic is used at once
		kgo.RetryBackoffFn(func(fails int) time.Duration { return min(20*time.Millisecond<<min(fails, 10), 2*time.Second) }),
		kgo.BrokerMaxReadBytes(2 * MaxBatchBytes),
		kgo.WithDecompressor(inflater), kgo.WithHooks(inflater),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(500 * time.Millisecond), // on Redpanda, a waiting fetch can sleep through a commit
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
