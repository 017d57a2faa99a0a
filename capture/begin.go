package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// begin opens the stream where the job stopped, or where a new one starts.
// After a request to resync everything it opens it at the end, which is past any gap.
func begin(ctx context.Context, c *Config, parts *sequence.Parts, conn *mysqlconn.Conn, stored *state.State) (start sequence.Start, err error) {
	start = sequence.Start{State: stored, Restart: slices.ContainsFunc(parts.Requests.Waiting, func(r publish.Request) bool { return r.All })}
	if start.Control, err = parts.Publisher.Control(ctx); err != nil {
		return start, err
	}
	ranBefore := stored.Job != nil
	if !ranBefore {
		if ranBefore, err = parts.Publisher.HasBarriers(ctx); err != nil {
			return start, err
		}
	}
	replica := binlog.Client{Server: parts.Server, ServerID: c.serverID()}
	var from source.Position
	switch job := stored.Job; {
	case start.Restart:
		from, err = replica.Locate(ctx, conn, binlog.Startup{Mode: binlog.Latest})
	case job == nil && ranBefore:
		err = fmt.Errorf("%w: the job has run before, but %s no longer has its position", control.ErrGap, state.Topic(c.Name))
	case job == nil:
		from, err = replica.Locate(ctx, conn, c.Source.Startup)
	case job.ControlTopicID != start.Control.ID:
		err = fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, start.Control.Name)
	default:
		from = job.Position
	}
	if err != nil {
		return start, err
	}
	// The tables are listed after the position is fixed, so one that is created now is in the list or in the stream.
	if start.Tables, err = matchingTables(c, parts.Server, conn); err != nil {
		return start, err
	}
	parts.Stream, parts.Tracker, err = replica.Open(ctx, from)
	return start, err
}

func matchingTables(c *Config, server *source.Server, conn *mysqlconn.Conn) ([]schema.Name, error) {
	all, err := source.Tables(conn)
	if err != nil {
		return nil, fmt.Errorf("list MySQL's tables: %w", err)
	}
	for _, p := range c.Source.Tables {
		if !slices.ContainsFunc(all, func(name schema.Name) bool { return p.Match(name.String()) }) {
			slog.Warn("a pattern of source.tables matches no table yet; it must match a whole db.table that the user may SELECT from", "pattern", p.String())
		}
	}
	tables := slices.DeleteFunc(all, func(name schema.Name) bool { return !c.matches(name) })
	var problems []error
	for i, name := range tables {
		if i == 0 || name.DB != tables[i-1].DB {
			problems = append(problems, server.CheckLogged(conn, name.DB))
		}
	}
	return tables, errors.Join(problems...)
}
