package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/capture/internal/announce"
	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/describe"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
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

	// Connect to MySQL, and wait until no other capture of the job is active.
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

	// Fence the former producer, and read the state that it last committed.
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
	if stopped := p.stoppedMeanwhile(stored, lease); stopped != nil {
		slog.Info("the job has been stopped")
		return p.end(ctx, stopped)
	}
	requests, err := publisher.Requests(ctx, stored.Job)
	if err != nil {
		return err
	}
	defer requests.Close()
	schemas, err := c.registry()
	if err != nil {
		return err
	}
	announcer, err := announce.Open(ctx, c.Kafka.Debezium, c.Name, c.encoding(), publisher, schemas)
	if err != nil {
		return err
	}

	// Open the binlog where that state ends.
	replica := binlog.Client{Server: server, ServerID: c.serverID()}
	start, from, err := starter{c, replica, conn, publisher, p.fromSavepoint}.find(ctx, stored, requests.Waiting)
	if err != nil {
		return err
	}
	start.Stored = func() { p.fromSavepoint = "" }
	conn.Close()
	stream, tracker, err := replica.Open(ctx, from)
	if start.Rewound && errors.Is(err, control.ErrGap) {
		return fmt.Errorf("MySQL no longer has the binlog from %s, where the savepoint %s is: start without --from-savepoint; the job is as it was", from, p.fromSavepoint)
	} else if err != nil {
		return err
	}
	defer stream.Close()

	// Four readers feed the sequencer, and the sequencer feeds the publisher.
	describer := describe.New(server, publisher, int32(c.Kafka.Partitions))
	snapshots := snapshot.NewPool(server, c.Snapshot, &p.throttle)
	drainOnStop()
	group.Go(func() error { return stream.Run(ctx) })
	group.Go(func() error { return describer.Run(ctx) })
	group.Go(func() error { return snapshots.Run(ctx) })
	group.Go(func() error { return requests.Run(ctx) })
	group.Go(func() error { return publisher.Run(ctx) })
	group.Go(func() error {
		asked, err := sequence.Run(ctx, stop.Done(), sequence.Parts{
			Server: server, Stream: stream, Tracker: tracker, Describer: describer, Snapshots: snapshots, Requests: requests, Reloads: p.reloads,
			Job: c.Name, Rules: c.rules(), Encoding: c.encoding(), Registry: schemas, Publisher: publisher, Announcer: announcer,
			Recorder: p.status, Gauge: &p.gauge,
		}, start)
		if err == nil && asked != nil {
			err = p.end(ctx, asked)
		}
		return service.Finished(err)
	})
	return service.Outcome(group.Wait())
}
