package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/millrace-cdc/millrace/apply/internal/consume"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// serve runs a member until it is stopped or meets a fault that does not pass.
// After one that does, a new member starts from the marks in the target.
func serve(ctx context.Context, c *Config) error {
	service.SetUpLog(c.Log, os.Stderr)
	slog.Info("starting", "job", c.Name, "version", service.Version, "target", c.Target.URL.String())
	target, counters := c.target(), &consume.Counters{}

	var rate service.Rate
	go service.Every(ctx, c.Log.Status.Duration, func() {
		records := counters.Records.Load()
		slog.Info("status", "partitions", counters.Partitions.Load(), "lag_records", counters.Lag.Load(),
			"records", records, "per_second", rate.Of(records), "nuls_replaced", target.NULs.Load())
	})

	first := true
	err := service.Retry(ctx, func() error {
		member := &consume.Member{Kafka: c.Kafka.Kafka, Target: target, Counters: counters, First: first}
		fault := member.Run(ctx)
		first = false
		if fault == nil || service.IsPassing(fault) || ctx.Err() != nil {
			return fault
		}
		// What cannot be applied does not matter if capture has since begun to send everything again.
		gap := errors.Is(fault, control.ErrGap)
		repairing, err := member.SkipToRestart(ctx)
		switch {
		case err != nil && gap:
			return err
		case err == nil && repairing:
		case gap && c.OnGap == control.ResyncOnGap:
			err = control.Request{All: true}.Send(ctx, c.Name, c.Kafka.Kafka)
		default:
			return control.WithRepair(fault)
		}
		return service.Passing(errors.Join(fault, err))
	})
	if err == nil {
		slog.Info("stopped")
	}
	return err
}
