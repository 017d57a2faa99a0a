package main

import (
	"cmp"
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
	"github.com/millrace-cdc/millrace/pkg/debezium"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/registry"
)

// begin opens the stream where the job stopped, or where a new one starts.
// After a request to resync everything it opens it at the end, which is past any gap.
func (p *process) begin(ctx context.Context, c *Config, parts *sequence.Parts, conn *mysqlconn.Conn, stored *state.State) (start sequence.Start, err error) {
	start = sequence.Start{State: stored, Restart: slices.ContainsFunc(parts.Requests.Waiting, func(r publish.Request) bool { return r.All })}
	if start.Control, err = parts.Publisher.Control(ctx); err != nil {
		return start, err
	}
	if err := openOutputs(ctx, c, parts); err != nil {
		return start, err
	}
	if parts.Stop, err = stopAt(c.Source.Stop, parts.Server, conn); err != nil {
		return start, err
	}
	if p.fromSavepoint != "" && !start.Restart {
		point, err := c.savepoints().Get(ctx, p.fromSavepoint)
		if err == nil {
			start.Rewound, err = c.savepoints().Rewind(ctx, stored, point)
		}
		if err != nil {
			return start, err
		}
	}
	if job := stored.Job; job != nil && job.ReplayTo != "" && (job.Position.Server != parts.Server.UUID || start.Restart) { // offsets mean nothing on another server
		head, err := parts.Server.Head(conn)
		if job.ReplayTo = head.String(); err != nil {
			return start, err
		}
	}
	start.Stored = func() { p.fromSavepoint = "" }
	replica := binlog.Client{Server: parts.Server, ServerID: c.serverID()}
	from, err := position(ctx, c, parts, replica, conn, start)
	if err != nil {
		return start, err
	}
	// The tables are listed after the position is fixed, so one that is created now is in the list or in the stream.
	if start.Tables, err = parts.List(conn); err != nil {
		return start, err
	}
	if parts.Stream, parts.Tracker, err = replica.Open(ctx, from); start.Rewound && errors.Is(err, control.ErrGap) {
		err = fmt.Errorf("MySQL no longer has the binlog from %s, where the savepoint %s is: start without --from-savepoint; the job is as it was", from, p.fromSavepoint)
	}
	return start, err
}

func position(ctx context.Context, c *Config, parts *sequence.Parts, replica binlog.Client, conn *mysqlconn.Conn, start sequence.Start) (source.Position, error) {
	switch job := start.Job; {
	case start.Restart:
		return replica.Locate(ctx, conn, binlog.Startup{Mode: binlog.Latest})
	case job != nil && job.ControlTopicID != start.Control.ID:
		return source.Position{}, fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, start.Control.Name)
	case job != nil:
		return job.Position, nil
	}
	if ranBefore, err := parts.Publisher.HasBarriers(ctx); err != nil || ranBefore {
		return source.Position{}, cmp.Or(err, fmt.Errorf("%w: the job has run before, but %s no longer has its position", control.ErrGap, state.Topic(c.Name)))
	}
	if from := c.Source.TakeOver; from.Connector != "" {
		place, err := debezium.Position(ctx, c.Kafka.Kafka, from.OffsetsTopic, from.Connector)
		if err == nil {
			err = parts.Startup.UnmarshalText([]byte(place))
		}
		if err != nil {
			return source.Position{}, fmt.Errorf("source.take_over: %w", err)
		}
		slog.Info("taking over from Debezium", "connector", from.Connector, "position", place)
	}
	return replica.Locate(ctx, conn, parts.Startup)
}

func openOutputs(ctx context.Context, c *Config, parts *sequence.Parts) (err error) {
	if parts.Encoding.Registry {
		if parts.Registry, err = registry.New(c.Kafka.Registry); err != nil {
			return err
		}
	}
	parts.Sides, err = sequence.OpenSides(ctx, c.Kafka.Debezium, parts)
	return err
}

// stopAt returns the request to stop at a place, or nil for never. latest is the end of the binlog now, and waits for the snapshots.
func stopAt(place binlog.Until, server *source.Server, conn *mysqlconn.Conn) (*control.Stop, error) {
	if place.IsZero() {
		return nil, nil
	}
	fixed, err := place.Fix(server, conn)
	text, _ := fixed.MarshalText() // it cannot fail
	return &control.Stop{At: string(text), Complete: place.Latest()}, err
}
