package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/consume"
	"github.com/millrace-cdc/millrace/apply/internal/deadletter"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/daemon"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// process is what outlives one run of a member.
type process struct {
	*Config
	target  *target.Target
	watch   consume.Watch
	letters *deadletter.Box
	// checked is set once every prerequisite has been found, and joined after the first run.
	checked, joined bool
}

// serve runs a member until it is stopped or meets a fault that does not pass.
// After one that does, a new member starts from the marks in the target.
func serve(ctx context.Context, c *Config, untilCaughtUp bool) error {
	service.SetUpLog(c.Log, os.Stderr)
	slog.Info("starting", "job", c.Name, "version", service.Version, "target", c.Target.URL.String())
	p := &process{Config: c, target: c.target(), letters: c.deadLetters()}
	address := c.Target.URL.Secret()
	recorder := status.NewRecorder(status.Report{Service: status.Apply, Job: c.Name, Group: c.group(), Server: address.Host + address.Path, Alerts: c.Monitor.Alerts.Fingerprint()}, p.progress)
	p.watch.Status, p.letters.Status = recorder, recorder

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := c.scheduleVerify(ctx, recorder.Run()); err != nil {
		return err
	}
	var rate service.Rate
	go service.Every(ctx, c.Log.Status.Duration, func() {
		r := recorder.Report()
		slog.Info("status", "partitions", r.Partitions, "lag", r.Lag(r.Time).Round(time.Millisecond), "lag_records", r.LagRecords,
			"records", r.Out, "per_second", rate.Of(r.Out), "nuls_replaced", r.NULs, "dead_letters", r.DeadLetters)
	})
	short := make(chan error, 1)
	if untilCaughtUp {
		go func() {
			short <- p.awaitCaughtUp(ctx)
			stop()
		}()
	}
	reload := func() { slog.Warn("SIGHUP is for capture; a change to apply's configuration takes a restart") }
	err := daemon.Daemon{Kafka: c.Kafka.Kafka, Monitor: c.Monitor, Status: recorder, Founder: c.Input == FromDebezium, Reload: reload}.
		Run(ctx, func() error { return p.run(ctx) })
	if stop(); err == nil && untilCaughtUp {
		err = <-short
	}
	return err
}

// run is the data path: a member reads, batches and writes, until it is stopped or fails.
func (p *process) run(ctx context.Context) error {
	if !p.checked {
		_, restarting, _ := consume.LastRestart(ctx, p.Kafka.Kafka, p.target) // what is wrong with Kafka shows below
		list := checkAll(ctx, p.Config, false)
		if err := list.Err(); err != nil && restarting { // the tables at fault may be on their way out
			return service.Passing(err)
		} else if err != nil {
			return err
		}
		list.Warn()
		p.checked = true
	}
	member := &consume.Member{Kafka: p.Kafka.Kafka, Target: p.target, Watch: &p.watch, First: !p.joined}
	if p.DeadLetters.Enabled {
		if err := p.letters.Create(ctx); err != nil {
			return err
		}
		member.DeadLetters = p.letters
	}
	if p.Input == FromDebezium {
		client, err := p.registry()
		if err != nil {
			return err
		}
		member.Debezium = &consume.Debezium{Registry: client}
	}
	fault := member.Run(ctx)
	if p.joined = true; fault == nil || service.IsPassing(fault) || ctx.Err() != nil {
		return fault
	}
	// What cannot be applied does not matter if capture has since begun to send everything again.
	gap := errors.Is(fault, control.ErrGap)
	if gap && p.Input == FromDebezium {
		return fmt.Errorf("%w. To repair it, have Debezium snapshot the tables again, and start with another kafka.group and schema of target.table", fault)
	}
	repairing, err := member.SkipToRestart(ctx)
	switch {
	case err != nil && gap:
		return err
	case err == nil && repairing:
	case gap && p.OnGap == control.ResyncOnGap:
		err = control.Request{All: true}.Send(ctx, p.Name, p.Kafka.Kafka)
	default:
		return control.WithRepair(fault)
	}
	return service.Passing(errors.Join(fault, err))
}

func (p *process) progress() status.Progress {
	progress := p.watch.Progress()
	progress.NULs, progress.DeadLetters = p.target.NULs.Load(), p.letters.Stored.Load()
	return progress
}

// awaitCaughtUp returns once the target has caught up or cannot, or ctx ends. It is the member that reports what is wrong with the servers.
func (p *process) awaitCaughtUp(ctx context.Context) error {
	for service.Sleep(ctx, 200*time.Millisecond) {
		if state := p.watch.Status.State(); state != status.Streaming && state != status.Standby {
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
	return nil
}
