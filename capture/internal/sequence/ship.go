package sequence

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
)

const (
	// batchBytes bounds one Kafka transaction. Two are in memory: one commits while the next fills.
	batchBytes = 8 << 20
	// cutBytes ends a batch sooner between two source transactions, so that few end inside one.
	cutBytes = 6 << 20
	// Each table in a batch costs a marker in Kafka and statements in the target, however few its rows.
	// So each adds tableBytes to both bounds, up to manyTables of them.
	tableBytes, manyTables = 14 << 10, 1000
	// While capture is behind, nobody gains from small commits: a batch waits
	// for more, until the stream has paused for linger or batchAge is up.
	behind   = time.Second
	linger   = 5 * time.Millisecond
	batchAge = 200 * time.Millisecond
	// positionAge is how often the position is stored while only other tables change.
	positionAge = 2 * time.Second
)

// shipping decides when the batch goes to the publisher.
type shipping struct {
	// dirty are the tables whose state goes with it.
	dirty []*table
	// urgent has it go as soon as the publisher is idle, even with no rows.
	urgent    bool
	lingering *time.Timer

	// The last batch went at this time and place. leftOpen is set if it was partial.
	lastTime  time.Time
	lastPoint source.Point
	leftOpen  bool
}

// save marks a table's state for the next commit.
func (s *sequencer) save(t *table) {
	if !t.dirty {
		t.dirty, s.shipping.dirty = true, append(s.shipping.dirty, t)
	}
}

// due says when to ship: as soon as idle yields, or after lingered has. With neither there is nothing to ship.
func (s *sequencer) due() (idle <-chan struct{}, lingered <-chan time.Time) {
	sh := &s.shipping
	age := time.Since(sh.lastTime)
	switch {
	case sh.urgent:
	case !s.hasNews():
		if age < positionAge || s.Tracker.Point() == sh.lastPoint {
			return nil, nil
		}
	case s.Tracker.InTxn && age < 2*batchAge, // the rest of the transaction is on its way
		age < batchAge && time.Since(time.UnixMicro(s.Tracker.Txn.CommitMicros)) > behind:
		if sh.lingering == nil {
			sh.lingering = time.NewTimer(linger)
		}
		sh.lingering.Reset(linger)
		return nil, sh.lingering.C
	}
	return s.Publisher.Idle(), nil
}

// hasNews reports whether a batch would carry more than a new position. That a partial one has become whole is news too.
func (s *sequencer) hasNews() bool {
	return !s.batch.Empty() || len(s.shipping.dirty) > 0 || s.cascades.ready() || s.cascades.overdue() || s.shipping.leftOpen && !s.partial()
}

// ship seals the batch with the state after it, and hands it to the idle publisher.
func (s *sequencer) ship() {
	s.releaseDueCascades()
	sh := &s.shipping
	for _, t := range sh.dirty {
		t.dirty = false
		s.batch.AddState(t.Record())
	}
	s.prepared.store(s.batch)
	s.job.Position, s.job.Partial = s.Tracker.Position(), s.partialTransactions()
	s.job.Cascades, s.job.Statements = s.cascades.pending(), s.Announcer.Waiting()
	s.batch.AddState(s.job.Record())
	s.batch.End.Partial = s.partial()
	if !s.batch.Empty() || len(sh.dirty) > 0 {
		s.reporting.tablesStale = true
	}
	*sh = shipping{dirty: sh.dirty[:0], lingering: sh.lingering, lastTime: time.Now(), lastPoint: s.Tracker.Point(), leftOpen: s.batch.End.Partial}
	s.Publisher.Publish(s.batch)
	s.batch = publish.NewBatch()
}

// partial reports whether what is published so far is no state that the source had. Foreign-key actions
// that wait for a snapshot do not count: the tables that they reach are outside that guarantee meanwhile.
func (s *sequencer) partial() bool {
	return len(s.txn.touched) > 0 || len(s.resumed.Inside) > 0 || s.job.ReplayTo != "" || s.cascades.ready()
}

// shipIfFull makes the stream wait for the publisher, which bounds memory.
func (s *sequencer) shipIfFull(ctx context.Context) error {
	size := s.batch.Bytes - min(s.batch.Tables(), manyTables)*tableBytes
	if size < cutBytes || size < batchBytes && s.Tracker.InTxn {
		return nil
	}
	return s.shipNow(ctx)
}

// shipIfRipe is for the end of a source transaction. Under a backlog, the stream's own pauses hardly ever fall there.
func (s *sequencer) shipIfRipe() {
	if s.shipping.leftOpen || !s.batch.Empty() && s.clock.now-s.shipping.lastTime.UnixMicro() > batchAge.Microseconds() {
		select {
		case <-s.Publisher.Idle():
			s.ship()
		default:
		}
	}
}

func (s *sequencer) shipNow(ctx context.Context) error {
	select {
	case <-s.Publisher.Idle():
		s.ship()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain ships the batch and waits for its commit.
func (s *sequencer) drain(ctx context.Context) error {
	s.releaseCascades()
	if err := s.shipNow(ctx); err != nil {
		return err
	}
	defer s.report()
	return s.Publisher.Wait(ctx)
}
