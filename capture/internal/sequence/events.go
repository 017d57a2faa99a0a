package sequence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
)

// events handles a batch of the binlog.
func (s *sequencer) events(ctx context.Context, batch *binlog.Batch) error {
	s.clock.now = time.Now().UnixMicro()
	for i := range batch.Events {
		e, wasInTxn := &batch.Events[i], s.Tracker.InTxn
		last, err := s.Tracker.Enter(e)
		if e.Type == replication.HEARTBEAT_EVENT || e.Type == replication.HEARTBEAT_LOG_EVENT_V2 {
			s.clock.heartbeat()
		} else if !wasInTxn && s.Tracker.InTxn && s.reachedStop() { // a time to stop at shows only in the first transaction after it
			return errReached
		}
		if err == nil && (!s.Tracker.InTxn || !s.Tracker.Txn.Repeated) {
			err = s.event(ctx, e)
		}
		if err == nil && last {
			err = s.commit(ctx, e)
		}
		if err != nil {
			return fmt.Errorf("at %s:%d: %w", s.Tracker.File(), e.Start, err)
		}
	}
	s.Stream.Release(batch)
	return nil
}

// harmless are the events that change no row, or only lead up to one that does.
var harmless = []replication.EventType{
	replication.XID_EVENT, replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2,
	replication.ROTATE_EVENT, replication.PREVIOUS_GTIDS_EVENT, replication.STOP_EVENT,
	replication.ROWS_QUERY_EVENT, replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
	replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
	replication.IGNORABLE_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
}

func (s *sequencer) event(ctx context.Context, e *binlog.Event) error {
	switch e.Type {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT:
		s.begin()
	case replication.FORMAT_DESCRIPTION_EVENT:
		s.rehook(e)
	case replication.TABLE_MAP_EVENT:
		return s.tableMap(e)
	case replication.QUERY_EVENT:
		s.txn.opened = cmp.Or(s.txn.opened, e.Start)
		return s.query(ctx, &s.Tracker.Query)
	case replication.XA_PREPARE_LOG_EVENT:
		return s.prepare(ctx, e)
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		s.written(nil, "LOAD DATA was logged as a statement")
	case replication.INCIDENT_EVENT:
		s.written(nil, "MySQL reports that changes are missing from its binlog")
	default:
		if e.IsRows() {
			return s.rows(ctx, e)
		}
		if !slices.Contains(harmless, e.Type) {
			return fmt.Errorf("the binlog has an event of type %d, which this release does not know: upgrade Millrace", e.Type)
		}
	}
	return nil
}

// tableMap notes which table the row events with an id belong to.
func (s *sequencer) tableMap(e *binlog.Event) error {
	m, err := binlog.ParseTableMap(e.Body)
	if err != nil {
		return err
	}
	t := s.tables.findMapped(&m)
	if t == nil {
		return nil
	}
	if t.Phase == state.Gone { // it has rows, so it exists
		s.rereadShape(t, "")
	}
	s.txn.bind(m.ID, t, m.Layout)
	return nil
}

func (s *sequencer) rows(ctx context.Context, e *binlog.Event) error {
	rows, err := binlog.ParseRows(e)
	if err != nil {
		return err
	}
	bound := s.txn.bound(rows.TableID)
	if bound == nil {
		return nil
	}
	c := change{table: bound.table, layout: bound.layout, rows: rows, txn: s.Tracker.Txn.Start, source: s.source(e.Start)}
	if s.undecided.holding {
		return s.holdUndecided(ctx, c)
	}
	return s.deliver(ctx, c)
}

// query handles transaction control, and passes on any other statement.
func (s *sequencer) query(ctx context.Context, q *binlog.Query) error {
	if string(q.Text) == "BEGIN" || string(q.Text) == "COMMIT" {
		return nil
	}
	text := string(q.Text)
	if name, found := strings.CutPrefix(text, "SAVEPOINT "); found {
		s.undecided.savepoint(savepointName(name))
	} else if name, found := strings.CutPrefix(text, "ROLLBACK TO "); found {
		s.rollBackTo(savepointName(name))
	} else if text == "ROLLBACK" {
		s.undecided.held, s.undecided.savepoints = nil, nil
		s.undone()
	} else if command, found := strings.CutPrefix(text, "XA "); found {
		return s.xa(ctx, command)
	} else {
		return s.statement(ctx, q)
	}
	return nil
}

// source returns the source block for an event of the current transaction.
func (s *sequencer) source(offset int64) envelope.Source {
	x := &s.Tracker.Txn
	return envelope.Source{CommitMicros: x.CommitMicros, ServerID: x.ServerID, GTID: x.GTID, File: s.Tracker.File(), Pos: offset, Thread: x.Thread}
}

// clock tells how current the stream is.
type clock struct {
	// now is when the last batch of events came, in microseconds. It spares each row a look at the time.
	now int64
	// readAt is when the last transaction was read, and idleAt when the server last said that it has nothing more.
	readAt, idleAt time.Time
	// quietAt is a time by which the stream had brought everything.
	quietAt time.Time
}

// heartbeat notes that the server had nothing to send. A single heartbeat may have waited in a queue, and so be
// old news. It counts once the next has come at the server's pace, with no transaction in between.
func (c *clock) heartbeat() {
	now := time.UnixMicro(c.now)
	if c.idleAt.After(c.readAt) && now.Sub(c.idleAt) > 2*tick {
		c.quietAt = c.idleAt
	}
	c.idleAt = now
}
