package status

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// maxEvents is how many events of each kind a report keeps, and maxText how long one is.
const (
	maxEvents = 20
	maxText   = 1000
)

// Recorder keeps the report of this process. It is safe for concurrent use.
type Recorder struct {
	progress func() Progress
	// changed wakes Publish when the state changes.
	changed chan struct{}

	// mu guards the rest, except for the report's Job and Run, which never change.
	mu     sync.Mutex
	report Report
	// others holds the status topic, while Follow runs.
	others map[string][]byte
	// parsed spares reading thousands of tables again that have not changed. It is replaced, never written to.
	parsed map[string]parsedTables
}

// NewRecorder takes the report's service, job, group and server from r. progress is called for each report.
func NewRecorder(r Report, progress func() Progress) *Recorder {
	r.Host, _ = os.Hostname() // it only labels the report
	r.Version, r.Run, r.Release, r.State, r.Started = Version, rand.Text()[:10], service.Version, Starting, time.Now()
	return &Recorder{report: r, progress: progress, others: map[string][]byte{}, changed: make(chan struct{}, 1)}
}

// Run returns what tells this process from every other.
func (r *Recorder) Run() string { return r.report.Run }

// Report returns the report as of now.
func (r *Recorder) Report() *Report {
	progress := r.progress()
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.report
	progress.AsOf = cmp.Or(progress.AsOf, r.report.AsOf) // a predecessor's, so that a restart which fails does not reset the lag
	report.Progress, report.Time, report.Events = progress, time.Now(), slices.Clone(report.Events)
	return &report
}

// State returns the state.
func (r *Recorder) State() State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.report.State
}

// Enter sets the state.
func (r *Recorder) Enter(state State) { r.enter(state, "") }

func (r *Recorder) enter(state State, cause string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Cause = cause
	if r.report.State == state {
		return
	}
	r.report.State = state
	if state.Ended() {
		r.report.Stopped = time.Now()
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Fail enters Retrying or Failed, because of err.
func (r *Recorder) Fail(state State, err error) {
	cause := service.Public(err)
	r.Event(ErrorEvent, "", cause)
	r.enter(state, cause)
}

// Event notes an event. Its text must hold no row data.
func (r *Recorder) Event(kind EventKind, table, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if kind == ErrorEvent {
		r.report.Errors++
	}
	// The limit is per kind, so that a run of errors does not push the schema changes out.
	events, count := r.report.Events, 0
	for i := len(events) - 1; i >= 0; i-- {
		if events[i].Kind != kind {
			continue
		}
		if count++; count >= maxEvents {
			events = slices.Delete(events, i, i+1)
		}
	}
	r.report.Events = append(events, Event{time.Now(), kind, table, fmt.Sprintf("%.*s", maxText, text)})
}
