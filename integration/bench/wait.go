package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// stallTimeout is how long a contender may show no progress. A huge transaction can take that long to appear.
const stallTimeout = 2 * time.Minute

// await polls until done reports true or fails.
func await(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	for start := time.Now(); time.Since(start) < stallTimeout; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %s for %s", stallTimeout, what)
}

// awaitLog reads from until text appears. It gives up when healthy fails.
func awaitLog(ctx context.Context, from io.Reader, text string, healthy func() error) error {
	var seen bytes.Buffer
	return await(ctx, fmt.Sprintf("%q in the log", text), 5*time.Millisecond, func() (bool, error) {
		seen.Next(max(0, seen.Len()-len(text)))
		if _, err := seen.ReadFrom(from); err != nil {
			return false, err
		}
		return bytes.Contains(seen.Bytes(), []byte(text)), healthy()
	})
}

// followLog opens a service's log at its present end.
func followLog(s *stack.Service) (*os.File, error) {
	file, err := os.Open(s.LogPath)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// running returns an error once a service has exited.
func running(s *stack.Service) error {
	if s.Exited() {
		return errors.Join(fmt.Errorf("the writer of %s exited", filepath.Base(s.LogPath)), s.Wait())
	}
	return nil
}
