package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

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

func verifyProbe() probe {
	return probe{
		name: "live/verify", large: true,
		figures: []figure{{what: "time", unit: "s"}, {what: "against the snapshot of the same rows", unit: "×", target: 1}},
		measure: func(p *pipeline, ctx context.Context) ([]float64, error) {
			began := time.Now()
			err := p.verifyItself(ctx)
			return []float64{time.Since(began).Seconds(), time.Since(began).Seconds() / p.snapshotTime.Seconds()}, err
		},
	}
}

var commonChanges = []struct{ what, clause string }{
	{"add a column", "ADD COLUMN channel VARCHAR(10) NOT NULL DEFAULT 'web'"},
	{"widen a column", "MODIFY email VARCHAR(200) NOT NULL"},
	{"rename a column", "RENAME COLUMN note TO remark"},
	{"drop a column", "DROP COLUMN due"},
	{"add an index", "ADD INDEX (status)"},
}

func ddlProbe() probe {
	p := probe{name: "live/ddl", once: true, large: true, measure: (*pipeline).ddl}
	for _, change := range commonChanges {
		p.figures = append(p.figures, figure{what: change.what, unit: "s", target: 1})
	}
	return p
}

// ddl times each change from its end in MySQL until an update made after it has arrived, which cannot overtake it.
func (p *pipeline) ddl(ctx context.Context) (seconds []float64, err error) {
	conn, err := p.rig.MySQL.Connect(sourceDB)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for i, change := range commonChanges {
		if _, err := conn.Execute("ALTER TABLE " + p.table.name + " " + change.clause); err != nil {
			return nil, err
		}
		start, marker := time.Now(), -1-i
		if _, err := conn.Execute(fmt.Sprintf("UPDATE %s SET %s = %d WHERE id = 1", p.table.name, counterColumn, marker)); err != nil {
			return nil, err
		}
		if err := await(ctx, change.what, time.Millisecond, func() (bool, error) {
			var value int
			err := p.target.QueryRow(ctx, "SELECT "+counterColumn+" FROM "+p.table.target()+" WHERE id = 1").Scan(&value)
			return value == marker, errors.Join(err, p.running())
		}); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	return seconds, nil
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
			conn, err := p.rig.MySQL.Connect(sourceDB)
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
	if err := p.rig.MySQL.Exec("USE "+sourceDB, p.table.insert(series(p.rows, 1, "i"))); err != nil {
		return nil, err
	}
	p.rows++
	if p.meter, err = p.start(ctx, 0); err != nil {
		return nil, err
	}
	output, err := os.Open(p.capture.LogPath)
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
