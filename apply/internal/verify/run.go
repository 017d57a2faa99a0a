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
	// Known leaves out the tables that the group has never written.
	Known bool

	pipeline pipeline
	workers  chan *worker
	// throttles are the source's and the target's.
	throttles             [2]service.Throttle
	listed                atomic.Int64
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
	return Progress{r.compared.Load(), max(r.estimate.Load(), r.compared.Load()), r.tablesDone.Load(), r.tablesAll.Load(), r.pipeline.waiting.Load()}
}

// Do compares and, with Repair, repairs and compares again.
func (r *Run) Do(ctx context.Context) (*Report, error) {
	report := &Report{Started: time.Now()}
	if err := r.pipeline.open(ctx, r.Kafka, r.Target); err != nil {
		return nil, err
	}
	defer r.pipeline.link.Close()
	defer r.startWorkers(ctx)()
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
	if report.sum(); report.Left > 0 {
		r.explain(ctx, report)
	}
	return report, nil
}

// choose returns the tables to compare, each with an estimate of its rows: those that should be captured, and those that are.
func (r *Run) choose(ctx context.Context) (estimates map[schema.Name]int64, err error) {
	err = r.with(ctx, func(w *worker) (err error) {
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
	for name, t := range r.pipeline.tables {
		if _, listed := estimates[name]; !listed && t.Active() {
			estimates[name] = 0
		}
	}
	var names []string
	for name := range estimates {
		if names = append(names, name.String()); !r.wants(name) || r.Known && r.pipeline.tables[name] == nil {
			delete(estimates, name)
		}
	}
	for _, name := range r.Only {
		if !slices.Contains(names, name) {
			return nil, config.Errorf("the job has no table %s: write db.table, such as one of %v", name, config.Nearest(name, names))
		}
	}
	if len(estimates) == 0 {
		return nil, errors.New("there is nothing to compare: source.tables matches no table that the MySQL user can see")
	}
	return estimates, nil
}

func (r *Run) wants(name schema.Name) bool {
	return r.Only == nil || slices.Contains(r.Only, name.String())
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

// attempts bounds how often a table's comparison begins.
const attempts = 4

// compare begins again when DDL or a lost connection gets in the way. What it finds wrong with
// the table's columns may be DDL on its way too, so it must find the same after the target has caught up.
func (r *Run) compare(ctx context.Context, name schema.Name) (*Result, error) {
	var former *table
	for attempt := 1; ; attempt++ {
		t := &table{Run: r, result: &Result{Table: name.String(), name: name}}
		err := t.plan(ctx)
		if err == nil && t.comparable {
			err = t.scan(ctx)
		}
		switch {
		case errors.As(err, new(pipelineError)) || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		case err == nil && (t.comparable || t.repeats(former)):
			return t.finish(), nil
		case attempt == attempts:
			return &Result{Table: name.String(), name: name, Skipped: cmp.Or(err, errChanged).Error()}, nil
		}
		r.compared.Add(-t.rows.Load())
		if former = t; service.IsPassing(err) {
			service.Sleep(ctx, time.Duration(attempt)*time.Second)
		}
		if err := r.pipeline.catchUp(ctx, func(other schema.Name) bool { return other == name }); err != nil {
			return nil, err
		}
	}
}

// repair has capture send what differs again, waits for it, and compares those tables once more.
func (r *Run) repair(ctx context.Context, report *Report, estimates map[schema.Name]int64) error {
	mendable := slices.DeleteFunc(slices.Clone(report.Tables), func(t *Result) bool { return t.repair == nil })
	if len(mendable) == 0 {
		return nil
	}
	if r.pipeline.stopped {
		report.Notes = append(report.Notes, "Nothing was repaired, since it is capture that sends the rows again.")
		return nil
	}
	again := map[schema.Name]int64{}
	for _, t := range mendable {
		if err := t.repair.Send(ctx, r.Target.Job, r.Kafka); err != nil {
			return err
		}
		again[t.name] = estimates[t.name]
	}
	if err := r.pipeline.settle(ctx, func(name schema.Name) bool { _, sent := again[name]; return sent }); err != nil {
		return err
	}
	results, err := r.compareAll(ctx, again)
	for i, result := range results {
		mendable[i].After = result
	}
	return err
}

// explain adds what may be the cause of the differences, or their cure.
func (r *Run) explain(ctx context.Context, report *Report) {
	note := func(format string, args ...any) { report.Notes = append(report.Notes, fmt.Sprintf(format, args...)) }
	if r.pipeline.missed {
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
	if r.listed.Load() > maxListed {
		note("Only the first %d differences are listed.", maxListed)
	}
}
