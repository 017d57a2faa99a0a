package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

func stopCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{
		Use:   "stop",
		Short: "Stop the job, wherever it runs, and wait for that",
		Long: `Stop ends the job, standbys included, between two source transactions. Capture exits with 0.
For a cut-over, stop the writes, run "capture stop --at latest", and then "apply --until-caught-up".`,
		Args: cobra.NoArgs,
	}
	var at binlog.Until
	command.Flags().TextVar(&at, "at", at, "publish up to this `PLACE` first: latest (the end of the binlog now, and all snapshots), a GTID set, FILE:OFFSET or a time")
	name := command.Flags().String("savepoint", "", "take a savepoint with this `NAME` there")
	command.RunE = configured(func(*cobra.Command, []string) error { return stop(command, c, at, *name) })
	return command
}

func stop(command *cobra.Command, c *Config, at binlog.Until, savepoint string) error {
	ctx := command.Context()
	if savepoint != "" {
		if err := c.savepoints().CheckFree(ctx, savepoint); err != nil {
			return err
		}
	}
	pipeline, err := status.Read(ctx, c.Kafka.Kafka, c.Name)
	if err != nil {
		return err
	}
	active := pipeline.Capture()
	if active == nil || active.State.Ended() {
		return stopIdle(command, c, at, savepoint)
	}
	request := &control.Stop{}
	if !at.IsZero() {
		server, conn, err := c.openSource(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		if request, err = stopAt(at, server, conn); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Waiting for the job to reach %s. Ctrl-C ends the wait; the job stops there all the same.\n", request.At)
	}
	request.Run, request.Savepoint = active.Run, savepoint
	if err := (control.Request{Stop: request}).Send(ctx, c.Name, c.Kafka.Kafka); err != nil {
		return err
	}
	last, err := awaitEnd(ctx, c, active)
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "The job %s has stopped at %s.\n", c.Name, last.Position)
	if savepoint != "" {
		if _, err := c.savepoints().Get(ctx, savepoint); err != nil {
			return fmt.Errorf("capture ended before it took the savepoint: run `capture savepoint %s`", savepoint)
		}
		fmt.Fprintf(command.OutOrStdout(), "The savepoint %s is there.\n", savepoint)
	}
	return nil
}

// stopIdle is stop for a job that no capture reports to be running.
func stopIdle(command *cobra.Command, c *Config, at binlog.Until, savepoint string) error {
	if leased(command.Context(), c) {
		return errors.New("a capture of this job is active, but its report is missing or out of date: " +
			"look for \"cannot store\" in its log, compare the two hosts' clocks, or send it SIGTERM")
	}
	if !at.IsZero() {
		return errors.New("capture is not running, so it cannot get to that place: start it, or set source.stop and start it")
	}
	fmt.Fprintf(command.OutOrStdout(), "The job %s is not running.\n", c.Name)
	if savepoint == "" {
		return nil
	}
	return takeSavepoint(command, c, savepoint)
}

// stopAt returns the request to stop at a place, or nil for never. latest is the end of the binlog now, and waits for the snapshots.
func stopAt(place binlog.Until, server *source.Server, conn *mysqlconn.Conn) (*control.Stop, error) {
	if place.IsZero() {
		return nil, nil
	}
	fixed, err := place.Fix(server, conn)
	text, _ := fixed.MarshalText() // it cannot fail
	return &control.Stop{At: string(text), Complete: place.Latest()}, err
}

// leased reports whether MySQL knows of an active capture.
func leased(ctx context.Context, c *Config) bool {
	_, conn, err := c.openSource(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	held, _ := source.Leased(conn, c.Name)
	return held
}

// awaitEnd returns the last report of a job, once none of its captures runs.
func awaitEnd(ctx context.Context, c *Config, last *status.Report) (*status.Report, error) {
	watcher := status.NewRecorder(status.Report{Job: c.Name}, func() status.Progress { return status.Progress{} })
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go watcher.Follow(ctx, c.Kafka.Kafka)
	for cause := ""; service.Sleep(ctx, 50*time.Millisecond); {
		reports := watcher.Pipeline().Captures()
		i := slices.IndexFunc(reports, func(r *status.Report) bool { return r.Run == last.Run })
		if i < 0 || reports[i].Time.Before(last.Time) { // the topic is not read to its end yet
			continue
		}
		switch last = reports[i]; {
		case last.State == status.Failed:
			return nil, errors.New("capture failed before it stopped as asked: " + last.Cause)
		case reports[0].State.Ended():
			return last, nil
		case last.Cause != cause && last.Cause != "":
			cause = last.Cause
			slog.Warn("capture cannot stop as asked while it is retrying; SIGTERM ends it at once", "cause", cause)
		}
	}
	return nil, ctx.Err()
}
