// Package stage sums a job's processes up by what they do: capture, and each group of apply.
package stage

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/status"
)

// States are all of them, from the one that matters most to an operator.
var States = []status.State{
	status.Failed, status.Retrying, status.Snapshotting, status.Streaming,
	status.Starting, status.Standby, status.SavepointDone, status.Stopped,
}

// mourning is how long a process's failure counts while others do its work and none replaces it.
const mourning = time.Hour

// Stage is capture, or one group of apply, at one time.
type Stage struct {
	Service string       `json:"service"`
	Group   string       `json:"group"`
	Server  string       `json:"server"`
	State   status.State `json:"state"`
	Cause   string       `json:"cause"`
	// Lag is in seconds. A group's is counted from the source.
	Lag        float64 `json:"lag"`
	LagRecords int64   `json:"lag_records"`
	// The rates are per second. Rated is false while a process that runs has been seen only once.
	InRate    float64 `json:"in_rate"`
	OutRate   float64 `json:"out_rate"`
	ErrorRate float64 `json:"error_rate"`
	Rated     bool    `json:"rated"`
	// RecentErrors and RecentDeadLetters are those of the last minute.
	RecentErrors      int64 `json:"recent_errors"`
	RecentDeadLetters int64 `json:"recent_dead_letters"`
	// Differences are those that the last verify found and left.
	Differences int64 `json:"differences"`
	// Lead is the process that gives the stage its state.
	Lead *status.Report `json:"-"`
}

// Name returns capture, or apply and the group.
func (s *Stage) Name() string {
	if s.Group == "" {
		return s.Service
	}
	return s.Service + "/" + s.Group
}

// Has reports whether a process belongs to the stage.
func (s *Stage) Has(r *status.Report) bool { return r.Service == s.Service && r.Group == s.Group }

// Differences returns the number of rows that a verify found to differ and did not repair.
func Differences(v *status.Verification) int64 {
	if v == nil || v.Repaired {
		return 0
	}
	return v.Differences
}

// summarize returns the stages without their rates, capture first.
func summarize(p *status.Pipeline) (stages []*Stage) {
	if capture := p.Capture(); capture != nil {
		stages = append(stages, &Stage{Service: status.Capture, Lag: capture.Lag(p.Time).Seconds()})
	}
	for _, group := range p.Groups() {
		s := &Stage{Service: status.Apply, Group: group, Lag: p.Lag(group).Seconds(), Differences: Differences(p.Verification(group))}
		for _, member := range p.Members(group) {
			s.LagRecords += member.LagRecords
		}
		stages = append(stages, s)
	}
	for _, s := range stages {
		s.Lead = lead(slices.DeleteFunc(slices.Clone(p.Reports), func(r *status.Report) bool { return !s.Has(r) }), p.Time)
		s.State, s.Cause, s.Server = s.Lead.State, s.Lead.Cause, s.Lead.Server
	}
	return stages
}

// lead picks among a stage's processes, of which those that run come first. A failure counts until another process starts.
func lead(reports []*status.Report, now time.Time) *status.Report {
	worst := reports[0]
	for _, r := range reports[1:] {
		replaced := slices.ContainsFunc(reports, func(other *status.Report) bool { return other.Started.After(r.Stopped) })
		counts := !r.State.Ended() || r.State == status.Failed && !replaced && now.Sub(r.Stopped) < mourning
		if counts && slices.Index(States, r.State) < slices.Index(States, worst.State) {
			worst = r
		}
	}
	return worst
}
