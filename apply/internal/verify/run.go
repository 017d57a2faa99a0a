package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/deadletter"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Run is one comparison of a group's target with the source.
type Run struct {
	Settings
	Capture *Capture
	Kafka   config.Kafka
	Target  *target.Target
	Letters *deadletter.Box
	// Only names the tables to compare, as db.table. With none, it is all.
	Only []string
	// OnlyWritten leaves out the tables that the group has never written.
	OnlyWritten bool

	pipeline                       pipeline
	pool                           *pool
	sourceThrottle, targetThrottle service.Throttle
	// found counts the differences, of which maxListed are listed.
	found atomic.Int64
	// The rest is for Progress.
	compared, estimate    atomic.Int64
	tablesDone, tablesAll atomic.Int64
}

// Progress is how far a run has come. Estimate is of the rows.
type Progress struct {
	Rows, Estimate, TablesDone, Tables int64
	// Waiting is set while it waits for the pipeline.
	Waiting bool
}

// Progress is for any goroutine.
func (r *Run) Progress() Progress {
	rows := r.compared.Load()
	return Progress{
		Rows: rows, Estimate: max(r.estimate.Load(), rows),
		TablesDone: r.tablesDone.Load(), Tables: r.tablesAll.Load(), Waiting: r.pipeline.waiting.Load(),
	}
}

// Do compares and, with Repair, repairs and compares again.
func (r *Run) Do(ctx context.Context) (*Report, error) {
	report := &Report{Started: time.Now()}
	if err := r.pipeline.open(ctx, r.Kafka, r.Target); err != nil {
		return nil, err
	}
	defer r.pipeline.close()
	r.pool = newPool(r.Workers, func(w *worker) error { return w.connect(ctx, r.Capture, r.Target) })
	defer r.pool.close()
	r.sourceThrottle.Set(r.Limits)
	r.targetThrottle.Set(r.Limits)

	estimates, err := r.choose(ctx)
	if err == nil {
		report.Tables, err = r.compareAll(ctx, estimates)
	}
	if err == nil && r.Repair {
		err = r.repair(ctx, report, estimates)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	report.sum()
	if report.Left > 0 {
		r.explain(ctx, report)
	}
	return report, nil
}

// choose returns the tables to compare, each with an estimate of its rows: those that should be captured, and those that are.
func (r *Run) choose(ctx context.Context) (estimates map[schema.Name]int64, err error) {
	err = r.pool.with(ctx, func(w *worker) (err error) {
		estimates, err = w.source.Tables(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(estimates, func(name schema.Name, _ int64) bool {
		return !r.Capture.Source.Tables.Match(name.String()) || !r.Target.Takes(name)
	})
	if err := r.pipeline.catchUp(ctx, r.wants); err != nil {
		return nil, err
	}
	written := r.pipeline.written()
	for name, t := range written {
		if _, listed := estimates[name]; !listed && t.Active() {
			estimates[name] = 0
		}
	}
	if err := r.checkOnly(estimates); err != nil {
		return nil, err
	}
	maps.DeleteFunc(estimates, func(name schema.Name, _ int64) bool { return !r.wants(name) || r.OnlyWritten && written[name] == nil })
	if len(estimates) == 0 {
		return nil, errors.New("there is nothing to compare: source.tables matches no table that the MySQL user can see")
	}
	return estimates, nil
}

// checkOnly refuses a name in Only that none of the job's tables has.
func (r *Run) checkOnly(tables map[schema.Name]int64) error {
	var names []string
	for name := range tables {
		names = append(names, name.String())
	}
	for _, name := range r.Only {
		if !slices.Contains(names, name) {
			return config.Errorf("the job has no table %s: write db.table, such as one of %v", name, config.Nearest(name, names))
		}
	}
	return nil
}

func (r *Run) wants(name schema.Name) bool {
	return len(r.Only) == 0 || slices.Contains(r.Only, name.String())
}

func (r *Run) compareAll(ctx context.Context, estimates map[schema.Name]int64) ([]*Result, error) {
	names := slices.SortedFunc(maps.Keys(estimates), func(a, b schema.Name) int { return strings.Compare(a.String(), b.String()) })
	for _, rows := range estimates {
		r.estimate.Add(rows)
		r.tablesAll.Add(1)
	}
	results := make([]*Result, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Workers)
	for i, name := range names {
		group.Go(func() (err error) {
			defer r.tablesDone.Add(1)
			results[i], err = r.compare(ctx, name)
			return err
		})
	}
	return results, group.Wait()
}

// explain adds what may be the cause of the differences, or their cure.
func (r *Run) explain(ctx context.Context, report *Report) {
	note := func(format string, args ...any) { report.Notes = append(report.Notes, fmt.Sprintf(format, args...)) }
	if r.pipeline.beganWithoutCapture() {
		note("Capture was not running, so the differences may be changes that it had yet to publish.")
	}
	if letters, _ := r.Letters.List(ctx); len(letters) > 0 { // where they are off, the ACLs need not allow the topic
		note("The target has refused %s: see `apply dlq list`.", count(int64(len(letters)), "row"))
	}
	for _, t := range report.Tables {
		if t.Count > 0 && t.repair == nil {
			note("A repair cannot mend %s. Check that capture runs with this configuration, restore what was dropped in the target, and run `capture resync --all`.", t.Table)
		}
	}
	if r.found.Load() > maxListed {
		note("Only the first %d differences are listed.", maxListed)
	}
}
