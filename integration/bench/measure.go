package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"
)

type contender int

const (
	millrace contender = iota
	peer
	limit
	contenderCount
)

var contenderNames = [contenderCount]string{"Millrace", "Debezium (capture only)", "Limit"}

// A copier is one run of a contender through a scenario. It is at rest between calls.
type copier interface {
	// snapshot copies the tables. Unless measured, it only has to prepare for replay.
	snapshot(ctx context.Context, measured bool) (sample, error)
	// replay catches up with a backlog that was written since the last call.
	replay(ctx context.Context, b backlog) (sample, error)
	discard(ctx context.Context) error
}

type entrant struct {
	copier
	contender contender
	// feeds is set if it only fills topics that the entrants after it read. Its time is not reported.
	feeds  bool
	failed bool
}

// A result is every run of one workload.
type result struct {
	name    string
	rows    int
	goal    goal
	growth  growthStep
	samples [contenderCount][]sample
	failed  [contenderCount]bool
}

// median returns the run of median duration, or the slower of the middle two. A contender that failed a run has none.
func (r result) median(c contender) (sample, bool) {
	if len(r.samples[c]) == 0 || r.failed[c] {
		return sample{}, false
	}
	sorted := slices.SortedFunc(slices.Values(r.samples[c]), func(a, b sample) int { return int(a.elapsed - b.elapsed) })
	return sorted[len(sorted)/2], true
}

// rate is in rows a second, or zero without a median.
func (r result) rate(c contender) float64 {
	s, ok := r.median(c)
	if !ok {
		return 0
	}
	return float64(r.rows) / s.elapsed.Seconds()
}

// warmUp gives the JVMs of Kafka and of the peer time to compile their hot paths.
func (r *rig) warmUp(ctx context.Context, withPeer bool) error {
	s := churned("warm-up", []table{orders()}, 300_000, rowsPerTransaction, min(r.opts.scale, 1))
	s.peer = withPeer
	_, err := r.measure(ctx, s, options{only: regexp.MustCompile(""), runs: r.opts.runs, peerRuns: r.opts.peerRuns})
	return err
}

// entrants takes turns between the contenders, so that a slow spell of the machine does not fall on one of them.
func (r *rig) entrants(s scenario, opts options) []*entrant {
	runs := opts.runs
	if s.once {
		runs = min(runs, 1)
	}
	if s.mode.debezium {
		return r.debeziumInputEntrants(s, runs, opts.limits)
	}
	peerRuns := opts.peerRuns
	if strings.HasPrefix(s.name, "wide/") { // three runs of the peer on every shape would double the benchmark's time
		peerRuns = min(peerRuns, 1)
	}
	var all []*entrant
	for i := range max(runs, peerRuns, 1) {
		if i < runs {
			all = append(all, &entrant{copier: r.newJob(s), contender: millrace})
		}
		if i < max(runs, 1) && s.limits && opts.limits {
			all = append(all, &entrant{copier: r.limitOf(s), contender: limit})
		}
		if i < peerRuns && s.peer {
			all = append(all, &entrant{copier: r.newConnector(s), contender: peer})
		}
	}
	return all
}

// measure runs the workloads of s that opts selects. It returns what it has measured even after an error.
func (r *rig) measure(ctx context.Context, s scenario, opts options) (results []result, err error) {
	entrants := r.entrants(s, opts)
	if len(entrants) == 0 {
		return nil, nil
	}
	log.Printf("%s: loading %d rows", s.name, s.rows*len(s.tables))
	if err := r.load(ctx, s); err != nil {
		return nil, fmt.Errorf("load %s: %w", s.name, err)
	}
	defer func() {
		for _, e := range entrants {
			err = errors.Join(err, e.discard(context.WithoutCancel(ctx)))
		}
	}()

	snapshot := result{name: s.workload(snapshotPhase), rows: s.rows * len(s.tables), growth: s.growth}
	measured := s.snapshot != nil && opts.only.MatchString(snapshot.name)
	err = snapshot.race(ctx, entrants, measured, func(c copier) (sample, error) { return c.snapshot(ctx, measured) })
	if measured {
		snapshot.goal = *s.snapshot
		results = append(results, snapshot)
	}
	for _, b := range s.backlogs {
		res := result{name: s.workload(b.name), rows: b.changes() * len(s.tables), goal: b.goal, growth: s.growth}
		if !opts.only.MatchString(res.name) {
			continue
		}
		log.Printf("%s: writing %d changes", res.name, res.rows)
		if writeErr := r.writeBacklog(ctx, s, b); writeErr != nil {
			return results, errors.Join(err, fmt.Errorf("write %s: %w", res.name, writeErr))
		}
		err = errors.Join(err, res.race(ctx, entrants, true, func(c copier) (sample, error) { return c.replay(ctx, b) }))
		results = append(results, res)
	}
	return results, err
}

// race runs the entrants one after another. One that fails takes no further part in the scenario.
func (r *result) race(ctx context.Context, entrants []*entrant, announce bool, step func(copier) (sample, error)) error {
	var errs []error
	for _, e := range entrants {
		if e.failed || ctx.Err() != nil {
			r.failed[e.contender] = true
			continue
		}
		s, err := step(e.copier)
		if err != nil {
			err = fmt.Errorf("%s: %s: %w", r.name, contenderNames[e.contender], err)
			log.Print(err)
			errs = append(errs, err)
			e.failed, r.failed[e.contender] = true, true
			continue
		}
		if e.feeds {
			continue
		}
		r.samples[e.contender] = append(r.samples[e.contender], s)
		if announce {
			log.Printf("%s: %s: %s", r.name, contenderNames[e.contender], s.describe(r.rows))
		}
	}
	return errors.Join(errs...)
}
