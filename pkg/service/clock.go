package service

import (
	"context"
	"time"
)

// Every calls do at each interval until ctx ends.
func Every(ctx context.Context, interval time.Duration, do func()) {
	for Sleep(ctx, interval) {
		do()
	}
}

// Sleep waits, and reports false if ctx ended first.
func Sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}

var processStart = time.Now()

// Rate turns a rising count into a rate.
type Rate struct {
	count int64
	at    time.Time
}

// Of returns the count's rise per second since the last call, or since the process began.
func (r *Rate) Of(count int64) int64 {
	if r.at.IsZero() {
		r.at = processStart
	}
	rate := float64(max(count-r.count, 0)) / time.Since(r.at).Seconds()
	r.count, r.at = count, time.Now()
	return int64(rate)
}
