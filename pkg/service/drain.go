package service

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// drainTime bounds the work that follows SIGTERM, so that a dead server cannot block a stop.
const drainTime = 15 * time.Second

// Work returns the context for one run. It ends with stop while the run sets
// itself up. After drainOnStop it outlives stop, so that work in flight can finish.
func Work(stop context.Context) (ctx context.Context, drainOnStop, cancel func()) {
	ctx, end := context.WithCancel(context.WithoutCancel(stop))
	var grace atomic.Int64
	release := context.AfterFunc(stop, func() { time.AfterFunc(time.Duration(grace.Load()), end) })
	return ctx, func() { grace.Store(int64(drainTime)) }, func() { release(); end() }
}

var errFinished = errors.New("finished")

// Finished is for the goroutine whose return ends an errgroup, even without an error.
func Finished(err error) error {
	if err == nil {
		return errFinished
	}
	return err
}

// Outcome undoes Finished on the group's error.
func Outcome(err error) error {
	if errors.Is(err, errFinished) {
		return nil
	}
	return err
}
