package sequence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
)

// events handles a batch of the binlog.
func (s *Sequencer) events(ctx context.Context, batch *binlog.Batch) error {
	s.txn.now = time.Now().UnixMicro()
	for i := range batch.Events {
		e, wasInTxn := &batch.Events[i], s.Tracker.InTxn
		last, err := s.Tracker.Enter(e)
		if e.Type == replication.HEARTBEAT_EVENT || e.Type == replication.HEARTBEAT_LOG_EVENT_V2 {
			s.heartbeat()
		} else if s.job.Stop != nil && !wasInTxn && s.Tracker.InTxn && s.reached() {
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

// heartbeat notes that the server had nothing to send. One may have waited in a queue, which two that come at the server's pace have not.
func (s *Sequencer) heartbeat() {
	now := time.UnixMicro(s.txn.now)
	if s.idleAt.After(s.readAt) && now.Sub(s.idleAt) > 2*tick {
		s.quietAt = s.idleAt
	}
	s.idleAt = now
}

// harmless are the events that change no row, or only lead up to one that does.
var harmless = []replication.EventType{
	replication.XID_EVENT, replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2,
	replication.ROTATE_EVENT, replication.PREVIOUS_GTIDS_EVENT, replication.STOP_EVENT,
	replication.ROWS_QUERY_EVENT, replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
	replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
	replication.IGNORABLE_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
}

func (s *Sequencer) event(ctx context.Context, e *binlog.Event) error {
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

// maxCachedNames bounds byEvent on a server that keeps making new tables.
const maxCachedNames = 100_000

func (s *Sequencer) tableMap(e *binlog.Event) error {
	m, err := binlog.ParseTableMap(e.Body)
	if err != nil {
		return err
	}
	t, cached := s.byEvent[string(m.Key)]
	if !cached {
		if t = s.find(m.Name()); len(s.byEvent) >= maxCachedNames {
			clear(s.byEvent)
		}
		s.byEvent[string(m.Key)] = t
	}
	if t == nil {
		return nil
	}
	if t.Phase == state.Gone { // it has rows, so it exists
		s.reshape(t, "")
	}
	s.txn.bind(m.ID, t, m.Layout)
	return nil
}

func (s *Sequencer) rows(ctx context.Context, e *binlog.Event) error {
	rows, err := binlog.ParseRows(e)
	if err != nil {
		return err
	}
	bound := s.txn.bound(rows.TableID)
	if bound == nil {
		return nil
	}
	c := change{table: bound.table, layout: bound.layout, rows: rows, txn: s.Tracker.Txn.Start, source: s.source(e.Start)}
	if s.txn.holding {
		return s.holdInTransaction(ctx, c)
	}
	return s.deliver(ctx, c)
}

func (s *Sequencer) source(offset int64) envelope.Source {
	x := &s.Tracker.Txn
	return envelope.Source{CommitMicros: x.CommitMicros, ServerID: x.ServerID, GTID: x.GTID, File: s.Tracker.File(), Pos: offset, Thread: x.Thread}
}
