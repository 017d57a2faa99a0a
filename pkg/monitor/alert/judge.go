package alert

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// abandoned is how long after its end a stage is still judged.
const abandoned = 24 * time.Hour

// Judge follows the alerts of a whole job. It is not safe for concurrent use.
type Judge struct {
	rules  []Rule
	alerts map[string]*alert
	sender *sender
	// held are the notices that an elder is expected to send. They go out from here if it ends first.
	held []Notice
	// tookOver is set once the alerts of a predecessor that failed have been inherited.
	tookOver bool
}

// alert is a rule whose condition holds for a stage. It fires once that has lasted for the rule's duration.
type alert struct {
	Notice
	firing bool
	// failed is when the failure came that the alert is about, if any.
	failed time.Time
	// inherited is set if this process's predecessor fired the alert, which makes clearing it this process's task.
	inherited bool
}

// NewJudge starts to send. Close ends that.
func NewJudge(s Settings) *Judge {
	return &Judge{rules: s.rules(), alerts: map[string]*alert{}, sender: startSender(s.receivers())}
}

// Close sends what is waiting, for a few seconds at most.
func (j *Judge) Close() { j.sender.close() }

// Firing returns the alerts that are firing, sorted.
func (j *Judge) Firing() (firing []Notice) {
	for _, a := range j.alerts {
		if a.firing {
			firing = append(firing, a.Notice)
		}
	}
	slices.SortFunc(firing, func(a, b Notice) int { return strings.Compare(a.ID, b.ID) })
	return firing
}

// Round judges every rule for every stage.
func (j *Judge) Round(p *status.Pipeline, stages []*stage.Stage) {
	for _, s := range stages {
		for _, rule := range j.rules {
			if rule.covers(s.Service) {
				j.judge(p, s, rule)
			}
		}
	}
	j.tookOver = j.tookOver || p.Self.AfterFailure
	j.release(p)
}

func (j *Judge) judge(p *status.Pipeline, s *stage.Stage, rule Rule) {
	id := p.Self.Job + "/" + s.Name() + "/" + rule.String()
	a, holds := j.alerts[id], rule.When.holds(s)
	inherits := !j.tookOver && p.Self.AfterFailure && s.Has(p.Self) && rule.When.holdsIn(status.Failed)
	if a == nil {
		givenUp := s.Lead.State.Ended() && p.Time.Sub(s.Lead.Stopped) > abandoned
		if givenUp || !holds && !inherits {
			return
		}
		a = &alert{Notice: Notice{
			ID: id, Status: Firing, Job: p.Self.Job, Service: s.Service, Group: s.Group, Rule: rule.String(),
			Since: p.Time.UTC(), Sender: p.Self.Service + " on " + p.Self.Host,
		}}
		j.alerts[id] = a
	}
	if inherits {
		a.firing, a.inherited = true, true
	}
	if s.State == status.Failed && rule.When.holdsIn(status.Failed) {
		a.failed = s.Lead.Stopped
	}
	a.Detail, a.Time = rule.When.describe(s), p.Time.UTC()
	switch {
	case speaksForItself(s.Lead, rule) && alike(s.Lead, p.Self) && (!a.firing || a.inherited):
		a.firing, a.inherited = true, false
		a.log()
		if s.Lead == p.Self {
			j.sender.post(a.Notice)
		}
	case !s.Rated && measures[rule.When.measure].rate:
		// A rate that is not known yet neither fires nor clears.
	case holds && !a.firing && p.Time.Sub(a.Since) >= rule.For.Duration:
		a.firing = true
		a.log()
		j.held = append(j.held, a.Notice)
	case holds:
		// It has fired, or has not lasted long enough.
	case !a.firing:
		delete(j.alerts, id)
	case s.State == status.Starting || s.State == status.Failed && rule.When.measure == stateMeasure:
		// Neither a start, which may fail again, nor a failure is a recovery.
	default:
		delete(j.alerts, id)
		j.clear(p, s, a)
	}
}

// speaksForItself reports whether a process fired the rule as it ended. It cannot know that another will outlive it,
// so it sends that alert itself. If it failed, it does so whatever the rule's duration, because it cannot wait.
func speaksForItself(r *status.Report, rule Rule) bool {
	return r.State.Ended() && !r.Vanished() && rule.When.holdsIn(r.State) && (r.State == status.Failed || rule.For.Duration == 0)
}

// clear tells that an alert is over. For a failure, it leaves that to the process that replaced
// the failed one, because after a quick restart no other knows of the failure.
func (j *Judge) clear(p *status.Pipeline, s *stage.Stage, a *alert) {
	heir := func(r *status.Report) bool {
		return s.Has(r) && alike(r, p.Self) && r.AfterFailure && r.Started.After(a.failed)
	}
	a.Status = Cleared
	a.log()
	if a.inherited {
		j.sender.post(a.Notice)
	} else if a.failed.IsZero() || !slices.ContainsFunc(p.Reports, heir) {
		j.held = append(j.held, a.Notice)
	}
}
