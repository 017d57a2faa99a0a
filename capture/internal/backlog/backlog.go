// Package backlog measures what the binlog holds past a job's position. It reads
// the binlog itself, so the answer is right whether or not capture runs.
package backlog

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// countTime is how long rows are counted. The rest is estimated from the bytes that are left.
const countTime = 2 * time.Second

// Table is one table's share.
type Table struct {
	Rows int64
	// Since is when the oldest of it committed.
	Since time.Time

	decoder *decode.Table
	layout  []byte
	logged  *decode.Logged
}

// Backlog is the changes of a job's tables that it has not published.
type Backlog struct {
	Table
	Tables map[schema.Name]*Table
	// Estimated is set if not all of the binlog was read.
	Estimated bool

	matches func(schema.Name) bool
	mapped  map[uint64]*Table
	buffer  decode.Buffer
	// first is when the first transaction committed, whatever it changed.
	first time.Time
}

// GuestID returns a server id to read the binlog under beside the job. With the job's own, the server would end the job's stream.
func GuestID() uint32 { return rand.Uint32() | 1<<31 }

// Measure reads from the job's position to the end of the binlog. matches tells the tables that the job has yet to meet.
func Measure(ctx context.Context, server *source.Server, conn *mysqlconn.Conn, stored *state.State, matches func(schema.Name) bool) (*Backlog, error) {
	b := &Backlog{matches: matches, Tables: map[schema.Name]*Table{}, mapped: map[uint64]*Table{}}
	head, err := server.Head(conn)
	if from := stored.Job.Position; err != nil || from.Server == head.Server && from.Point() == head.Point() {
		return b, err
	}
	for _, t := range stored.Tables {
		if t.Shape != nil { // the rows of a watched parent stand for those that they cascade to
			decoder, err := decode.Compile(t.Shape, func(name string) (*charset.Charset, error) { return server.Charset(ctx, name) })
			if err != nil {
				return nil, err
			}
			b.Tables[t.Name] = &Table{decoder: decoder}
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, tracker, err := binlog.Client{Server: server, ServerID: GuestID()}.Open(ctx, stored.Job.Position)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	start, ended, deadline := tracker.Point(), make(chan error, 1), time.After(countTime)
	go func() { ended <- stream.Run(ctx) }()
	for reached := start; tracker.Point().Before(head.Point()); {
		select {
		case batch := <-stream.Batches():
			if err := b.count(tracker, batch); err != nil {
				return nil, err
			}
			reached = source.Point{File: tracker.Point().File, Offset: batch.Events[len(batch.Events)-1].End}
			stream.Release(batch)
		case err := <-ended:
			return nil, err
		case <-deadline:
			return b, b.estimate(conn, start, reached, head.Point())
		}
	}
	return b, nil
}

func (b *Backlog) count(tracker *binlog.Tracker, batch *binlog.Batch) error {
	for i := range batch.Events {
		e := &batch.Events[i]
		last, err := tracker.Enter(e)
		if err != nil {
			return err
		}
		if tracker.InTxn && !tracker.Txn.Repeated {
			b.event(e, &tracker.Query, time.UnixMicro(tracker.Txn.CommitMicros))
		}
		if last {
			tracker.Commit(e)
		}
	}
	return nil
}

// event counts what it can read. It is capture's to judge what is wrong with the rest.
func (b *Backlog) event(e *binlog.Event, query *binlog.Query, committed time.Time) {
	b.first = cmp.Or(b.first, committed)
	switch {
	case e.Type == replication.TABLE_MAP_EVENT:
		m, _ := binlog.ParseTableMap(e.Body)
		t := b.table(m.Name())
		if b.mapped[m.ID] = t; t != nil && t.decoder != nil && !bytes.Equal(t.layout, m.Layout) {
			t.layout = bytes.Clone(m.Layout)
			t.logged, _ = t.decoder.Bind(m.Layout)
		}
	case e.Type == replication.QUERY_EVENT && string(query.Text) != "BEGIN":
		for _, c := range ddl.Parse(string(query.Text), ddl.Session{DB: string(query.DB), SQLMode: query.Session().SQLMode}) {
			if t := b.table(c.Table); t != nil {
				b.add(t, 0, committed)
			}
		}
	case e.IsRows():
		rows, _ := binlog.ParseRows(e)
		if t := b.mapped[rows.TableID]; t != nil {
			b.add(t, b.rowsIn(t, rows), committed)
		}
	}
}

func (b *Backlog) table(name schema.Name) *Table {
	if b.Tables[name] == nil && name.Table != "" && b.matches(name) {
		b.Tables[name] = &Table{}
	}
	return b.Tables[name]
}

func (b *Backlog) add(t *Table, rows int64, committed time.Time) {
	t.Rows, t.Since = t.Rows+rows, cmp.Or(t.Since, committed)
	b.Rows, b.Since = b.Rows+rows, cmp.Or(b.Since, committed)
}

func (b *Backlog) rowsIn(t *Table, rows binlog.Rows) (images int64) {
	for rest := rows.Images; len(rest) > 0; images++ {
		var err error
		if t.logged != nil && !rows.Partial {
			rest, err = t.logged.Row(&b.buffer, rest)
		}
		if t.logged == nil || rows.Partial || err != nil { // its columns have changed
			b.Estimated = true
			return 1
		}
	}
	if rows.Before && rows.After {
		return images / 2
	}
	return images
}

// estimate scales the counts from the bytes that were read to all of them.
func (b *Backlog) estimate(conn *mysqlconn.Conn, start, reached, end source.Point) error {
	names, sizes, err := source.Files(conn)
	before := func(p source.Point) float64 {
		total := p.Offset
		for i, name := range names {
			if source.PointAt(name, 0).File < p.File {
				total += sizes[i]
			}
		}
		return float64(total)
	}
	factor := (before(end) - before(start)) / max(before(reached)-before(start), 1)
	b.Estimated, b.Rows, b.Since = true, int64(float64(b.Rows)*factor), cmp.Or(b.Since, b.first)
	for _, t := range b.Tables {
		t.Rows = int64(float64(t.Rows) * factor)
	}
	return err
}
