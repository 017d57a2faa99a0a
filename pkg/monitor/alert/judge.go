package alert

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

const (
	// abandoned is how long after its end a stage is still judged.
	abandoned = 24 * time.Hour
	// handover is how long an elder must outlive a notice for the notice to count as sent. It exceeds the time between two rounds.
	handover = 15 * time.Second
	// lastWords bounds the sending at the end, so that a dead receiver cannot block a stop.
	lastWords = 3 * time.Second
)

// Judge follows the alerts of a whole job. Every process with the same settings judges alike, and the eldest sends.
// It is not safe for concurrent use.
type Judge struct {
	rules  []Rule
	alerts map[string]*alert
	// held are the notices that an elder is expected to send. They go out from here if it ends first.
	held []Notice
	// inherited is set once the alerts of a predecessor that failed have been taken over.
	inherited bool

	outboxes []outbox
	sending  sync.WaitGroup
	cancel   context.CancelFunc
}

// alert is a rule whose condition holds for a stage.
type alert struct {
	Notice
	firing bool
	// failed is when the failure came that the alert is about, if any. inherited is set if it was this process's predecessor's.
	failed    time.Time
	inherited bool
}

// NewJudge starts the senders. Close ends them.
func NewJudge(s Settings) *Judge {
	ctx, cancel := context.WithCancel(context.Background())
	j := &Judge{rules: s.rules(), alerts: map[string]*alert{}, cancel: cancel}
	for _, r := range s.receivers() {
		o := outbox{r, make(chan Notice, maxWaiting), make(chan struct{})}
		j.outboxes = append(j.outboxes, o)
		j.sending.Go(func() { o.run(ctx) })
	}
	return j
}

// Close sends what is waiting, for a few seconds at most.
func (j *Judge) Close() {
	for _, o := range j.outboxes {
		close(o.closing)
		close(o.waiting)
	}
	defer time.AfterFunc(lastWords, j.cancel).Stop()
	j.sending.Wait()
	j.cancel()
}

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
			if (rule.Of == "" || string(rule.Of) == s.Service) && (s.Service == status.Apply || !measures[rule.When.measure].applyOnly) {
				j.judge(p, s, rule)
			}
		}
	}
	j.inherited = j.inherited || p.Self.AfterFailure
	j.release(p)
}

func (j *Judge) judge(p *status.Pipeline, s *stage.Stage, rule Rule) {
	id := p.Self.Job + "/" + s.Name() + "/" + rule.String()
	a, holds := j.alerts[id], rule.When.holds(s)
	inherits := !j.inherited && p.Self.AfterFailure && s.Has(p.Self) && rule.When.holdsIn(status.Failed)
	if a == nil {
		if !holds && !inherits || s.Lead.State.Ended() && p.Time.Sub(s.Lead.Stopped) > abandoned {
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
		if logNotice(a.Notice); s.Lead == p.Self {
			j.post(a.Notice)
		}
	case !s.Rated && strings.HasSuffix(rule.When.measure, "_rate"):
	case holds && !a.firing && p.Time.Sub(a.Since) >= rule.For.Duration:
		a.firing = true
		logNotice(a.Notice)
		j.held = append(j.held, a.Notice)
	case holds:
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
	return r.State.Ended() && !vanished(r) && rule.When.holdsIn(r.State) && (r.State == status.Failed || rule.For.Duration == 0)
}

// clear leaves a failure to the process that replaced the failed one, because after a quick restart no other knows of it.
func (j *Judge) clear(p *status.Pipeline, s *stage.Stage, a *alert) {
	heir := func(r *status.Report) bool {
		return s.Has(r) && alike(r, p.Self) && r.AfterFailure && r.Started.After(a.failed)
	}
	a.Status = Cleared
	logNotice(a.Notice)
	if a.inherited {
		j.post(a.Notice)
	} else if a.failed.IsZero() || !slices.ContainsFunc(p.Reports, heir) {
		j.held = append(j.held, a.Notice)
	}
}

// release sends the held notices if no elder runs, and forgets those that an elder has had the time to send.
func (j *Judge) release(p *status.Pipeline) {
	eldest := true
	for _, r := range p.Reports {
		if r == p.Self || !alike(r, p.Self) || !elder(r, p.Self) {
			continue
		}
		eldest = eldest && r.State.Ended()
		margin := handover
		if r.State.Ended() && !vanished(r) {
			margin = 0 // it judged once more as it ended
		}
		j.held = slices.DeleteFunc(j.held, func(n Notice) bool { return r.Time.Sub(n.Time) > margin })
	}
	if eldest {
		for _, n := range j.held {
			j.post(n)
		}
		j.held = nil
	}
}

func (j *Judge) post(n Notice) {
	for _, o := range j.outboxes {
		o.post(n)
	}
}

func logNotice(n Notice) {
	level := slog.LevelWarn
	if n.Status == Cleared {
		level = slog.LevelInfo
	}
	slog.Log(context.Background(), level, "alert "+n.Status, "alert", n.ID, "detail", n.Detail)
}

// alike reports whether two processes send the same alerts.
func alike(a, b *status.Report) bool { return a.Alerts == b.Alerts }

// elder compares wall clocks, as every other process does.
func elder(a, b *status.Report) bool {
	order := a.Started.Round(0).Compare(b.Started.Round(0))
	return order < 0 || order == 0 && a.Run < b.Run
}

// vanished reports whether a process ended without a last word.
func vanished(r *status.Report) bool {
	var dead status.Report
	dead.Died()
	return r.State == dead.State && r.Cause == dead.Cause
}
