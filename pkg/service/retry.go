package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"
)

type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// Passing marks err as one that heals by itself, such as a server's restart. Passing(nil) is nil.
func Passing(err error) error {
	if err == nil {
		return nil
	}
	return passing{err}
}

// IsPassing reports whether err was marked by Passing, or comes from the network.
func IsPassing(err error) bool {
	return errors.As(err, new(passing)) || errors.As(err, new(net.Error)) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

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
			return nil
		}
		if !IsPassing(err) {
			return err
		}
		if time.Since(began) > time.Minute {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		slog.Warn("trying again", "cause", err.Error(), "in", pause.Round(time.Millisecond))
		if !Sleep(ctx, pause) {
			return nil
		}
	}
}
