package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// serve runs the job until it is stopped, is done, or meets a fault that does not pass.
func serve(ctx context.Context, c *Config) error {
	status := &atomic.Pointer[sequence.Status]{}
	defer showProgress(ctx, c.Log, status)()
	slog.Info("starting", "job", c.Name, "version", service.Version, "source", c.Source.URL.String())
	err := service.Retry(ctx, func() error { return run(ctx, c, status) })
	if errors.Is(err, binlog.ErrGap) {
		return fmt.Errorf("%w; changes may be missing, so start the job under a new name, which takes a new snapshot", err)
	}
	if err == nil {
		slog.Info("stopped")
	}
	return err
}

// run is the data path: find the position, then read, sequence and publish.
// stop ends it in good order. Any error ends it at once, and loses nothing.
func run(stop context.Context, c *Config, status *atomic.Pointer[sequence.Status]) error {
	ctx, drainOnStop, cancel := service.Work(stop)
	defer cancel()

	server, conn, err := source.Open(ctx, c.Source.URL)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := server.Check(conn, c.serverID()); err != nil {
		return err
	}
	lease, err := server.Lease(ctx, c.Name)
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

	replica := binlog.Client{Server: server, ServerID: c.serverID()}
	var from source.Position
	var nextRequest int64
	if stored.Job != nil {
		from, nextRequest = stored.Job.Position, stored.Job.Requests
	} else if from, err = replica.Locate(ctx, conn, c.Source.Startup); err != nil {
		return err
	}
	// The tables are listed after the position is fixed, so one that is created now is in the list or in the stream.
	tables, err := matchingTables(c, server, conn)
	if err != nil {
		return err
	}
	conn.Close()
	stream, tracker, err := replica.Open(ctx, from)
	if err != nil {
		return err
	}
	defer stream.Close()

	requests := make(chan publish.Request)
	parts := sequence.Parts{
		Job: c.Name, Format: c.Kafka.Format, Startup: c.Source.Startup, Matches: c.matches,
		Server: server, Stream: stream, Tracker: tracker, Requests: requests, Publisher: publisher, Status: status,
		Describer: sequence.NewDescriber(server, publisher, int32(c.Kafka.Partitions)),
		Snapshots: snapshot.NewPool(server, c.Snapshot),
	}
	drainOnStop()
	group.Go(func() error { return stream.Run(ctx) })
	group.Go(func() error { return parts.Describer.Run(ctx) })
	group.Go(func() error { return parts.Snapshots.Run(ctx) })
	group.Go(func() error { return publisher.ReadRequests(ctx, nextRequest, requests) })
	group.Go(func() error { return publisher.Run(ctx) })
	group.Go(func() error { return service.Finished(sequence.Run(ctx, stop.Done(), parts, stored, tables)) })
	return service.Outcome(group.Wait())
}

func matchingTables(c *Config, server *source.Server, conn *source.Conn) ([]schema.Name, error) {
	all, err := conn.Tables()
	if err != nil {
		return nil, fmt.Errorf("list MySQL's tables: %w", err)
	}
	for _, p := range c.Source.Tables {
		if !slices.ContainsFunc(all, func(name schema.Name) bool { return p.whole.MatchString(name.String()) }) {
			slog.Warn("a pattern of source.tables matches no table yet; it must match a whole db.table that the user may SELECT from", "pattern", p.text)
		}
	}
	tables := slices.DeleteFunc(all, func(name schema.Name) bool { return !c.matches(name) })
	for i, name := range tables {
		if i == 0 || name.DB != tables[i-1].DB {
			if err := server.CheckLogged(conn, name.DB); err != nil {
				return nil, err
			}
		}
	}
	return tables, nil
}
