package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// Summary is what the status commands say of a service.
type Summary struct {
	Name    string    `json:"name"`
	Group   string    `json:"group,omitempty"`
	State   State     `json:"state"`
	Cause   string    `json:"cause,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Stopped time.Time `json:"stopped,omitzero"`
	// Position and GTIDs are capture's.
	Position string `json:"position,omitempty"`
	GTIDs    string `json:"gtids,omitempty"`
	// LagSeconds is the age of the oldest change that is not passed on. LagNote says why it or LagRows is not exact.
	LagSeconds float64 `json:"lag_seconds"`
	LagRows    *int64  `json:"lag_rows"`
	LagNote    string  `json:"lag_note,omitempty"`
	// Processes are those that run, as host and state.
	Processes []string `json:"processes,omitempty"`
	// Notes are further lines for a person.
	Notes  []string      `json:"notes,omitempty"`
	Verify *Verification `json:"verify,omitempty"`
	Tables []TableLag    `json:"tables"`
}

// TableLag is a table, and how far it is behind.
type TableLag struct {
	Table
	LagRows    int64   `json:"lag_rows"`
	LagSeconds float64 `json:"lag_seconds"`
}

// Summarize begins a summary from a service's reports. The first of them gives it its state.
func Summarize(job string, reports []*Report) *Summary {
	s := &Summary{Name: job, State: Stopped, Tables: []TableLag{}}
	for i, r := range reports {
		if i == 0 {
			s.State, s.Cause, s.Started, s.Stopped = r.State, r.Cause, r.Started, r.Stopped
		}
		if !r.State.Ended() {
			s.Processes = append(s.Processes, fmt.Sprintf("%s (%s)", r.Host, r.State))
		}
	}
	return s
}

// Seconds returns the age of a time, or 0 for none.
func Seconds(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since), 0).Round(time.Millisecond).Seconds()
}

func (s *Summary) state() string {
	return strings.TrimSuffix(strings.ReplaceAll(string(s.State), "_", " ")+": "+strings.ReplaceAll(s.Cause, "\n", "; "), ": ")
}

func lagText(seconds float64, rows *int64) string {
	if rows == nil {
		return fmt.Sprintf("%.1f s", seconds)
	}
	return fmt.Sprintf("%.1f s, %d rows", seconds, *rows)
}

// Print implements service.Printable.
func (s *Summary) Print(out io.Writer) {
	lag := lagText(s.LagSeconds, s.LagRows)
	if s.LagNote != "" {
		lag += " (" + s.LagNote + ")"
	}
	for _, line := range [][2]string{
		{"job", s.Name}, {"group", s.Group}, {"state", s.state()}, {"started", service.Moment(s.Started)}, {"stopped", service.Moment(s.Stopped)},
		{"processes", strings.Join(s.Processes, ", ")}, {"position", s.Position}, {"gtids", s.GTIDs}, {"lag", lag}, {"verify", s.Verify.text()},
	} {
		if line[1] != "" {
			service.Line(out, line[:]...)
		}
	}
	for _, note := range s.Notes {
		service.Line(out, "note", note)
	}
	if len(s.Tables) == 0 {
		return
	}
	service.Line(out)
	destination := "TARGET"
	if s.Group == "" {
		destination = "TOPIC"
	}
	service.Line(out, "TABLE", destination, "PHASE", "SNAPSHOT", "LAG")
	for _, t := range s.Tables {
		service.Line(out, t.Name, cmp.Or(t.Target, t.Topic, "-"), cmp.Or(string(t.Phase), "-"), t.progress(), lagText(t.LagSeconds, &t.LagRows))
	}
}

func (t *Table) progress() string {
	switch {
	case t.Estimate == 0:
		return "-"
	case t.SecondsLeft == 0:
		return fmt.Sprintf("%d of about %d rows", t.Rows, t.Estimate)
	}
	return fmt.Sprintf("%d of about %d rows, %s left", t.Rows, t.Estimate, time.Duration(t.SecondsLeft)*time.Second)
}

// Summaries are several jobs.
type Summaries []*Summary

// Print implements service.Printable.
func (all Summaries) Print(out io.Writer) {
	service.Line(out, "JOB", "STARTED", "STOPPED", "POSITION", "TABLES", "LAG", "STATE")
	for _, s := range all {
		tables := strconv.Itoa(len(s.Tables))
		if left := len(slices.DeleteFunc(slices.Clone(s.Tables), func(t TableLag) bool { return t.Phase == Live })); left > 0 {
			tables += fmt.Sprintf(", %d to snapshot", left)
		}
		lag := lagText(s.LagSeconds, s.LagRows)
		if s.LagRows == nil {
			lag = "up to " + lag
		}
		service.Line(out, s.Name, service.Moment(s.Started), service.Moment(s.Stopped), cmp.Or(s.Position, "-"), tables, lag, s.state())
	}
}
