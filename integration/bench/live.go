package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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

func probes() []probe {
	latency := func(name string, perSecond, size int, p50, p99 float64) probe {
		return probe{
			name:    name,
			figures: []figure{{what: "p50", unit: "ms", target: p50}, {what: "p99", unit: "ms", target: p99}},
			measure: func(p *pipeline, ctx context.Context) ([]float64, error) { return p.latency(ctx, perSecond, size) },
		}
	}
	whole := latency("live/latency-transaction", 800, 1, 0, 100)
	whole.mode = wholeTransactions
	return []probe{
		whole,
		latency("live/latency-800", 800, 1, 25, 60),
		latency("live/latency-20000", 400, 50, 0, 250),
		{name: "live/idle", once: true, measure: (*pipeline).idle, figures: []figure{
			{what: "capture", unit: "% of a core", target: 1},
			{what: "apply", unit: "% of a core", target: 1},
		}},
		verifyProbe(),
		ddlProbe(),
		{name: "live/restart", measure: (*pipeline).restart, figures: []figure{
			{what: "capture is streaming", unit: "s", target: 2},
			{what: "a waiting change has arrived", unit: "s", target: 2},
		}},
	}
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

// latency returns the median and the 99th percentile in milliseconds. PostgreSQL keeps the time of each commit, so
// nothing polls it while the load runs.
func (p *pipeline) latency(ctx context.Context, perSecond, size int) ([]float64, error) {
	first := p.rows
	if err := p.insertSteadily(ctx, perSecond, size); err != nil {
		return nil, err
	}
	if err := sleep(ctx, quietPeriod); err != nil {
		return nil, err
	}
	if err := p.awaitRows(ctx, first); err != nil {
		return nil, err
	}
	var percentiles []float64
	err := p.target.QueryRow(ctx, `SELECT percentile_cont(ARRAY[0.5, 0.99]) WITHIN GROUP
		(ORDER BY 1000 * extract(epoch FROM pg_xact_commit_timestamp(xmin) - (created AT TIME ZONE 'UTC')))
		FROM `+p.table.target()+" WHERE id > $1", first).Scan(&percentiles)
	return percentiles, err
}

// insertSteadily commits on a fixed schedule, through enough connections that one slow commit does not delay the next.
func (p *pipeline) insertSteadily(ctx context.Context, perSecond, size int) error {
	const connections = 16
	duration := p.duration(8 * time.Second)
	first, transactions := p.rows, int(duration.Seconds()*float64(perSecond))
	p.rows += transactions * size
	start := time.Now().Add(200 * time.Millisecond) // time to connect
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range connections {
		group.Go(func() error {
			conn, err := p.rig.mysql.Connect(sourceDB)
			if err != nil {
				return err
			}
			defer conn.Close()
			for i := int(next.Add(1)) - 1; i < transactions; i = int(next.Add(1)) - 1 {
				due := start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))
				if err := sleep(ctx, time.Until(due)); err != nil {
					return err
				}
				if _, err := conn.Execute(p.table.insert(series(first+i*size, size, "i"))); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if took := time.Since(start); took > duration+duration/10 {
		return fmt.Errorf("MySQL committed only %.0f of %d transactions a second", float64(transactions)/took.Seconds(), perSecond)
	}
	return nil
}

func (p *pipeline) idle(ctx context.Context) ([]float64, error) {
	m := startMeter(p.meter.pids)
	if err := sleep(ctx, p.duration(10*time.Second)); err != nil {
		return nil, err
	}
	s := m.read()
	percent := func(of stage) float64 { return 100 * s.cpu[of].Seconds() / s.elapsed.Seconds() }
	return []float64{percent(capture), percent(apply)}, p.running()
}

// restart stops both services, inserts a row, and starts them together.
func (p *pipeline) restart(ctx context.Context) (_ []float64, err error) {
	if err := p.stop(nil); err != nil {
		return nil, err
	}
	if err := p.rig.execSource("USE "+sourceDB, p.table.insert(series(p.rows, 1, "i"))); err != nil {
		return nil, err
	}
	p.rows++
	if p.meter, err = p.start(ctx, 0); err != nil {
		return nil, err
	}
	output, err := os.Open(p.capture.logPath)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	if err := awaitLog(ctx, output, "msg=streaming", p.running); err != nil {
		return nil, err
	}
	streaming := time.Since(p.meter.start)
	err = p.awaitRows(ctx, p.rows-1)
	return []float64{streaming.Seconds(), time.Since(p.meter.start).Seconds()}, err
}
