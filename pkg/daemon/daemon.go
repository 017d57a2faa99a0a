package daemon

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/monitor"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Daemon is one process of a service.
type Daemon struct {
	Kafka   config.Kafka
	Monitor monitor.Settings
	Status  *status.Recorder
	// Founder is set for the service that creates the job's topics. The other waits for them.
	Founder bool
	// Reload is called on SIGHUP.
	Reload func()
}

// Run calls attempt until it returns nil or a lasting error, or until ctx ends.
func (d Daemon) Run(ctx context.Context, attempt func() error) error {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		for range hangUps {
			d.Reload()
		}
	}()
	if d.Monitor.Enabled() {
		following, end := context.WithCancel(context.WithoutCancel(ctx))
		defer end()
		go d.Status.Follow(following, d.Kafka)
		stop, err := monitor.Start(ctx, d.Monitor, d.Status.Pipeline)
		if err != nil {
			return err
		}
		defer stop()
	}
	// The last report and the last alerts go out after the state below is set.
	finish := d.Status.Publish(d.Kafka, d.Founder)
	defer finish()
	err := service.Retry(ctx, func() error {
		err := attempt()
		if service.IsPassing(err) && ctx.Err() == nil {
			d.Status.Fail(status.Retrying, err)
		}
		return err
	})
	if err != nil {
		d.Status.Fail(status.Failed, err)
		return err
	}
	if !d.Status.State().Ended() { // a stop at a savepoint has a state of its own
		d.Status.Enter(status.Stopped)
	}
	slog.Info("stopped")
	return nil
}
