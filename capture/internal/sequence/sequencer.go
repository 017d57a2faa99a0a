package sequence

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/announce"
	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/describe"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// tick paces what no event triggers: status, delayed snapshots, and the position of a quiet job.
const tick = 250 * time.Millisecond

// Parts are what the sequencer works with.
type Parts struct {
	// What it reads.
	Server    *source.Server
	Stream    *binlog.Stream
	Tracker   *binlog.Tracker
	Describer *describe.Describer
	Snapshots *snapshot.Pool
	Requests  *publish.Requests
	// Reloads delivers another selection, after SIGHUP.
	Reloads <-chan Selection

	// How and where it publishes. Registry is nil unless the encoding uses one.
	Job       string
	Rules     rules.Set
	Encoding  envelope.Encoding
	Registry  *registry.Client
	Publisher *publish.Publisher
	Announcer *announce.Announcer

	// Whom it tells how far it is.
	Recorder *status.Recorder
	Gauge    *Gauge
}

// sequencer is one run of a job.
type sequencer struct {
	Parts

	// batch is being filled. job is stored with it, as are the tables that have changed.
	batch    *publish.Batch
	job      state.Job
	tables   catalog
	shipping shipping

	// Where the binlog stands. resumed is what earlier runs published of transactions that they did not finish.
	clock     clock
	txn       transaction
	undecided undecided
	prepared  preparedSet
	resumed   state.Partial

	// What waits for its place in the stream. heldBytes is the size of the changes that tables hold back.
	shapes    shapes
	loads     loads
	cascades  cascades
	asked     asked
	heldBytes int

	// linksStale is set when foreign keys may have changed since updateLinks.
	linksStale bool
	scratch    scratch
	reporting  reporting
}

// Run sequences until stop is closed, a snapshot_only job is done or a place to stop at is reached, and
// the last batch is committed. It returns the request to stop, if that was the reason.
func Run(ctx context.Context, stop <-chan struct{}, parts Parts, start Start) (*control.Stop, error) {
	s := &sequencer{
		Parts: parts, batch: publish.NewBatch(), tables: newCatalog(start.Selection, parts.Server.FoldsNames),
		prepared: preparedSet{byXID: start.Prepared, dirty: map[string]bool{}}, loads: loads{seam: newSeam()},
	}
	if err := s.restore(ctx, start); err != nil {
		return nil, err
	}
	// The position is stored before anything else happens, so a crash cannot move a new job's start.
	if err := s.drain(ctx); err != nil {
		return nil, err
	}
	start.Stored()
	slog.Info("streaming", "position", s.Tracker.Position().String(), "tables", len(s.tables.captured()))

	err := s.loop(ctx, stop, start.Startup.Mode == binlog.SnapshotOnly)
	if errors.Is(err, errReached) {
		err = s.stopAsAsked(ctx)
	}
	return s.job.Stopped, err
}

func (s *sequencer) loop(ctx context.Context, stop <-chan struct{}, snapshotOnly bool) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		if !s.Tracker.InTxn {
			if err := s.settle(ctx); err != nil {
				return err
			}
			if snapshotOnly && len(s.tables.unfinished) == 0 {
				return s.drain(ctx)
			}
			if s.reachedStop() {
				return errReached
			}
		}
		idle, lingered := s.due()
		select {
		case batch := <-s.Stream.Batches():
			if err := s.events(ctx, batch); err != nil {
				return err
			}
		case chunk := <-s.Snapshots.Chunks():
			s.loads.chunks = append(s.loads.chunks, chunk)
		case answers := <-s.Describer.Answers():
			s.shapes.answers = append(s.shapes.answers, answers...)
		case request := <-s.Requests.Later:
			if request.All { // it stays unread, for the next run
				return cmp.Or(s.drain(ctx), service.Passing(errors.New("a resync of all tables was asked for")))
			}
			s.request(request)
		case selection := <-s.Reloads:
			s.asked.selection = &selection
		case <-lingered:
			s.shipping.urgent = true
		case <-idle:
			s.ship()
		case <-ticker.C:
			s.loads.mayBegin = true
			s.Announcer.Heartbeat(s.batch)
			s.report()
		case <-stop:
			return s.drain(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settle does what may only happen between two source transactions.
func (s *sequencer) settle(ctx context.Context) error {
	if err := s.reselect(ctx); err != nil {
		return err
	}
	if err := s.takeAnswers(ctx); err != nil {
		return err
	}
	s.updateLinks()
	if err := s.takeChunks(ctx); err != nil {
		return err
	}
	s.beginLoads()
	s.endReplay()
	s.answerSyncs()
	return s.shipIfFull(ctx)
}
