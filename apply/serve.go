package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/consume"
	"github.com/millrace-cdc/millrace/apply/internal/deadletter"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/daemon"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// serve runs the data path, and around it the reports, the status line and verify's schedule.
// It returns when it is stopped, or meets a fault that does not pass.
func serve(ctx context.Context, c *Config, untilCaughtUp bool) error {
	service.SetUpLog(c.Log, os.Stderr)
	slog.Info("starting", "job", c.Name, "version", service.Version, "target", c.Target.URL.String())
	p := newProcess(c)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := c.scheduleVerify(ctx, p.status.Run()); err != nil {
		return err
	}
	go p.logStatus(ctx)
	outcome := make(chan error, 1)
	if untilCaughtUp {
		go func() {
			outcome <- p.awaitCaughtUp(ctx)
			stop()
		}()
	}
	shell := daemon.Daemon{
		Kafka: c.Kafka.Kafka, Monitor: c.Monitor, Status: p.status, Founder: c.Input == FromDebezium,
		Reload: func() { slog.Warn("SIGHUP is for capture; a change to apply's configuration takes a restart") },
	}
	if err := shell.Run(ctx, func() error { return p.run(ctx) }); err != nil || !untilCaughtUp {
		return err
	}
	stop()
	return <-outcome
}

// process is what outlives one run of a member.
type process struct {
	*Config
	target  *target.Target
	letters *deadletter.Box
	status  *status.Recorder
	watch   consume.Watch
	// checked is set once every prerequisite has been found, and joined after the first run.
	checked, joined bool
}

func newProcess(c *Config) *process {
	p := &process{Config: c, target: c.target(), letters: c.deadLetters()}
	address := c.Target.URL.Secret()
	p.status = status.NewRecorder(status.Report{
		Service: status.Apply, Job: c.Name, Group: c.group(), Server: address.Host + address.Path, Alerts: c.Monitor.Alerts.Fingerprint(),
	}, p.progress)
	p.watch.Status, p.letters.Status = p.status, p.status
	return p
}

func (p *process) progress() status.Progress {
	progress := p.watch.Progress()
	progress.NULs, progress.DeadLetters = p.target.NULs.Load(), p.letters.Stored.Load()
	return progress
}

func (p *process) logStatus(ctx context.Context) {
	var rate service.Rate
	service.Every(ctx, p.Log.Status.Duration, func() {
		r := p.status.Report()
		slog.Info("status", "partitions", r.Partitions, "lag", r.Lag(r.Time).Round(time.Millisecond), "lag_records", r.LagRecords,
			"records", r.Out, "per_second", rate.Of(r.Out), "nuls_replaced", r.NULs, "dead_letters", r.DeadLetters)
	})
}

// awaitCaughtUp returns nil once the target has caught up, and an error if it cannot, or ctx ends first.
// It only logs what is wrong with the servers, since the member fails on that too.
func (p *process) awaitCaughtUp(ctx context.Context) error {
	for service.Sleep(ctx, 200*time.Millisecond) {
		if state := p.status.State(); state != status.Streaming && state != status.Standby {
			continue
		}
		link, err := catchup.Open(ctx, p.Kafka.Kafka, p.target)
		if err == nil {
			err = link.CatchUp(ctx)
			link.Close()
		}
		switch {
		case err == nil:
			slog.Info("caught up")
			return nil
		case errors.Is(err, catchup.ErrShort):
			return err
		case ctx.Err() == nil:
			slog.Warn("cannot tell yet whether the target has caught up", "cause", err.Error())
			service.Sleep(ctx, time.Second)
		}
	}
	return errors.New("interrupted before the target had caught up: run it again")
}
