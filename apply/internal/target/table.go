package target

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Target is one consumer group's copy in one database.
type Target struct {
	Settings
	Routes []Route
	// Tables are those that this member takes. With none, it takes all.
	Tables     config.Patterns
	Job, Group string
	// Dial opens a connection to the database.
	Dial func(context.Context, *Target) (Database, error)
	// Resync asks capture to snapshot tables again.
	Resync func(context.Context, []schema.Name) error
	// NULs counts the text values in which a NUL was replaced.
	NULs atomic.Int64
}

// Takes reports whether this member writes a table.
func (t *Target) Takes(name schema.Name) bool {
	return len(t.Tables) == 0 || t.Tables.Match(name.String())
}

func (t *Target) route(name schema.Name) Route {
	i := slices.IndexFunc(t.Routes, func(r Route) bool { return r.Match.Match(name.String()) })
	if i < 0 {
		return Route{Options: t.Options}
	}
	return t.Routes[i].over(t.Options)
}

// Place returns the record that the configuration gives a table which is new.
func (t *Target) Place(layout control.Layout) Record {
	route := t.route(layout.Shape.Name)
	r := Record{Layout: layout, Target: t.name(route.Table, route.NameCase, layout.Shape.Name), Form: Form{
		Case: route.NameCase, MySQL: t.IsMySQL(), Merge: route.Merge, SoftDelete: route.SoftDelete != nil && *route.SoftDelete,
		Op: slices.Contains(route.ExtraColumns, OpColumn), CommitTime: slices.Contains(route.ExtraColumns, CommitTimeColumn),
	}}
	for column, typ := range route.Types {
		if r.Form.Overrides == nil {
			r.Form.Overrides = map[string]string{}
		}
		r.Form.Overrides[strings.ToLower(column)] = string(typ)
	}
	r.retype(func(int) string { return "" })
	return r
}

// Rerouted reports whether the configuration no longer gives a table the target and form that it has. Its next resync follows the configuration.
func (t *Target) Rerouted(r *Record) bool {
	now := t.Place(r.Layout)
	return now.Target != r.Target || !reflect.DeepEqual(now.Form, r.Form)
}

// Record is what millrace_tables stores about a table.
type Record struct {
	Version int `json:"version"`
	// Layout describes the current epoch's records, and Form and Types how they are written.
	control.Layout
	Form   Form              `json:"form"`
	Types  map[string]string `json:"types,omitempty"`
	Target Name              `json:"target"`
	// Built is what the target has. It differs from the current epoch's only during a resync.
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
}

// retype sets Types for the layout: an override, or else what former gives for the column with that index.
func (r *Record) retype(former func(column int) string) {
	types := map[string]string{}
	for _, c := range r.current().Relation(Name{}).Columns {
		typ := r.Types[c.Name]
		if c.Role == Data {
			typ = cmp.Or(former(c.Index), r.Form.Overrides[strings.ToLower(c.Source.Name)])
		}
		if typ != "" {
			types[c.Name] = typ
		}
	}
	r.Types = types
}

func (r *Record) current() *Build { return &Build{r.Shape, r.Form, r.Types} }

// Table returns the target table.
func (r *Record) Table() *Relation { return r.Built.Relation(r.Target) }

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
		return []*Relation{r.Table(), r.Ledger()}
	}
	return []*Relation{r.Table()}
}

// Table is a source table as of one epoch in the target.
type Table struct {
	Epoch int64
	*plan
}

// Flowing reports whether the table has marks, from which its topic can be read. t may be nil.
func (t *Table) Flowing() bool { return t != nil && t.AdriftUntil == 0 }

// Active reports whether the table's topic is read. t may be nil.
func (t *Table) Active() bool { return t.Flowing() && !t.Ended }

// plan is a record, compiled. Epochs with equal records share one.
type plan struct {
	Record
	text  string
	Codec *envelope.Codec
	// Sinks are where the epoch's rows go: a table, and maybe its ledger.
	Sinks []Sink
	// extended is set if the target has columns besides the source's.
	extended bool
}

func (c *Conn) compile(epoch int64, text string, known *Table) (*Table, error) {
	if known != nil && known.text == text {
		return &Table{epoch, known.plan}, nil
	}
	p := &plan{text: text}
	if err := control.Unmarshal([]byte(text), Version, &p.Record); err != nil {
		return nil, fmt.Errorf("a row of %s cannot be read: %w", c.Own("tables"), err)
	}
	for _, r := range p.relations() {
		p.Sinks = append(p.Sinks, c.db.Compile(r))
	}
	p.Codec, p.extended = p.Encoding.Codec(c.Job, p.Shape), len(p.Sinks[0].Relation().Columns) > len(p.Shape.Columns)
	return &Table{epoch, p}, nil
}

// Repair returns the request that sends the rows with some keys again. Where a row has gone, capture can
// send only its key, which a soft delete would write over the last values. A resync leaves those.
func (r *Record) Repair(keys []schema.Row) control.Request {
	if r.Form.SoftDelete {
		return control.Request{Resync: []schema.Name{r.Shape.Name}}
	}
	return control.RepairOf(r.Shape, keys)
}
