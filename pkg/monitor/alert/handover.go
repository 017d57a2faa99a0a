package alert

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/status"
)

// handover is how long an elder must outlive a notice for the notice to count as sent. It exceeds the time between two rounds.
const handover = 15 * time.Second

// release sends the held notices if no elder runs, and forgets those that an elder has had the time to send.
func (j *Judge) release(p *status.Pipeline) {
	eldest := true
	for _, r := range p.Reports {
		if r == p.Self || !alike(r, p.Self) || !elder(r, p.Self) {
			continue
		}
		eldest = eldest && r.State.Ended()
		margin := handover
		if r.State.Ended() && !r.Vanished() {
			margin = 0 // it judged once more as it ended
		}
		j.held = slices.DeleteFunc(j.held, func(n Notice) bool { return r.Time.Sub(n.Time) > margin })
	}
	if eldest {
		for _, n := range j.held {
			j.sender.post(n)
		}
		j.held = nil
	}
}

// alike reports whether two processes send the same alerts.
func alike(a, b *status.Report) bool { return a.Alerts == b.Alerts }

// elder reports whether a started before b. Round(0) drops the monotonic reading of this
// process's own start, so that it compares wall clocks as every other process does.
func elder(a, b *status.Report) bool {
	order := a.Started.Round(0).Compare(b.Started.Round(0))
	return order < 0 || order == 0 && a.Run < b.Run
}
