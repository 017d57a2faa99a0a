package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Limits are rates that protect a database. 0 is no limit.
type Limits struct {
	RowsPerSecond  int `koanf:"rows_per_second"`
	BytesPerSecond int `koanf:"bytes_per_second"`
}

// Validate checks the limits of the section with that name.
func (l Limits) Validate(section string) error {
	return errors.Join(
		config.Between(section+".rows_per_second", l.RowsPerSecond, 0, math.MaxInt),
		config.Between(section+".bytes_per_second", l.BytesPerSecond, 0, math.MaxInt))
}

// Throttle paces readers that learn the size of a read only after it. The zero value has no limits. It is safe for concurrent use.
type Throttle struct {
	mu     sync.Mutex // guards the rest
	limits Limits
	paid   time.Time // when the reads so far are within the limits
}

// Set changes the limits.
func (t *Throttle) Set(limits Limits) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limits, t.paid = limits, time.Time{}
}

func (t *Throttle) current() Limits {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.limits
}

// Portion lowers the number of rows of one read, of about rowBytes each, to a quarter of a second's worth.
func (t *Throttle) Portion(rows, rowBytes int) int {
	limits := t.current()
	byRows := cmp.Or(limits.RowsPerSecond, math.MaxInt) / 4
	byBytes := cmp.Or(limits.BytesPerSecond, math.MaxInt) / 4 / max(rowBytes, 1)
	return max(min(rows, byRows, byBytes), 1)
}

// Pay waits until a read that began at a time is within the limits, or until ctx ends or the limits change.
func (t *Throttle) Pay(ctx context.Context, began time.Time, rows, bytes int) {
	cost := func(amount, perSecond int) time.Duration {
		if perSecond == 0 {
			return 0
		}
		return time.Duration(float64(amount) / float64(perSecond) * float64(time.Second))
	}
	t.mu.Lock()
	if t.paid.Before(began) {
		t.paid = began
	}
	t.paid = t.paid.Add(max(cost(rows, t.limits.RowsPerSecond), cost(bytes, t.limits.BytesPerSecond)))
	until, limits := t.paid, t.limits
	t.mu.Unlock()
	for time.Now().Before(until) && t.current() == limits {
		if !Sleep(ctx, min(time.Until(until), time.Second)) { // in steps, to notice new limits
			return
		}
	}
}
