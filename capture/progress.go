package main

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// showProgress sets up the log, its status line and, on a terminal, the snapshot's bar. It returns their end.
func showProgress(ctx context.Context, settings config.Log, status *atomic.Pointer[sequence.Status]) (end func()) {
	service.SetUpLog(settings, os.Stderr)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	var records service.Rate
	running.Go(func() {
		service.Every(ctx, settings.Status.Duration, func() {
			if s := status.Load(); s != nil {
				slog.Info("status", "position", s.Position.String(), "lag", s.Lag.Round(time.Millisecond), "records", s.Records,
					"per_second", records.Of(s.Records), "snapshots", len(s.Snapshots), "snapshot_rows_left", rowsLeft(s), "zero_dates", s.ZeroDates)
			}
		})
	})
	if term.IsTerminal(int(os.Stderr.Fd())) {
		running.Go(func() {
			service.Every(ctx, barRefresh, func() {
				if s := status.Load(); s != nil && len(s.Snapshots) > 0 {
					drawBar(ctx, settings, status)
				}
			})
		})
	}
	return func() { cancel(); running.Wait() }
}

const barRefresh = 100 * time.Millisecond

func rowsLeft(s *sequence.Status) (left int64) {
	for _, table := range s.Snapshots {
		left += max(table.Estimate-table.Rows, 0)
	}
	return left
}

// drawBar shows one bar for all tables, with the log above it, until no snapshot is left.
func drawBar(ctx context.Context, settings config.Log, status *atomic.Pointer[sequence.Status]) {
	display := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40), mpb.WithRefreshRate(barRefresh))
	bar := display.AddBar(0, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name("snapshot "), decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(decor.CountersNoUnit("%d of about %d rows, "), decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))
	service.SetUpLog(settings, display)
	first := status.Load().SnapshotRows
	for s := status.Load(); len(s.Snapshots) > 0 && service.Sleep(ctx, barRefresh); s = status.Load() {
		done := max(s.SnapshotRows-first, 0)
		bar.SetTotal(done+rowsLeft(s)+1, false)
		bar.SetCurrent(done)
	}
	service.SetUpLog(settings, os.Stderr)
	bar.SetTotal(-1, true)
	display.Wait()
}
