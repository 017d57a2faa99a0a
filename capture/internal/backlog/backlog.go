package backlog

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// countTime is how long rows are counted. The rest is estimated from the bytes that are left.
const countTime = 2 * time.Second

// Share is a number of unpublished rows.
type Share struct {
	Rows int64
	// Since is when the oldest of them committed.
	Since time.Time
}

// Backlog is the changes of a job's tables that it has not published.
type Backlog struct {
	Share
	Tables map[schema.Name]Share
	// Estimated is set if not all of the binlog was read.
	Estimated bool
}

// GuestID returns a server id to read the binlog under beside the job. With the job's own, the server would end the job's stream.
func GuestID() uint32 { return rand.Uint32() | 1<<31 }

// Measure reads from the job's position to the end of the binlog. matches tells the tables that the job has yet to meet.
func Measure(ctx context.Context, server *source.Server, conn *mysqlconn.Conn, stored *state.State, matches func(schema.Name) bool) (Backlog, error) {
	c := &counter{Backlog: Backlog{Tables: map[schema.Name]Share{}}, matches: matches, tables: map[schema.Name]*table{}, mapped: map[uint64]*table{}}
	head, err := server.Head(conn)
	if from := stored.Job.Position; err != nil || from.Server == head.Server && from.Point() == head.Point() {
		return Backlog{}, err
	}
	for _, t := range stored.Tables {
		if t.Shape != nil { // the rows of a watched parent stand for those that they cascade to
			decoder, err := decode.Compile(t.Shape, func(name string) (*charset.Charset, error) { return server.Charset(ctx, name) })
			if err != nil {
				return Backlog{}, err
			}
			c.tables[t.Name] = &table{name: t.Name, decoder: decoder}
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, tracker, err := binlog.Client{Server: server, ServerID: GuestID()}.Open(ctx, stored.Job.Position)
	if err != nil {
		return Backlog{}, err
	}
	defer stream.Close()
	start, ended, deadline := tracker.Point(), make(chan error, 1), time.After(countTime)
	go func() { ended <- stream.Run(ctx) }()
	for reached := start; tracker.Point().Before(head.Point()); {
		select {
		case batch := <-stream.Batches():
			if err := c.count(tracker, batch); err != nil {
				return Backlog{}, err
			}
			reached = source.Point{File: tracker.Point().File, Offset: batch.Events[len(batch.Events)-1].End}
			stream.Release(batch)
		case err := <-ended:
			return Backlog{}, err
		case <-deadline:
			if err := c.estimate(conn, start, reached, head.Point()); err != nil {
				return Backlog{}, err
			}
			return c.Backlog, nil
		}
	}
	return c.Backlog, nil
}
