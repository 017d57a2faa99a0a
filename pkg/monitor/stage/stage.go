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

// failureCounts is how long a process's failure decides its stage's state while others do its work and none replaces it.
const failureCounts = time.Hour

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

// summarize returns the stages without their rates, capture first.
func summarize(p *status.Pipeline) (stages []*Stage) {
	if capture := p.Capture(); capture != nil {
		stages = append(stages, &Stage{Service: status.Capture, Lag: capture.Lag(p.Time).Seconds()})
	}
	for _, group := range p.Groups() {
		s := &Stage{Service: status.Apply, Group: group, Lag: p.Lag(group).Seconds(), Differences: p.Verification(group).Unrepaired()}
		for _, member := range p.Members(group) {
			s.LagRecords += member.LagRecords
		}
		stages = append(stages, s)
	}
	for _, s := range stages {
		s.Lead = lead(p, p.Peers(s.Service, s.Group))
		s.State, s.Cause, s.Server = s.Lead.State, s.Lead.Cause, s.Lead.Server
	}
	return stages
}

// lead picks the process whose state matters most. Apart from the first peer, one that has
// ended counts only if it failed, and only until another starts.
func lead(p *status.Pipeline, peers []*status.Report) *status.Report {
	worst := peers[0]
	for _, r := range peers[1:] {
		counts := !r.State.Ended() || r.State == status.Failed && !p.Replaced(r) && p.Time.Sub(r.Stopped) < failureCounts
		if counts && slices.Index(States, r.State) < slices.Index(States, worst.State) {
			worst = r
		}
	}
	return worst
}
