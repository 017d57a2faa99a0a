package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// pipeline is a run's view of capture and apply. It is safe for concurrent use.
type pipeline struct {
	waiting atomic.Bool

	mu   sync.Mutex // guards the rest
	link *catchup.Link
	// redial replaces the link's connection to the target.
	redial func() error
	// begun is set after the first wait. stopped is set if capture was not running then, and has not been seen since.
	begun, stopped bool
	// missed is set if capture was not running at first. unsettled are the tables that it last had to snapshot.
	missed    bool
	unsettled []schema.Name
	// tables are as of the last catchUp.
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
	p.redial = func() error {
		conn, err := t.Connect(ctx)
		if err == nil {
			p.link.Conn.Close()
			p.link.Conn = conn
		}
		return err
	}
	p.link, err = catchup.Open(ctx, settings, t)
	return err
}

func (p *pipeline) wait(ctx context.Context, do func(context.Context) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting.Store(true)
	defer p.waiting.Store(false)
	ctx, cancel := context.WithTimeout(ctx, lagLimit)
	defer cancel()
	err := do(ctx)
	for failed := time.Now(); p.begun && time.Since(failed) < restartLimit && mayPass(err) && service.Sleep(ctx, time.Second); {
		if err = p.redial(); err == nil {
			err = do(ctx)
		}
	}
	switch p.begun = true; {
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
		reports, err := status.Read(ctx, p.link.Kafka, p.link.Conn.Job)
		if err != nil || reports.Capture() == nil || reports.Capture().State.Ended() {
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
		for range 2 { // a commit reaches its topics one by one, and all of them before the next begins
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
		tables, err := p.link.Conn.ReadTables(ctx)
		if err != nil && !errors.Is(err, target.ErrMissing) {
			return err
		}
		p.tables = map[schema.Name]*target.Table{}
		for _, t := range tables {
			if !p.tables[t.Shape.Name].Active() { // a table can have had another topic
				p.tables[t.Shape.Name] = t
			}
		}
		return nil
	})
}

// settle also waits for the snapshots of some tables, however long they take.
func (p *pipeline) settle(ctx context.Context, wanted func(schema.Name) bool) error {
	for {
		if err := p.catchUp(ctx, wanted); err != nil || !slices.ContainsFunc(p.unsettled, wanted) {
			return err
		}
		service.Sleep(ctx, 500*time.Millisecond)
	}
}

// table returns what the target stores about a table, or nil, and whether a snapshot of it is under way.
func (p *pipeline) table(name schema.Name) (t *target.Table, unsettled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t = p.tables[name]
	return t, slices.Contains(p.unsettled, name) || t.Active() && t.Staged
}
