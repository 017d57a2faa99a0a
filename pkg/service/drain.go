package service

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// drainTime bounds the work that follows SIGTERM, so that a dead server cannot block a stop.
const drainTime = 15 * time.Second

// Work returns the context for one run. While the run sets itself up, the context ends as soon as stop does.
// Once the run has called drainOnStop, it outlives stop by drainTime, so that work in flight can finish.
func Work(stop context.Context) (ctx context.Context, drainOnStop, cancel func()) {
	ctx, end := context.WithCancel(context.WithoutCancel(stop))
	var grace atomic.Int64
	release := context.AfterFunc(stop, func() { time.AfterFunc(time.Duration(grace.Load()), end) })
	return ctx, func() { grace.Store(int64(drainTime)) }, func() { release(); end() }
}

var errFinished = errors.New("finished")

// Finished turns nil into an error, for a goroutine whose success must also cancel the rest of its errgroup.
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
