package alert

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// world is a job on a clock of its own, whose processes judge every 2 s.
type world struct {
	t         *testing.T
	now       time.Time
	rules     []Rule
	processes []*process
	sent      []string
}

type process struct {
	status.Report
	lag    time.Duration
	rate   int64
	killed bool
	meter  stage.Meter
	judge  *Judge
}

// newWorld has run a capture and a member for a while.
func newWorld(t *testing.T, when string, span time.Duration) (w *world, capture, member *process) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	w = &world{t: t, now: time.Unix(1e9, 0), rules: []Rule{{When: mustParse(when), For: config.Duration{Duration: span}}}}
	capture, member = w.start(status.Capture, "c1"), w.start(status.Apply, "a1")
	w.expect(2 * time.Minute)
	return w, capture, member
}

func (w *world) start(service, host string) *process {
	p := &process{rate: 100, Report: status.Report{Service: service, Job: "shop", Host: host, Run: host, Alerts: "same", State: status.Streaming, Started: w.now, Time: w.now}}
	if service == status.Apply {
		p.Group = "g"
	}
	p.judge = &Judge{rules: w.rules, alerts: map[string]*alert{}, sender: &sender{outboxes: []outbox{{waiting: make(chan Notice, maxWaiting)}}}}
	w.processes = append(w.processes, p)
	return p
}

// replace starts a successor, which removes the failed process's report.
func (w *world) replace(old *process, host string) *process {
	w.now = w.now.Add(time.Millisecond)
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool { return p == old })
	p := w.start(old.Service, host)
	p.AfterFailure = true
	return p
}

func (w *world) end(p *process, state status.State) {
	p.State, p.Stopped = state, w.now
	w.round(p)
}

func (w *world) round(self *process) {
	pipeline := &status.Pipeline{Time: w.now}
	for _, p := range w.processes {
		r := p.Report
		if !r.State.Ended() && w.now.Sub(r.Time) > 10*time.Second {
			r.Died()
		}
		if pipeline.Reports = append(pipeline.Reports, &r); p == self {
			pipeline.Self = &r
		}
	}
	slices.SortStableFunc(pipeline.Reports, func(a, b *status.Report) int {
		return strings.Compare(fmt.Sprint(b.Service, !b.State.Ended()), fmt.Sprint(a.Service, !a.State.Ended()))
	})
	self.judge.Round(pipeline, self.meter.Measure(pipeline))
	for waiting := self.judge.sender.outboxes[0].waiting; len(waiting) > 0; {
		n := <-waiting
		w.sent = append(w.sent, fmt.Sprintf("%s: %s %s", self.Host, n.Service, n.Status))
	}
}

// expect lets time pass, and checks what has been sent since the last call.
func (w *world) expect(span time.Duration, want ...string) {
	w.t.Helper()
	for end := w.now.Add(span); w.now.Before(end); {
		w.now = w.now.Add(2 * time.Second)
		running := slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return p.killed || p.State.Ended() })
		for _, p := range running {
			p.Time, p.AsOf, p.In = w.now, w.now.Add(-p.lag), p.In+2*p.rate
		}
		for _, p := range running {
			w.round(p)
		}
	}
	if !slices.Equal(w.sent, want) {
		w.t.Fatalf("sent %q, want %q", w.sent, want)
	}
	w.sent = nil
}

const while = 2 * time.Minute

// The two first processes start together, so the member is the elder by its name.

func TestFiresOnceAfterItsDuration(t *testing.T) {
	w, _, member := newWorld(t, "lag > 30s", time.Minute)
	for range 3 {
		member.lag = time.Minute
		w.expect(58 * time.Second)
		member.lag = 30 * time.Second
		w.expect(2 * time.Second)
	}
	member.lag = time.Minute
	w.expect(62*time.Second, "a1: apply firing")
	w.expect(while)
	member.lag = 0
	w.expect(while, "a1: apply cleared")
}

func TestAnotherTakesOver(t *testing.T) {
	w, capture, member := newWorld(t, "errors > 0", 0)
	capture.Errors++
	w.expect(30*time.Second, "a1: capture firing")
	member.killed = true
	w.expect(while, "c1: capture cleared")

	// What fires before the sender's death is known is not lost.
	w, capture, member = newWorld(t, "errors > 0", 0)
	member.killed = true
	capture.Errors++
	w.expect(14*time.Second, "c1: capture firing")
}

func TestOtherSettingsSendToo(t *testing.T) {
	w, capture, member := newWorld(t, "dead_letters > 0", 0)
	capture.Alerts = "other"
	member.DeadLetters++
	w.expect(2*time.Second, "c1: apply firing", "a1: apply firing")
}

func TestDeathIsReportedByTheSurvivor(t *testing.T) {
	w, _, member := newWorld(t, "state == failed", 0)
	member.killed = true
	w.expect(while, "c1: apply firing")
	w.replace(member, "a2")
	w.expect(while, "a2: apply cleared")
}

func TestFailureIsSentAndClearedOnce(t *testing.T) {
	for _, pause := range []time.Duration{0, while} {
		for _, alone := range []bool{false, true} {
			w, capture, member := newWorld(t, "state == failed", 5*time.Minute)
			if alone {
				w.end(member, status.Stopped)
			}
			w.end(capture, status.Failed)
			w.round(capture)
			w.expect(pause, "c1: capture firing")

			// A start that fails again is no recovery.
			capture = w.replace(capture, "c2")
			capture.State = status.Starting
			w.expect(while)
			w.end(capture, status.Failed)
			w.expect(pause, "c2: capture firing")

			w.replace(capture, "c3")
			w.expect(10*time.Minute, "c3: capture cleared")
		}
	}
}

func TestStopIsSentOnce(t *testing.T) {
	w, _, member := newWorld(t, "state != streaming", 0)
	w.end(member, status.Stopped)
	w.expect(while, "a1: apply firing")
	w.start(status.Apply, "a2")
	w.expect(while, "c1: apply cleared")
}

func TestOneMemberOfTwoDies(t *testing.T) {
	w, _, _ := newWorld(t, "state == failed", 0)
	second := w.start(status.Apply, "a2")
	w.expect(while)
	second.killed = true
	w.expect(while, "a1: apply firing")
	w.expect(time.Hour, "a1: apply cleared")
}

func TestRatesAddUpOverMembers(t *testing.T) {
	w, _, member := newWorld(t, "input_rate < 100", 0)
	second := w.start(status.Apply, "a2")
	w.expect(while)
	member.rate, second.rate = 50, 50
	w.expect(while)
	second.rate = 49
	w.expect(while, "a1: apply firing")
}
