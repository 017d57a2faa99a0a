package main

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// showProgress sets up the log, its status line and, on a terminal, the snapshot's bar. It returns their end.
func showProgress(ctx context.Context, settings config.Log, recorder *status.Recorder) (end func()) {
	service.SetUpLog(settings, os.Stderr)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	var records service.Rate
	running.Go(func() {
		service.Every(ctx, settings.Status.Duration, func() {
			if r := recorder.Report(); r.Position != "" {
				tables, rows := left(r)
				slog.Info("status", "position", r.Position, "lag", r.Lag(r.Time).Round(time.Millisecond), "records", r.Out,
					"per_second", records.Of(r.Out), "snapshots", tables, "snapshot_rows_left", rows, "zero_dates", r.ZeroDates)
			}
		})
	})
	if term.IsTerminal(int(os.Stderr.Fd())) {
		running.Go(func() {
			service.Every(ctx, barRefresh, func() {
				if recorder.State() == status.Snapshotting {
					drawBar(ctx, settings, recorder)
				}
			})
		})
	}
	return func() { cancel(); running.Wait() }
}

const barRefresh = 100 * time.Millisecond

// left returns the tables that wait for a snapshot or are in one, and about how many rows they have to go.
func left(r *status.Report) (tables int, rows int64) {
	for _, table := range r.Tables {
		if table.Phase != status.Live {
			tables, rows = tables+1, rows+table.Estimate-table.Rows
		}
	}
	return tables, rows
}

// drawBar shows one bar for all tables, with the log above it, until no snapshot is left.
func drawBar(ctx context.Context, settings config.Log, recorder *status.Recorder) {
	display := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40), mpb.WithRefreshRate(barRefresh))
	bar := display.AddBar(0, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name("snapshot "), decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(decor.CountersNoUnit("%d of about %d rows, "), decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))
	service.SetUpLog(settings, display)
	first := recorder.Report().SnapshotRows
	for r := recorder.Report(); r.State == status.Snapshotting && service.Sleep(ctx, barRefresh); r = recorder.Report() {
		_, rows := left(r)
		done := r.SnapshotRows - first
		bar.SetTotal(done+rows+1, false)
		bar.SetCurrent(done)
	}
	service.SetUpLog(settings, os.Stderr)
	bar.SetTotal(-1, true)
	display.Wait()
}
