package main

import (
	"cmp"
	"context"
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
)

// starter works out where a run begins.
type starter struct {
	config    *Config
	replica   binlog.Client
	conn      *mysqlconn.Conn
	publisher *publish.Publisher
	// savepoint is the one to go back to, or empty.
	savepoint string
}

// find returns what the sequencer starts with, and the position to open the binlog at. It takes stored back to the savepoint, if there is one.
func (s starter) find(ctx context.Context, stored *state.State, waiting []publish.Request) (start sequence.Start, from source.Position, err error) {
	c, server := s.config, s.replica.Server
	start = sequence.Start{
		State: stored, Startup: c.Source.Startup, Selection: c.selection(),
		Restart: slices.ContainsFunc(waiting, func(r publish.Request) bool { return r.All }),
	}
	if start.Control, err = s.publisher.Control(ctx); err != nil {
		return start, from, err
	}
	if start.Stop, err = stopAt(c.Source.Stop, server, s.conn); err != nil {
		return start, from, err
	}
	if err := s.rewind(ctx, &start); err != nil {
		return start, from, err
	}
	if from, err = s.position(ctx, &start); err != nil {
		return start, from, err
	}
	// The tables are listed after the position is fixed, so one that is created now is in the list or in the stream.
	start.Selected, err = start.Selection.List(s.conn)
	return start, from, err
}

// rewind goes back to the savepoint, and keeps the end of a replay at a place that the stream will reach.
func (s starter) rewind(ctx context.Context, start *sequence.Start) error {
	if s.savepoint != "" && !start.Restart {
		point, err := s.config.savepoints().Get(ctx, s.savepoint)
		if err != nil {
			return err
		}
		if start.Rewound, err = s.config.savepoints().Rewind(ctx, start.State, point); err != nil {
			return err
		}
	}
	server := s.replica.Server
	if job := start.Job; job != nil && job.ReplayTo != "" && (job.Position.Server != server.UUID || start.Restart) { // offsets mean nothing on another server
		head, err := server.Head(s.conn)
		job.ReplayTo = head.String()
		return err
	}
	return nil
}

// position is where the job stopped, or where a new one starts. After a request to resync everything it is the end, which is past any gap.
func (s starter) position(ctx context.Context, start *sequence.Start) (source.Position, error) {
	switch job := start.Job; {
	case start.Restart:
		return s.replica.Locate(ctx, s.conn, binlog.Startup{Mode: binlog.Latest})
	case start.Torn:
		return source.Position{}, fmt.Errorf("%w: Kafka has committed a transaction in some partitions and aborted it in others, or no longer tells", control.ErrGap)
	case job != nil && job.ControlTopicID != start.Control.ID:
		return source.Position{}, fmt.Errorf("%w: the topic %s was deleted", control.ErrGap, start.Control.Name)
	case job != nil:
		return job.Position, nil
	}
	c := s.config
	if ranBefore, err := s.publisher.HasBarriers(ctx); err != nil || ranBefore {
		return source.Position{}, cmp.Or(err, fmt.Errorf("%w: the job has run before, but %s no longer has its position", control.ErrGap, state.Topic(c.Name)))
	}
	if from := c.Source.TakeOver; from.Connector != "" {
		place, err := debezium.Position(ctx, c.Kafka.Kafka, from.OffsetsTopic, from.Connector)
		if err == nil {
			err = start.Startup.UnmarshalText([]byte(place))
		}
		if err != nil {
			return source.Position{}, fmt.Errorf("source.take_over: %w", err)
		}
		slog.Info("taking over from Debezium", "connector", from.Connector, "position", place)
	}
	return s.replica.Locate(ctx, s.conn, start.Startup)
}
