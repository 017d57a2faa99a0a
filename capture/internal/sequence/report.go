package sequence

import (
	"math"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Gauge holds the progress of a process's runs. It is safe for concurrent use.
type Gauge struct {
	mu       sync.Mutex
	progress status.Progress
	at       time.Time
}

// Progress returns the latest. Its lag stays as it is while a run keeps reporting, and rises when none does.
func (g *Gauge) Progress() status.Progress {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.progress
	if age := time.Since(g.at); age < 4*tick && !p.AsOf.IsZero() {
		p.AsOf = p.AsOf.Add(age)
	}
	return p
}

func (g *Gauge) set(progress status.Progress, at time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.progress, g.at = progress, at
}

// reporting is what a run keeps for its reports.
type reporting struct {
	progress status.Progress
	// outBefore counts the records of earlier runs.
	outBefore int64
	// tablesStale is set when progress.Tables is out of date.
	tablesStale bool
}

// streamSilence is how long the stream may bring nothing, not even a heartbeat, before that counts as lag.
const streamSilence = 3 * time.Second

// resumeReport carries on the counts of the process's earlier runs.
func (s *sequencer) resumeReport() {
	before := s.Gauge.Progress()
	s.reporting = reporting{progress: before, outBefore: before.Out, tablesStale: true}
	records := map[string]int64{}
	for _, t := range before.Tables {
		records[t.Name] = t.Out
	}
	for _, t := range s.tables.byName {
		t.records = records[t.Name.String()]
	}
}

func (s *sequencer) report() {
	r, now := &s.reporting, time.Now()
	p := &r.progress
	p.Position, p.Out = s.Tracker.Position().String(), r.outBefore+s.Publisher.Records.Load()
	p.ZeroDates, s.scratch.after.ZeroDates = p.ZeroDates+s.scratch.after.ZeroDates, 0
	if !s.clock.idleAt.IsZero() || s.Tracker.Txn.CommitMicros > 0 { // until the stream brings something, the lag is not known
		p.AsOf = now.Add(-s.streamLag(now) - s.Publisher.Busy())
	}
	if r.tablesStale {
		p.Tables, r.tablesStale = s.tableReports(), false
	}
	s.Gauge.set(*p, now)
	s.Recorder.Enter(s.activity())
}

// streamLag returns how far the reading of the binlog is behind the source.
func (s *sequencer) streamLag(now time.Time) (lag time.Duration) {
	read := time.UnixMicro(s.clock.now)
	if s.clock.idleAt.Before(s.clock.readAt) {
		lag = max(read.Sub(time.UnixMicro(s.Tracker.Txn.CommitMicros)), 0)
	}
	if silence := now.Sub(read); silence > streamSilence {
		lag += silence
	}
	return lag
}

func (s *sequencer) activity() status.State {
	for t := range s.tables.unfinished {
		if t.Captured {
			return status.Snapshotting
		}
	}
	return status.Streaming
}

func (s *sequencer) tableReports() []status.Table {
	tables := s.tables.captured()
	reports := make([]status.Table, len(tables))
	for i, t := range tables {
		report := t.Status()
		report.Out = t.records
		if read := report.Rows - t.pass.rowsBefore; t.Phase == state.Loading && read > 0 {
			report.SecondsLeft = int64(math.Ceil(time.Since(t.pass.began).Seconds() * float64(report.Estimate-report.Rows) / float64(read)))
		}
		reports[i] = report
	}
	return reports
}
