package main

import (
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// run is the data path: find the position, then read, sequence and publish.
// stop ends it in good order. Any error ends it at once, and loses nothing.
func (p *process) run(stop context.Context, address mysqlconn.Address) error {
	ctx, drainOnStop, cancel := service.Work(stop)
	defer cancel()
	p.runs++

	server, conn, err := source.Open(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := p.check(ctx, server, conn); err != nil {
		return err
	}
	lease, err := server.Lease(ctx, p.config.Load().Name, func() { p.status.Enter(status.Standby) })
	if err != nil {
		return err
	}
	defer lease.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return lease.Keep(ctx) })

	c := p.config.Load()
	publisher, err := publish.Open(ctx, c.Name, c.Kafka.Kafka, c.Kafka.Topic)
	if err != nil {
		return err
	}
	defer publisher.Close()
	stored, err := publisher.Recover(ctx)
	if err != nil {
		return err
	}
	// A process that stood by or was retrying when the job was stopped must not start it again.
	if job := stored.Job; job != nil && job.Stopped != nil && (lease.Waited || p.runs > 1) && job.Stopped.Done.After(p.started) {
		slog.Info("the job has been stopped")
		return p.end(ctx, job.Stopped)
	}
	requests, err := publisher.Requests(ctx, stored.Job)
	if err != nil {
		return err
	}
	defer requests.Close()

	parts := sequence.Parts{
		Job: c.Name, Encoding: c.encoding(), Rules: c.rules(), Startup: c.Source.Startup, Selection: c.selection(), Reloads: p.reloads,
		Server: server, Requests: requests, Publisher: publisher, Recorder: p.status, Gauge: &p.gauge,
		Describer: sequence.NewDescriber(server, publisher, int32(c.Kafka.Partitions)),
		Snapshots: snapshot.NewPool(server, c.Snapshot, &p.throttle),
	}
	start, err := p.begin(ctx, c, &parts, conn, stored)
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
	group.Go(func() error {
		asked, err := sequence.Run(ctx, stop.Done(), parts, start)
		if err == nil && asked != nil {
			err = p.end(ctx, asked)
		}
		return service.Finished(err)
	})
	return service.Outcome(group.Wait())
}

// end takes the savepoint that a request to stop asks for, unless it is there.
func (p *process) end(ctx context.Context, asked *control.Stop) error {
	if p.ended = asked; asked.Savepoint == "" {
		return nil
	}
	return p.config.Load().savepoints().TakeAtStop(ctx, asked)
}

// check runs every check at the first start, and after that those on the server's settings, since it may be another one.
func (p *process) check(ctx context.Context, server *source.Server, conn *mysqlconn.Conn) error {
	var list check.List
	if c := p.config.Load(); p.checked {
		server.Check(&list, conn, c.serverID())
	} else if list = checkOn(ctx, c, server, conn); list.Err() == nil {
		list.Warn()
		p.checked = true
	}
	return list.Err()
}
