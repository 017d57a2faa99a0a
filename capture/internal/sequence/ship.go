package sequence

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
)

const (
	// batchBytes bounds one Kafka transaction. Two are in memory: one commits while the next fills.
	batchBytes = 8 << 20
	// cutBytes ends a batch sooner between two source transactions, so that few end inside one.
	cutBytes = 6 << 20
	// While capture is behind, nobody gains from small commits: a batch waits
	// for more, until the stream has paused for linger or batchAge is up.
	behind   = time.Second
	linger   = 5 * time.Millisecond
	batchAge = 200 * time.Millisecond
	// positionAge is how often the position is stored while only other tables change.
	positionAge = 2 * time.Second
)

// shipping is the batch being filled, and the state that goes with it.
type shipping struct {
	batch  *publish.Batch
	dirty  []*table
	urgent bool // ship at once, even with no rows
	// leftOpen is set if the last batch ended inside a source transaction.
	leftOpen  bool
	shipped   time.Time
	shippedAt source.Point
	job       state.Job
	lingering *time.Timer
}

// save marks a table's state for the next commit.
func (s *Sequencer) save(t *table) {
	if !t.dirty {
		t.dirty, s.dirty = true, append(s.dirty, t)
	}
}

// due says when to ship: as soon as idle yields, or after lingered has. With neither there is nothing to ship.
func (s *Sequencer) due() (idle <-chan struct{}, lingered <-chan time.Time) {
	age := time.Since(s.shipped)
	switch {
	case s.urgent:
	case s.batch.Empty() && len(s.dirty) == 0 && !s.cascadesDue() && (!s.leftOpen || s.partial()):
		if age < positionAge || s.Tracker.Point() == s.shippedAt {
			return nil, nil
		}
	case s.Tracker.InTxn && age < 2*batchAge || age < batchAge && time.Since(time.UnixMicro(s.Tracker.Txn.CommitMicros)) > behind:
		if s.lingering == nil {
			s.lingering = time.NewTimer(linger)
		}
		s.lingering.Reset(linger)
		return nil, s.lingering.C
	}
	return s.Publisher.Idle(), nil
}

// ship seals the batch with the state after it, and hands it to the idle publisher.
func (s *Sequencer) ship() {
	s.releaseDueCascades()
	for _, t := range s.dirty {
		t.dirty = false
		s.batch.AddState(t.Record())
	}
	s.prepared.store(s.batch)
	s.job.Position, s.job.Inside, s.job.Cascades = s.Tracker.Position(), s.inside(), s.cascades.pending()
	s.batch.AddState(s.job.Record())
	s.batch.End.Partial, s.changed = s.partial(), s.changed || !s.batch.Empty() || len(s.dirty) > 0
	s.leftOpen = s.batch.End.Partial
	s.Publisher.Publish(s.batch)
	s.batch, s.dirty, s.urgent, s.shipped, s.shippedAt = publish.NewBatch(), s.dirty[:0], false, time.Now(), s.Tracker.Point()
}

func (s *Sequencer) shipIfFull(ctx context.Context) error {
	if s.batch.Bytes < cutBytes || s.batch.Bytes < batchBytes && s.Tracker.InTxn {
		return nil
	}
	return s.shipNow(ctx)
}

// shipIfRipe is for the end of a source transaction. Under a backlog, the stream's own pauses hardly ever fall there.
func (s *Sequencer) shipIfRipe() {
	if s.leftOpen || !s.batch.Empty() && s.txn.now-s.shipped.UnixMicro() > batchAge.Microseconds() {
		select {
		case <-s.Publisher.Idle():
			s.ship()
		default:
		}
	}
}

// partial reports whether what is published so far is no state that the source had. Foreign-key actions
// that wait for a snapshot do not count: the tables that they reach are outside that guarantee meanwhile.
func (s *Sequencer) partial() bool {
	return len(s.txn.touched) > 0 || len(s.txn.inside) > 0 || s.job.ReplayTo != "" || s.cascadesReady()
}

func (s *Sequencer) shipNow(ctx context.Context) error {
	select {
	case <-s.Publisher.Idle():
		s.ship()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain ships the batch and waits for its commit.
func (s *Sequencer) drain(ctx context.Context) error {
	s.releaseCascades()
	if err := s.shipNow(ctx); err != nil {
		return err
	}
	defer s.report()
	return s.Publisher.Wait(ctx)
}
