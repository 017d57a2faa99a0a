package backlog

import (
	"bytes"
	"cmp"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// counter adds up a Backlog from events.
type counter struct {
	Backlog
	matches func(schema.Name) bool
	tables  map[schema.Name]*table
	mapped  map[uint64]*table // by the ids of table maps
	buffer  decode.Buffer
	// first is when the first transaction committed, whatever it changed.
	first time.Time
}

// table is one of the job's. Its decoder is nil if the job does not know its shape.
type table struct {
	name    schema.Name
	decoder *decode.Table
	layout  []byte
	logged  *decode.Logged
}

func (c *counter) count(tracker *binlog.Tracker, batch *binlog.Batch) error {
	for i := range batch.Events {
		e := &batch.Events[i]
		last, err := tracker.Enter(e)
		if err != nil {
			return err
		}
		if tracker.InTxn && !tracker.Txn.Repeated {
			c.event(e, &tracker.Query, time.UnixMicro(tracker.Txn.CommitMicros))
		}
		if last {
			tracker.Commit(e)
		}
	}
	return nil
}

// event counts what it can read. It is capture's to judge what is wrong with the rest.
func (c *counter) event(e *binlog.Event, query *binlog.Query, committed time.Time) {
	c.first = cmp.Or(c.first, committed)
	switch {
	case e.Type == replication.TABLE_MAP_EVENT:
		m, _ := binlog.ParseTableMap(e.Body)
		t := c.table(m.Name())
		if c.mapped[m.ID] = t; t != nil && t.decoder != nil && !bytes.Equal(t.layout, m.Layout) {
			t.layout = bytes.Clone(m.Layout)
			t.logged, _ = t.decoder.Bind(m.Layout)
		}
	case e.Type == replication.QUERY_EVENT && string(query.Text) != "BEGIN":
		for _, change := range ddl.Parse(string(query.Text), ddl.Session{DB: string(query.DB), SQLMode: query.Session().SQLMode}) {
			if t := c.table(change.Table); t != nil {
				c.add(t, 0, committed)
			}
		}
	case e.IsRows():
		rows, _ := binlog.ParseRows(e)
		if t := c.mapped[rows.TableID]; t != nil {
			c.add(t, c.rowsIn(t, rows), committed)
		}
	}
}

// table returns nil for a table that is not the job's.
func (c *counter) table(name schema.Name) *table {
	if c.tables[name] == nil && name.Table != "" && c.matches(name) {
		c.tables[name] = &table{name: name}
	}
	return c.tables[name]
}

func (c *counter) add(t *table, rows int64, committed time.Time) {
	grown := func(s Share) Share { return Share{s.Rows + rows, cmp.Or(s.Since, committed)} }
	c.Share, c.Tables[t.name] = grown(c.Share), grown(c.Tables[t.name])
}

// rowsIn counts the rows of an event. One that cannot be decoded counts as a single row.
func (c *counter) rowsIn(t *table, rows binlog.Rows) (images int64) {
	for rest := rows.Images; len(rest) > 0; images++ {
		var err error
		if t.logged != nil && !rows.Partial {
			rest, err = t.logged.Row(&c.buffer, rest)
		}
		if t.logged == nil || rows.Partial || err != nil { // its columns have changed
			c.Estimated = true
			return 1
		}
	}
	if rows.Before && rows.After {
		return images / 2
	}
	return images
}

// estimate scales the counts from the bytes that were read to all of them.
func (c *counter) estimate(conn *mysqlconn.Conn, start, reached, end source.Point) error {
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
	c.Estimated, c.Rows, c.Since = true, int64(float64(c.Rows)*factor), cmp.Or(c.Since, c.first)
	for name, share := range c.Tables {
		c.Tables[name] = Share{int64(float64(share.Rows) * factor), share.Since}
	}
	return err
}
