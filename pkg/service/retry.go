package service

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Retry calls attempt until it returns nil or a lasting error, or until ctx ends.
// Every attempt starts from stored state, so a lost connection and a crash
// share one way to recover.
func Retry(ctx context.Context, attempt func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 5*time.Second
	for {
		began := time.Now()
		err := attempt()
		if ctx.Err() != nil && (errors.Is(err, context.Canceled) || IsPassing(err)) {
			return nil // a stop was asked for, and cut the attempt short
		}
		if !IsPassing(err) {
			return err
		}
		if time.Since(began) > time.Minute { // it worked for a while, so this is a new outage
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		slog.Warn("trying again", "cause", err.Error(), "in", pause.Round(time.Millisecond))
		if !Sleep(ctx, pause) {
			return nil
		}
	}
}
