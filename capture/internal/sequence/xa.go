package sequence

import (
	"context"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
)

// maxPreparedBytes bounds the rows of all prepared transactions together.
const maxPreparedBytes = 32 << 20

// preparedSet holds the XA transactions between PREPARE and their outcome. MySQL
// logs the rows at PREPARE, and they count only at COMMIT, maybe runs later.
type preparedSet struct {
	byXID map[string]*state.Prepared
	// dirty holds the transactions to write with the next batch, and whether Kafka has a record of each.
	dirty map[string]bool
}

// add keeps a transaction. If that takes too much memory, it keeps only the names of its tables.
func (p *preparedSet) add(xid string, prepared *state.Prepared) {
	p.byXID[xid] = prepared
	size := 0
	for _, other := range p.byXID {
		for _, rows := range other.Rows {
			size += len(rows.Images)
		}
	}
	if size > maxPreparedBytes {
		*prepared = prepared.Without(func(state.Rows) bool { return true })
	}
	if _, dirty := p.dirty[xid]; !dirty {
		p.dirty[xid] = false
	}
}

// remove forgets a transaction. One that came and went within a batch never reaches Kafka.
func (p *preparedSet) remove(xid string) {
	delete(p.byXID, xid)
	if stored, dirty := p.dirty[xid]; dirty && !stored {
		delete(p.dirty, xid)
	} else {
		p.dirty[xid] = true
	}
}

// lose notes that a table's rows were not being kept when the transactions were prepared.
func (p *preparedSet) lose(name schema.Name) {
	for xid, prepared := range p.byXID {
		prepared.Lost, p.dirty[xid] = append(prepared.Lost, name), true
	}
}

func (p *preparedSet) store(batch *publish.Batch) {
	for xid := range p.dirty {
		batch.AddState(state.PreparedRecord(xid, p.byXID[xid]))
	}
	clear(p.dirty)
}

// xa handles the statement XA <command>.
func (s *sequencer) xa(ctx context.Context, command string) error {
	switch verb, xid, _ := strings.Cut(command, " "); verb {
	case "START":
		s.undecided.xa, s.undecided.holding = true, true
	case "ROLLBACK":
		s.prepared.remove(xid)
	case "COMMIT":
		prepared := s.prepared.byXID[xid]
		if prepared == nil {
			s.written(nil, "an XA transaction committed that was prepared before the job began")
			return nil
		}
		// It is removed last: a batch may be committed in between, and a restart then needs the rest.
		defer s.prepared.remove(xid)
		return s.commitPrepared(ctx, prepared)
	}
	return nil
}

// prepare ends the first half of an XA transaction, or all of one that commits in one phase.
func (s *sequencer) prepare(ctx context.Context, e *binlog.Event) error {
	xid, onePhase, err := binlog.PreparedXID(e.Body)
	if err != nil {
		return err
	}
	x := &s.undecided
	prepared := &state.Prepared{Lost: x.lost}
	for _, c := range x.held {
		prepared.Rows = append(prepared.Rows, state.Rows{Table: c.table.Name, Layout: c.layout, Rows: c.rows, Secret: s.ruled(c.table.Name)})
	}
	x.xa, x.held, x.lost = false, nil, nil
	if onePhase {
		return s.commitPrepared(ctx, prepared)
	}
	s.prepared.add(xid, prepared)
	return nil
}

func (s *sequencer) commitPrepared(ctx context.Context, prepared *state.Prepared) error {
	for _, name := range prepared.Lost {
		if t := s.tables.find(name); t != nil {
			s.miss(t, "an XA transaction changed it in a way that could not be kept until the commit")
		}
	}
	start := s.Tracker.Txn.Start
	for _, rows := range prepared.Rows {
		if t := s.tables.find(rows.Table); t != nil {
			if err := s.deliver(ctx, change{table: t, layout: rows.Layout, rows: rows.Rows, txn: start, source: s.source(start.Offset)}); err != nil {
				return err
			}
		}
	}
	return nil
}
