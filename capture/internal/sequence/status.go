package sequence

import (
	"maps"
	"math"
	"slices"
	"strings"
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

// reporting is what a run keeps for its reports.
type reporting struct {
	progress status.Progress
	// outBefore counts the records of earlier runs.
	outBefore int64
	// idleAt is when the server last said that it has nothing more.
	// readAt is when the last transaction was read.
	idleAt, readAt time.Time
	// sorted holds the tables by name. It is nil after one is added. changed is set when their reports are out of date.
	sorted  []*table
	changed bool
}

// streamSilence is how long the stream may bring nothing, not even a heartbeat, before that counts as lag.
const streamSilence = 3 * time.Second

func (s *Sequencer) resumeReport() {
	s.progress, s.changed = s.Gauge.Progress(), true
	s.outBefore = s.progress.Out
	records := map[string]int64{}
	for _, t := range s.progress.Tables {
		records[t.Name] = t.Out
	}
	for _, t := range s.tables {
		t.records = records[t.Name.String()]
	}
}

func (s *Sequencer) report() {
	p, now, read := &s.progress, time.Now(), time.UnixMicro(s.txn.now)
	p.Position, p.Out = s.Tracker.Position().String(), s.outBefore+s.Publisher.Records.Load()
	p.ZeroDates, s.after.ZeroDates = p.ZeroDates+s.after.ZeroDates, 0
	if committed := time.UnixMicro(s.Tracker.Txn.CommitMicros); !s.idleAt.IsZero() || s.Tracker.Txn.CommitMicros > 0 {
		var lag time.Duration
		if s.idleAt.Before(s.readAt) {
			lag = max(read.Sub(committed), 0)
		}
		if now.Sub(read) > streamSilence {
			lag += now.Sub(read)
		}
		p.AsOf = now.Add(-lag - s.Publisher.Busy())
	}
	if s.changed {
		p.Tables, s.changed = s.tableReports(), false
	}
	state := status.Streaming
	for t := range s.unfinished {
		if t.Captured {
			state = status.Snapshotting
			break
		}
	}
	s.Gauge.mu.Lock()
	s.Gauge.progress, s.Gauge.at = *p, now
	s.Gauge.mu.Unlock()
	s.Recorder.Enter(state)
}

func (s *Sequencer) tableReports() []status.Table {
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.tables), func(a, b *table) int { return strings.Compare(a.Name.String(), b.Name.String()) })
	}
	reports := make([]status.Table, 0, len(s.sorted))
	for _, t := range s.sorted {
		if !t.Captured || t.Phase == state.Gone {
			continue
		}
		report := t.Status()
		if report.Out = t.records; t.Phase == state.Loading && report.Rows > t.beganAt {
			report.SecondsLeft = int64(math.Ceil(time.Since(t.began).Seconds() * float64(report.Estimate-report.Rows) / float64(report.Rows-t.beganAt)))
		}
		reports = append(reports, report)
	}
	return reports
}
