package main

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// serve runs the job until it is stopped, is done, or meets a fault that does not pass.
func serve(ctx context.Context, c *Config) error {
	status := &atomic.Pointer[sequence.Status]{}
	defer showProgress(ctx, c.Log, status)()
	slog.Info("starting", "job", c.Name, "version", service.Version, "source", c.Source.URL.String())
	err := service.Retry(ctx, func() error {
		err := runOnAnyHost(ctx, c, status)
		if service.IsPassing(err) {
			return err
		}
		if errors.Is(err, control.ErrGap) && c.OnGap == control.ResyncOnGap {
			return service.Passing(errors.Join(err, control.Request{All: true}.Send(ctx, c.Name, c.Kafka.Kafka)))
		}
		return control.WithRepair(err)
	})
	if err == nil {
		slog.Info("stopped")
	}
	return err
}

// runOnAnyHost uses the first server that can be reached and can continue from the job's position.
// While one cannot be reached, it may be the one to wait for, so the others' gaps do not count.
func runOnAnyHost(ctx context.Context, c *Config, status *atomic.Pointer[sequence.Status]) error {
	var failures error
	for _, address := range c.addresses() {
		err := run(ctx, c, address, status)
		if !errors.Is(err, source.ErrUnreachable) && !errors.Is(err, binlog.ErrGap) {
			return err
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// run is the data path: find the position, then read, sequence and publish.
// stop ends it in good order. Any error ends it at once, and loses nothing.
func run(stop context.Context, c *Config, address mysqlconn.Address, status *atomic.Pointer[sequence.Status]) error {
	ctx, drainOnStop, cancel := service.Work(stop)
	defer cancel()

	server, conn, err := source.Open(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	var list check.List
	server.Check(&list, conn, c.serverID())
	if err := list.Err(); err != nil {
		return err
	}
	lease, err := server.Lease(ctx, c.Name, func() {})
	if err != nil {
		return err
	}
	defer lease.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return lease.Keep(ctx) })

	publisher, err := publish.Open(ctx, c.Name, c.Kafka.Kafka)
	if err != nil {
		return err
	}
	defer publisher.Close()
	stored, err := publisher.Recover(ctx)
	if err != nil {
		return err
	}

	requests, err := publisher.Requests(ctx, stored.Job)
	if err != nil {
		return err
	}
	defer requests.Close()

	parts := sequence.Parts{
		Job: c.Name, Format: c.Kafka.Format, Startup: c.Source.Startup, Matches: c.matches,
		Server: server, Requests: requests, Publisher: publisher, Status: status,
		Describer: sequence.NewDescriber(server, publisher, int32(c.Kafka.Partitions)),
		Snapshots: snapshot.NewPool(server, c.Snapshot),
	}
	start, err := begin(ctx, c, &parts, conn, stored)
	if err != nil {
		return err
	}
	defer parts.Stream.Close()
	conn.Close()

	drainOnStop()
	group.Go(func() error { return parts.Stream.Run(ctx) })
	group.Go(func() error { return parts.Describer.Run(ctx) })
	group.Go(func() error { return parts.Snapshots.Run(ctx) })
	group.Go(func() error { return requests.Run(ctx) })
	group.Go(func() error { return publisher.Run(ctx) })
	group.Go(func() error { return service.Finished(sequence.Run(ctx, stop.Done(), parts, start)) })
	return service.Outcome(group.Wait())
}
