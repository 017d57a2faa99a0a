package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/monitor/alert"
	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// maxEvents is how many events of each kind the page lists.
const maxEvents = 20

// query is what the reader has chosen, and the time of the last point that it has.
type query struct {
	group, find, sort string
	page              int
	since             int64
}

type view struct {
	Time time.Time `json:"time"`
	Job  string    `json:"job"`
	// Self is the Run of the process that serves the page, and Group the one that the page shows.
	Self      string               `json:"self"`
	Group     string               `json:"group"`
	Stages    []*stage.Stage       `json:"stages"`
	Processes []status.Report      `json:"processes,omitempty"`
	Points    []Point              `json:"points,omitempty"`
	Alerts    []alert.Notice       `json:"alerts,omitempty"`
	Verify    *status.Verification `json:"verify"`
	Schema    []event              `json:"schema,omitempty"`
	Errors    []event              `json:"errors,omitempty"`
	Tables    tableView            `json:"tables"`
}

type event struct {
	status.Event
	Service string `json:"service"`
}

func (s Sample) view(q query) view {
	p := s.Pipeline
	if groups := p.Groups(); len(groups) > 0 && !slices.Contains(groups, q.group) {
		// Where no group is asked for, one that runs says more than one that was given up.
		running := slices.IndexFunc(groups, func(group string) bool { return !p.Members(group)[0].State.Ended() })
		q.group = cmp.Or(p.Self.Group, groups[max(running, 0)])
	}
	first, _ := slices.BinarySearchFunc(s.Points, q.since+1, func(p Point, t int64) int { return cmp.Compare(p.Time, t) })
	v := view{
		Time: p.Time, Job: p.Self.Job, Self: p.Self.Run, Group: q.group, Stages: s.Stages, Points: s.Points[first:],
		Alerts: s.Alerts, Verify: p.Verification(q.group), Tables: viewTables(p, q),
	}
	for _, r := range p.Reports {
		if r.Service == status.Apply && r.Group != q.group {
			continue
		}
		for _, e := range r.Events {
			switch e.Kind {
			case status.SchemaEvent:
				v.Schema = append(v.Schema, event{e, r.Service})
			case status.ErrorEvent:
				v.Errors = append(v.Errors, event{e, r.Service})
			}
		}
		process := *r
		process.Tables, process.Events = nil, nil
		v.Processes = append(v.Processes, process)
	}
	v.Schema, v.Errors = newest(v.Schema), newest(v.Errors)
	return v
}

func newest(events []event) []event {
	slices.SortStableFunc(events, func(a, b event) int { return b.Time.Compare(a.Time) })
	return events[:min(len(events), maxEvents)]
}
