package target

import (
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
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

// route returns the first route that matches a table, with the target section's options for those that it leaves out.
func (t *Target) route(name schema.Name) Route {
	i := slices.IndexFunc(t.Routes, func(r Route) bool { return r.Match.Match(name.String()) })
	if i < 0 {
		return Route{Options: t.Options}
	}
	return t.Routes[i].over(t.Options)
}

// newRecord returns the record that the configuration gives a table which is new.
func (t *Target) newRecord(layout control.Layout) Record {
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

// rerouted reports whether the configuration no longer gives a table the target and form that it has. Its next resync follows the configuration.
func (t *Target) rerouted(r *Record) bool {
	now := t.newRecord(r.Layout)
	return now.Target != r.Target || !reflect.DeepEqual(now.Form, r.Form)
}

// Version is the format of apply's own tables. Text in their keys compares by its bytes.
//
//	millrace_jobs   (consumer_group, subset; version, control_topic_id, control_offset, skipped_to, cut_topic_id, cut_offset)
//	millrace_tables (consumer_group, topic; epoch, target, record), with an index on target
//	millrace_marks  (consumer_group, topic, "partition"; next_offset, epoch)
const Version = 1

// Own returns one of apply's own tables, quoted.
func (t *Target) Own(table string) string { return Name{t.Home(), "millrace_" + table}.SQL() }

// Subset tells apart the members of a group that take different tables. Each passes over the others' barriers, so each has its own Place.
func (t *Target) Subset() string {
	if len(t.Tables) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", t.Tables)))
}
