package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// Check adds the findings on the database, and on the targets of the job's tables, whose layouts are given. It changes nothing.
func (c *Conn) Check(ctx context.Context, list *check.List, layouts []control.Layout) {
	stored, err := c.ReadTables(ctx)
	if !errors.Is(err, ErrMissing) && err != nil {
		list.Try("apply's own tables", "", err)
	}
	known := map[string]*Table{}
	for _, t := range stored {
		known[t.Topic] = t
	}
	schemas, claimed := []string{c.Home()}, map[Name]*Record{}
	var tables check.List
	for _, layout := range layouts {
		source := layout.Shape.Name
		if !c.Takes(source) {
			continue
		}
		r, t := c.newRecord(layout), known[layout.Topic]
		if t != nil && !t.Yielded {
			fix := "run `capture resync " + source.String() + "`"
			if r.Target == t.Target && (r.Form.Merge || t.Form.Merge) {
				fix = "a merged table keeps its form, so give the route another table, and " + fix
			}
			tables.Advise(!c.rerouted(&t.Record), "route of "+source.String(), "the target "+t.Target.String()+", made under other settings",
				"a resync, for the present ones to count", fix)
			r = t.Record
		} else {
			c.checkNew(ctx, &tables, &r, claimed[r.Target] == nil)
		}
		if other := claimed[r.Target]; other != nil && (!other.Form.Merge || !r.Form.Merge) {
			tables.Need(false, "table "+r.Target.String(), fmt.Sprintf("two sources map to this one table, %s and %s", other.Shape.Name, source), "a name for each", collisionFix)
		}
		claimed[r.Target], schemas = &r, append(schemas, r.Target.Schema)
	}
	slices.Sort(schemas)
	c.db.Check(ctx, list, slices.Compact(schemas))
	tables = slices.DeleteFunc(tables, func(f check.Finding) bool { return f.Level == check.OK })
	if *list = append(*list, tables...); tables.Err() == nil && len(claimed) > 0 {
		list.Try("target tables", fmt.Sprintf("all %d fit, or will be created", len(claimed)), nil)
	}
	c.checkPatterns(list, layouts)
}

// checkNew judges a table that has no target yet. Of the shards of a merged table, only the first is compared with the database.
func (c *Conn) checkNew(ctx context.Context, list *check.List, r *Record, first bool) {
	r.Built = r.current()
	subject := "table " + r.Target.String()
	if !list.Try(subject, "", r.Built.validate()) || !first {
		return
	}
	if found, err := c.db.Inspect(ctx, r.Table()); list.Try(subject, "", err) {
		// A table that other shards write is apply's own. The error is that of a first start, which has no records to read.
		if shards, _ := c.readTables(ctx, nil, " AND target = $2 LIMIT 1", r.Target.SQL()); len(shards) == 0 {
			*list = append(*list, found.judge(r.Target, c.route(r.Shape.Name))...)
		}
	}
}

// checkPatterns reports the patterns and overrides that meet nothing.
func (c *Conn) checkPatterns(list *check.List, layouts []control.Layout) {
	var names []string
	for _, layout := range layouts {
		names = append(names, layout.Shape.Name.String())
	}
	if names == nil {
		return
	}
	for _, pattern := range c.Tables {
		list.Matches("tables", pattern, names)
	}
	for i, route := range c.Routes {
		list.Matches(fmt.Sprintf("routes[%d].match", i), route.Match, names)
		for column := range route.Types {
			if !slices.ContainsFunc(layouts, func(l control.Layout) bool {
				return route.Match.Match(l.Shape.Name.String()) && l.Shape.Find(column) >= 0
			}) {
				list.Advise(false, fmt.Sprintf("routes[%d].types", i), "no column "+column+" in the tables that it matches", "a column of the source", "check its spelling")
			}
		}
	}
}
