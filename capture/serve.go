package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/daemon"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// process is what outlives one run of the job.
type process struct {
	// config is replaced by SIGHUP.
	config   atomic.Pointer[Config]
	reloads  chan sequence.Selection
	throttle service.Throttle
	gauge    sequence.Gauge
	status   *status.Recorder
	started  time.Time
	runs     int
	// checked is set once every prerequisite has been found.
	checked bool
	// fromSavepoint is the one to go back to, until a run has.
	fromSavepoint string
	// ended is the request to stop that ended the last run, if one did.
	ended *control.Stop
}

// serve runs the job until it is stopped, is done, or meets a fault that does not pass.
func serve(ctx context.Context, c *Config, path, fromSavepoint string) error {
	p := &process{started: time.Now(), reloads: make(chan sequence.Selection, 1), fromSavepoint: fromSavepoint}
	p.config.Store(c)
	p.throttle.Set(c.Snapshot.Limits)
	p.status = status.NewRecorder(status.Report{Service: status.Capture, Job: c.Name, Server: c.addresses()[0].Host, Alerts: c.Monitor.Alerts.Fingerprint()}, p.gauge.Progress)
	if fromSavepoint != "" { // before the job reports anything, since a mistyped name is no failure of the job
		if _, err := c.savepoints().Get(ctx, fromSavepoint); err != nil && !service.IsPassing(err) {
			return err
		}
	}
	defer showProgress(ctx, c.Log, p.status)()
	slog.Info("starting", "job", c.Name, "version", service.Version, "source", c.Source.URL.String())
	shell := daemon.Daemon{Kafka: c.Kafka.Kafka, Monitor: c.Monitor, Status: p.status, Founder: true, Reload: func() { p.reload(ctx, path) }}
	if err := shell.Run(ctx, func() error { return p.attempt(ctx) }); err != nil {
		return err
	}
	// A script, or a Kubernetes Job, would take status 0 to mean that the work is done.
	if hasEnd := c.Source.Startup.Mode == binlog.SnapshotOnly || !c.Source.Stop.IsZero(); hasEnd && ctx.Err() != nil && p.ended == nil {
		return errors.New("interrupted before the end that source.startup or source.stop sets: start it again, and it goes on")
	}
	return nil
}

// attempt runs the job once, and deals with a gap as on_gap says.
func (p *process) attempt(ctx context.Context) error {
	err := p.runOnAnyHost(ctx)
	if err == nil && p.ended != nil && p.ended.Savepoint != "" {
		p.status.Enter(status.SavepointDone)
	}
	if service.IsPassing(err) {
		return err
	}
	if c := p.config.Load(); errors.Is(err, control.ErrGap) && c.OnGap == control.ResyncOnGap {
		return service.Passing(errors.Join(err, control.Request{All: true}.Send(ctx, c.Name, c.Kafka.Kafka)))
	}
	return control.WithRepair(err)
}

// runOnAnyHost uses the first server that can be reached and can continue from the job's position.
// While one cannot be reached, it may be the one to wait for, so the others' gaps do not count.
func (p *process) runOnAnyHost(ctx context.Context) error {
	var failures error
	for _, address := range p.config.Load().addresses() {
		err := p.run(ctx, address)
		if !errors.Is(err, source.ErrUnreachable) && !errors.Is(err, binlog.ErrGap) {
			return err
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// stoppedMeanwhile returns the request that stopped the job while this process stood by or was retrying, or nil. It must not start the job again.
func (p *process) stoppedMeanwhile(stored *state.State, lease *source.Lease) *control.Stop {
	if job := stored.Job; job != nil && job.Stopped != nil && (lease.Waited || p.runs > 1) && job.Stopped.Done.After(p.started) {
		return job.Stopped
	}
	return nil
}

// end takes the savepoint that a request to stop asks for, unless it is there.
func (p *process) end(ctx context.Context, asked *control.Stop) error {
	if p.ended = asked; asked.Savepoint == "" {
		return nil
	}
	return p.config.Load().savepoints().TakeAtStop(ctx, asked)
}

// reload takes the table list and the throttles from the file. If that is faulty, the job goes on as it was.
func (p *process) reload(ctx context.Context, path string) {
	read, next := defaultConfig(), *p.config.Load()
	err := config.Load(path, &read)
	// A table that is added along with its rule must not be published without it.
	if err == nil && !reflect.DeepEqual(read.Rules, next.Rules) {
		err = errors.New("rules have changed, which takes a restart")
	}
	if err == nil && !reflect.DeepEqual(read.Source.Tables, next.Source.Tables) {
		err = checkAll(ctx, &read).Err()
	}
	if err != nil {
		slog.Error("the configuration is not reloaded", "cause", err.Error())
		p.status.Event(status.ErrorEvent, "", "the configuration is not reloaded; the log has the details")
		return
	}
	next.Source.Tables, next.Snapshot.Limits = read.Source.Tables, read.Snapshot.Limits
	if !reflect.DeepEqual(next, read) {
		slog.Warn("only source.tables and the snapshot's throttles are reloaded; the other changes take a restart")
	}
	p.config.Store(&next)
	p.throttle.Set(next.Snapshot.Limits)
	select {
	case <-p.reloads: // no run has taken the last one
	default:
	}
	p.reloads <- next.selection()
	slog.Info("reloaded", "tables", fmt.Sprint(next.Source.Tables), "rows_per_second", next.Snapshot.RowsPerSecond, "bytes_per_second", next.Snapshot.BytesPerSecond)
}
