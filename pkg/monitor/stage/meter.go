package stage

import (
	"time"

	"github.com/millrace-cdc/millrace/pkg/status"
)

const (
	// rateSpan is the least time that a rate is measured over, once the process has been seen for that long.
	rateSpan = 3 * time.Second
	// recent is the time that errors and dead letters are counted over.
	recent = time.Minute
)

// Meter turns the counters of successive pipelines into rates. Its zero value is ready.
type Meter struct {
	// readings are by process, because each counts from 0 and by its own clock.
	readings map[string][]reading
}

type reading struct {
	at                           time.Time
	in, out, errors, deadLetters int64
}

// Measure returns the stages of p, which is later than any pipeline before it.
func (m *Meter) Measure(p *status.Pipeline) []*Stage {
	stages, readings := summarize(p), map[string][]reading{}
	for _, s := range stages {
		s.Rated = true
		for _, r := range p.Peers(s.Service, s.Group) {
			readings[r.Run] = extend(m.readings[r.Run], r, p.Time)
			s.add(r, readings[r.Run], p.Time)
		}
	}
	m.readings = readings
	return stages
}

// extend adds a process's report to its readings, and drops those that no count needs any more.
func extend(readings []reading, r *status.Report, now time.Time) []reading {
	if readings == nil && now.Sub(r.Started) < recent { // all that a young process has counted is recent
		readings = []reading{{at: r.Started}}
	}
	if len(readings) == 0 || r.Time.After(readings[len(readings)-1].at) {
		readings = append(readings, reading{r.Time, r.In, r.Out, r.Errors, r.DeadLetters})
	}
	return readings[lastBefore(readings, r.Time.Add(-recent)):]
}

// lastBefore returns the index of the last reading up to a time, or else 0.
func lastBefore(readings []reading, limit time.Time) (i int) {
	for i+1 < len(readings) && !readings[i+1].at.After(limit) {
		i++
	}
	return i
}

// add gives the stage one process's share of the counts and rates.
func (s *Stage) add(r *status.Report, readings []reading, now time.Time) {
	last, first := readings[len(readings)-1], readings[0]
	if r.State.Ended() { // its clock has stopped, and its errors must still age
		first = readings[lastBefore(readings, now.Add(-recent))]
	}
	s.RecentErrors += last.errors - first.errors
	s.RecentDeadLetters += last.deadLetters - first.deadLetters
	if r.State.Ended() {
		return
	}
	from := readings[lastBefore(readings, last.at.Add(-rateSpan))]
	seconds := last.at.Sub(from.at).Seconds()
	if seconds <= 0 {
		s.Rated = false
		return
	}
	s.InRate += float64(max(last.in-from.in, 0)) / seconds
	s.OutRate += float64(max(last.out-from.out, 0)) / seconds
	s.ErrorRate += float64(last.errors-from.errors) / seconds
}
