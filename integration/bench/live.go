package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"
)

// A figure is a measurement that should stay at or under its target.
type figure struct {
	workload, what, unit string
	target               float64 // zero sets none
	values               []float64
}

// A probe measures a running pipeline once, and returns a value for each of its figures.
type probe struct {
	name    string
	figures []figure
	once    bool
	large   bool // it needs a table of the size of orders
	mode    mode
	measure func(*pipeline, context.Context) ([]float64, error)
}

func liveWorkloads() []string {
	var names []string
	for _, p := range probes() {
		names = append(names, p.name)
	}
	return names
}

// A pipeline is a job that keeps running while rows are inserted.
type pipeline struct {
	*job
	table        table
	rows         int
	meter        meter
	snapshotTime time.Duration
}

// measureLive adds the figures of the selected probes to out.
func (r *rig) measureLive(ctx context.Context, out *report) error {
	return errors.Join(r.runProbes(ctx, out, false, mode{}), r.runProbes(ctx, out, false, wholeTransactions), r.runProbes(ctx, out, true, mode{}))
}

func (r *rig) runProbes(ctx context.Context, out *report, large bool, m mode) (err error) {
	selected := slices.DeleteFunc(probes(), func(p probe) bool { return p.large != large || p.mode != m || !r.opts.only.MatchString(p.name) })
	if len(selected) == 0 || r.opts.runs == 0 {
		return nil
	}
	t := orders()
	// This is the time when the statement began, so a latency includes MySQL's own commit.
	t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.name == "created" })].value = "UTC_TIMESTAMP(6)"
	s := scenario{name: "live", tables: []table{t}, rows: 1000, mode: m}
	if large {
		s.rows = scaled(2_000_000, r.opts.scale, 1)
	}
	if err := r.load(ctx, s); err != nil {
		return err
	}
	p := &pipeline{job: r.newJob(s), table: t, rows: s.rows}
	defer func() { err = errors.Join(p.stop(err), p.discard(context.WithoutCancel(ctx))) }()
	snapshot, err := p.snapshot(ctx, false)
	if err != nil {
		return err
	}
	p.snapshotTime = snapshot.elapsed
	if _, err := p.restart(ctx); err != nil {
		return err
	}
	var errs []error
	for _, probe := range selected {
		if err := p.repeat(ctx, probe); err != nil {
			err = fmt.Errorf("%s: %w", probe.name, err)
			log.Print(err)
			errs = append(errs, err)
			continue
		}
		out.figures = append(out.figures, probe.figures...)
	}
	return errors.Join(errs...)
}

func (p *pipeline) repeat(ctx context.Context, probe probe) error {
	runs := p.rig.opts.runs
	if probe.once {
		runs = 1
	}
	for range runs {
		if err := p.rig.settle(ctx); err != nil {
			return err
		}
		values, err := probe.measure(p, ctx)
		if err != nil {
			return err
		}
		if err := p.rig.verify(ctx, p.name, p.scenario.tables); err != nil {
			return err
		}
		for i, value := range values {
			f := &probe.figures[i]
			f.workload, f.values = probe.name, append(f.values, value)
			log.Printf("%s: %s: %.2f %s", probe.name, f.what, value, f.unit)
		}
	}
	return nil
}

func (p *pipeline) duration(full time.Duration) time.Duration {
	return max(time.Second, time.Duration(float64(full)*p.rig.opts.scale))
}

// awaitRows waits until every row from number first on has arrived.
func (p *pipeline) awaitRows(ctx context.Context, first int) error {
	return await(ctx, "the inserted rows", marksInterval, func() (bool, error) {
		var count int
		err := p.target.QueryRow(ctx, "SELECT count(*) FROM "+p.table.target()+" WHERE id > $1", first).Scan(&count)
		return count == p.rows-first, errors.Join(err, p.running())
	})
}
