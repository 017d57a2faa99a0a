package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// pipeline is a run's view of capture and apply. It is safe for concurrent use.
type pipeline struct {
	link *catchup.Link
	// redial is bound to the run's context, not a wait's, since a connection ends with its context.
	redial  func() error
	waiting atomic.Bool

	// mu guards the rest, and all use of link but Watch. It is held throughout a wait, so tables take turns.
	mu sync.Mutex
	// begun is set after the first wait.
	begun bool
	// A run that begins without capture goes on without it. missed is then set for good, and stopped until capture answers.
	missed, stopped bool
	// unsettled are the tables that capture had yet to snapshot, at its last answer.
	unsettled []schema.Name
	// tables are what the target stored at the last catchUp.
	tables map[schema.Name]*target.Table
}

// pipelineError ends the run, where any other error ends an attempt at one table.
type pipelineError struct{ error }

func (p pipelineError) Unwrap() error { return p.error }

const (
	// lagLimit bounds a wait for the pipeline.
	lagLimit = 10 * time.Minute
	// restartLimit is how long a service or a server may be away, once the run has begun.
	restartLimit = 30 * time.Second
)

func (p *pipeline) open(ctx context.Context, settings config.Kafka, t *target.Target) (err error) {
	p.link, err = catchup.Open(ctx, settings, t)
	p.redial = func() error { return p.link.Redial(ctx) }
	return err
}

func (p *pipeline) close() { p.link.Close() }

// wait runs do with mu held, for lagLimit at most. Any error of its own is a pipelineError.
func (p *pipeline) wait(ctx context.Context, do func(context.Context) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting.Store(true)
	defer p.waiting.Store(false)
	ctx, cancel := context.WithTimeout(ctx, lagLimit)
	defer cancel()
	err := do(ctx)
	// What is away at the first wait is reported at once. Later, a restart should not waste the work so far.
	deadline := time.Now().Add(restartLimit)
	for p.begun && mayPass(err) && time.Now().Before(deadline) && service.Sleep(ctx, time.Second) {
		if err = p.redial(); err == nil {
			err = do(ctx)
		}
	}
	p.begun = true
	switch {
	case err == nil:
		return nil
	case errors.Is(err, catchup.ErrNoCapture):
		return pipelineError{errors.New("capture stopped during the comparison: verify again")}
	case errors.Is(err, catchup.ErrNoApply):
		return pipelineError{fmt.Errorf("%w, and the target lacks changes that wait in Kafka: start apply, and verify again", err)}
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return pipelineError{fmt.Errorf("the target has not caught up in %s: see `apply status`, and verify again later", lagLimit)}
	default:
		return pipelineError{err}
	}
}

func mayPass(err error) bool {
	return service.IsPassing(err) || errors.Is(err, catchup.ErrNoCapture) || errors.Is(err, catchup.ErrNoApply)
}

// sync waits until capture has published what the source has committed by now, unless the run is one without capture.
func (p *pipeline) sync(ctx context.Context) error { return p.wait(ctx, p.askCapture) }

func (p *pipeline) askCapture(ctx context.Context) error {
	if p.stopped { // an unanswered request takes seconds
		if runs, err := p.link.CaptureRuns(ctx); !runs {
			return err
		}
	}
	unsettled, err := p.link.Sync(ctx)
	if errors.Is(err, catchup.ErrNoCapture) && (!p.begun || p.stopped) {
		p.stopped, p.missed = true, true
		return nil
	} else if err == nil {
		p.stopped, p.unsettled = false, unsettled
	}
	return err
}

// catchUp waits until the targets of some tables have what the source has committed by now, unless they are in a snapshot.
func (p *pipeline) catchUp(ctx context.Context, wanted func(schema.Name) bool) error {
	return p.wait(ctx, func(ctx context.Context) error {
		for range 2 { // see Sync
			if err := p.askCapture(ctx); err != nil {
				return err
			}
		}
		point, err := p.link.Now(ctx)
		if err != nil {
			return err
		}
		point.Keep(func(name schema.Name) bool { return wanted(name) && !slices.Contains(p.unsettled, name) })
		if err := p.link.Await(ctx, point); err != nil {
			return err
		}
		tables, err := p.link.Tables(ctx)
		if err != nil {
			return err
		}
		p.tables = map[schema.Name]*target.Table{}
		for _, topic := range slices.Sorted(maps.Keys(tables)) {
			if t := tables[topic]; !p.tables[t.Shape.Name].Active() { // a table can have had another topic
				p.tables[t.Shape.Name] = t
			}
		}
		return nil
	})
}

// settle also waits for the snapshots of some tables, however long they take.
func (p *pipeline) settle(ctx context.Context, wanted func(schema.Name) bool) error {
	for {
		if err := p.catchUp(ctx, wanted); err != nil || !p.inSnapshot(wanted) {
			return err
		}
		service.Sleep(ctx, 500*time.Millisecond)
	}
}

func (p *pipeline) inSnapshot(wanted func(schema.Name) bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.unsettled, wanted)
}

func (p *pipeline) lacksCapture() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped
}

func (p *pipeline) beganWithoutCapture() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.missed
}

// written returns what the target stores about the group's tables. The map is never changed.
func (p *pipeline) written() map[schema.Name]*target.Table {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tables
}

// table returns what the target stores about a table, or nil, and whether a snapshot of it is under way.
func (p *pipeline) table(name schema.Name) (t *target.Table, unsettled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t = p.tables[name]
	return t, slices.Contains(p.unsettled, name) || t.Active() && t.Staged
}
