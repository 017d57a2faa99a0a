package stack

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// Options configures [Start].
type Options struct {
	MySQL    MySQLOptions
	Kafka    KafkaOptions
	Postgres PostgresOptions
}

// Servers are the three that a pipeline needs.
type Servers struct {
	MySQL    *MySQL
	Kafka    *Kafka
	Postgres *Postgres
}

// Start starts the servers side by side. If one fails, none is left running.
func Start(ctx context.Context, opts Options) (*Servers, error) {
	s := &Servers{}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		s.MySQL, err = StartMySQL(ctx, opts.MySQL)
		return err
	})
	g.Go(func() (err error) {
		s.Kafka, err = StartKafka(ctx, opts.Kafka)
		return err
	})
	g.Go(func() (err error) {
		s.Postgres, err = StartPostgres(ctx, opts.Postgres)
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop ends the servers and deletes their data.
func (s *Servers) Stop() error {
	var errs []error
	if s.MySQL != nil {
		errs = append(errs, s.MySQL.Stop())
	}
	if s.Kafka != nil {
		errs = append(errs, s.Kafka.Stop())
	}
	if s.Postgres != nil {
		errs = append(errs, s.Postgres.Stop())
	}
	return errors.Join(errs...)
}
