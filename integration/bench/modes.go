package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/integration/compare"
)

// A mode is a configuration other than the default one. Its limit is Millrace with the default one, in the same run.
type mode struct {
	// The lines that each file gains: under kafka, under target, and at the top level.
	kafka, target, capture, apply string
	// reshaped is set if the target differs from the source on purpose, so that apply verify must judge it.
	reshaped bool
	registry bool
	// mysql makes the target a second MySQL, and the limit a direct load into it.
	mysql bool
}

var wholeTransactions = mode{target: "  consistency: transaction\n"}

// typicalRules drop, redact, hash, filter, compute and cast. The filter passes every row, so that the rows written are the same.
const typicalRules = `rules:
  - match: '.*'
    drop: [due]
    mask: {note: redact, email: hash}
    salt: a-salt-for-the-benchmark
    where: 'status != "lost"'
    set: {gross: 'amount * 1.2'}
    cast: {amount: string}
`

func modeScenarios(scale float64) (all []scenario) {
	for _, m := range []struct {
		name  string
		mode  mode
		least float64
	}{
		{"transaction", wholeTransactions, 0.7},
		{"rules", mode{capture: typicalRules, reshaped: true}, 0.8},
		{"routes", mode{apply: "routes: [{match: '.*', merge: true, soft_delete: true, extra_columns: [op, commit_time]}]\n", reshaped: true}, 0},
		{"registry", mode{kafka: "  decimals: string\n  debezium: {transactions: true}\n", registry: true}, 0},
		{"mysql-target", mode{mysql: true, reshaped: true}, 0.6},
	} {
		s := churned("modes/"+m.name, []table{orders()}, 1_000_000, rowsPerTransaction, scale)
		s.mode, s.limits, s.snapshot, s.backlogs[0].goal = m.mode, true, &goal{limit: m.least}, goal{limit: m.least}
		if m.mode.mysql {
			s.backlogs = nil
		}
		all = append(all, s)
	}
	return all
}

// limitOf returns what a scenario is held against.
func (r *rig) limitOf(s scenario) copier {
	switch {
	case s.mode.mysql:
		return &directLoad{rig: r, table: s.tables[0], db: r.newName()}
	case s.mode != mode{}:
		s.mode = mode{}
		return r.newJob(s)
	}
	return r.newDirectCopy(s)
}

// registryURL starts a stand-in for the schema registry, which is asked once for each table.
func (r *rig) registryURL() string {
	if r.registry == nil {
		r.registry = srfake.New()
	}
	return r.registry.URL()
}

// verifyItself runs apply verify.
func (j *job) verifyItself(ctx context.Context) error {
	out, err := exec.CommandContext(ctx, filepath.Join(j.rig.opts.bin, "apply"), "verify", "--config", j.path("apply.yaml"), "--source", j.path("capture.yaml")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: apply verify: %w\n%s", compare.ErrDifferent, err, out[max(0, len(out)-2000):])
	}
	return nil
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

var servingAt = regexp.MustCompile(`msg=serving url=(\S+)`)

// watch loads a service's page and metrics every two seconds until it exits, as a browser and Prometheus would.
func watch(c *child) {
	for {
		select {
		case <-c.process.Done():
			return
		case <-time.After(2 * time.Second):
		}
		text, _ := os.ReadFile(c.logPath)
		found := servingAt.FindSubmatch(text)
		for _, path := range []string{"/metrics", "/view.json"} {
			if found == nil {
				break
			}
			if answer, err := http.Get(strings.TrimSuffix(string(found[1]), "/") + path); err == nil { // the service may be stopping
				if _, _ = io.Copy(io.Discard, answer.Body); answer.StatusCode != http.StatusOK {
					log.Printf("%s answers %s", path, answer.Status)
				}
				_ = answer.Body.Close()
			}
		}
	}
}
