package target

import (
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// Record is what millrace_tables stores about a table.
type Record struct {
	Version int `json:"version"`
	// Layout describes the current epoch's records, and Form and Types how they are written.
	control.Layout
	Form   Form              `json:"form"`
	Types  map[string]string `json:"types,omitempty"`
	Target Name              `json:"target"`
	// Built gives the columns that the target has. Only during a resync do the epoch's rows need others.
	Built *Build `json:"built"`
	// Staged is set during a resync.
	Staged bool `json:"staged,omitempty"`
	// Shared is set if the target held rows before. A ledger then lists the rows that apply wrote, and it removes no others.
	Shared bool `json:"shared,omitempty"`
	// Ended is set while the source table is not captured.
	Ended bool `json:"ended,omitempty"`
	// Yielded is set once another table has taken over the target.
	Yielded bool `json:"yielded,omitempty"`
	// AdriftUntil is set after a gap: the table goes on with its first barrier from this offset of the control topic.
	AdriftUntil int64 `json:"adrift_until,omitempty"`
	// Left are the targets that a route has taken the table away from.
	Left []Name `json:"left,omitempty"`
}

// retype sets Types for the layout: an override, or else what former gives for the column with that index.
func (r *Record) retype(former func(column int) string) {
	types := map[string]string{}
	for _, c := range r.current().Relation(Name{}).Columns {
		typ := r.Types[c.Name]
		if c.Role == Data {
			typ = cmp.Or(former(c.Index), r.Form.override(c.Source))
		}
		if typ != "" {
			types[c.Name] = typ
		}
	}
	r.Types = types
}

// current is the build that the epoch's rows need.
func (r *Record) current() *Build { return &Build{Shape: r.Shape, Form: r.Form, Types: r.Types} }

// Table returns the target table.
func (r *Record) Table() *Relation { return r.Built.Relation(r.Target) }

// stage returns the copy that a resync fills.
func (r *Record) stage() *Relation { return r.current().Relation(r.Target.Helper("stage", r.Topic)) }

// Ledger returns the table that lists the rows which apply wrote, or nil if it wrote them all.
func (r *Record) Ledger() *Relation {
	if !r.Shared {
		return nil
	}
	ledger := r.Built.Relation(r.Target.Helper("ledger"))
	if !ledger.Keyless() {
		ledger.Columns = slices.DeleteFunc(ledger.Columns, func(c Column) bool { return !c.Key })
	}
	return ledger
}

// relations are where the epoch's rows go.
func (r *Record) relations() []*Relation {
	switch {
	case r.Staged:
		return []*Relation{r.stage()}
	case r.Shared:
		table := r.Table()
		table.Ledger = r.Ledger()
		return []*Relation{table, table.Ledger}
	}
	return []*Relation{r.Table()}
}
