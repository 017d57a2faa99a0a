package status

import (
	"testing"
	"time"
)

// A process that is AfterFailure sends that the failure has cleared, so only a failure that was told and is still open may count.
func TestOnlyAnOpenFailureIsInherited(t *testing.T) {
	now := time.Now()
	ended := func(state State, ago time.Duration) *Report {
		at := now.Add(-ago)
		return &Report{Service: Capture, Host: "here", State: state, Started: at.Add(-time.Minute), Stopped: at, Time: at}
	}
	killed := func(ago time.Duration) *Report {
		r := ended(Streaming, ago)
		r.Died()
		return r
	}
	for name, c := range map[string]struct {
		before []*Report
		want   bool
	}{
		"stopped":                            {[]*Report{ended(Stopped, time.Second)}, false},
		"failed":                             {[]*Report{ended(Failed, time.Second)}, true},
		"failed, and then a peer ran":        {[]*Report{ended(Stopped, time.Second), ended(Failed, 62*time.Second)}, true},
		"killed a while ago":                 {[]*Report{killed(time.Minute)}, true},
		"killed too recently to be reported": {[]*Report{killed(silence + time.Second)}, false},
		"killed, replaced at once, stopped":  {[]*Report{ended(Stopped, time.Second), killed(62 * time.Second)}, false},
		"killed, replaced at once, failed":   {[]*Report{ended(Failed, time.Second), killed(62 * time.Second)}, true},
	} {
		r := &Recorder{report: Report{Service: Capture, Host: "here", Started: now}}
		obsolete := r.takeOver(&Pipeline{Time: now, Reports: c.before})
		if r.report.AfterFailure != c.want || len(obsolete) != len(c.before) {
			t.Errorf("%s: after a failure: %v, want %v; %d of %d reports go", name, r.report.AfterFailure, c.want, len(obsolete), len(c.before))
		}
	}
}
