// Package sequence puts everything that capture publishes into one order: binlog
// rows, snapshot chunks and barriers. One goroutine owns all of its state, so the
// state that commits with a batch describes exactly the records up to it.
package sequence

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// tick paces what no event triggers: status, delayed snapshots, and the position of a quiet job.
const tick = 250 * time.Millisecond

// Parts are what a Sequencer works with.
type Parts struct {
	Job      string
	Encoding envelope.Encoding
	Rules    rules.Set
	Sides    *Sides
	Startup  binlog.Startup
	// Stop is source.stop, or nil.
	Stop *control.Stop
	Selection
	// Reloads delivers another selection, after SIGHUP.
	Reloads <-chan Selection

	Server    *source.Server
	Stream    *binlog.Stream
	Tracker   *binlog.Tracker
	Describer *Describer
	Snapshots *snapshot.Pool
	Requests  *publish.Requests
	Publisher *publish.Publisher
	// Registry is nil unless the encoding uses one.
	Registry *registry.Client
	Recorder *status.Recorder
	Gauge    *Gauge
}

// Sequencer is the core of one run of capture.
type Sequencer struct {
	Parts

	tables  map[schema.Name]*table // by fold
	byTopic map[string]*table
	// byEvent caches the look-up of table maps. It holds nil for the tables of no interest.
	byEvent map[string]*table
	// unfinished holds the tables that are neither live nor gone.
	unfinished map[*table]struct{}
	// descriptions and chunks wait for the stream to reach their place.
	descriptions []description
	chunks       []*snapshot.Chunk
	// relink is set when foreign keys may have changed, and reconsider when a snapshot may be able to begin.
	relink, reconsider bool
	// assuming is set until a job that takes no snapshot has read its tables' shapes.
	assuming bool

	txn      transaction
	prepared preparedSet
	seam     seam
	cascades cascades
	// heldBytes counts the changes that tables hold back.
	heldBytes int

	shipping
	before, after decode.Buffer
	stamp         envelope.Stamp

	requested
	reporting
}

// Run sequences until stop is closed, a snapshot_only job is done or a place to stop at is reached, and
// the last batch is committed. It returns the request to stop, if that was the reason.
func Run(ctx context.Context, stop <-chan struct{}, parts Parts, start Start) (*control.Stop, error) {
	s := &Sequencer{
		Parts: parts, tables: map[schema.Name]*table{}, byEvent: map[string]*table{}, byTopic: map[string]*table{}, unfinished: map[*table]struct{}{},
		seam: newSeam(), prepared: preparedSet{byXID: start.Prepared, dirty: map[string]bool{}},
		shipping: shipping{batch: publish.NewBatch()},
	}
	err := s.restore(ctx, start)
	if err == nil {
		err = s.run(ctx, stop, start.Stored)
	}
	if errors.Is(err, errReached) {
		err = s.finish(ctx)
	}
	return s.job.Stopped, err
}

func (s *Sequencer) run(ctx context.Context, stop <-chan struct{}, stored func()) error {
	// The position is stored before anything else happens, so a crash cannot move a new job's start.
	if err := s.drain(ctx); err != nil {
		return err
	}
	stored()
	slog.Info("streaming", "position", s.Tracker.Position().String(), "tables", s.captured())

	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		if err := s.settle(ctx); err != nil {
			return err
		}
		if s.Startup.Mode == binlog.SnapshotOnly && len(s.unfinished) == 0 && !s.Tracker.InTxn {
			return s.drain(ctx)
		}
		if s.job.Stop != nil && !s.Tracker.InTxn && s.reached() {
			return errReached
		}
		var err error
		idle, lingered := s.due()
		select {
		case batch := <-s.Stream.Batches():
			err = s.events(ctx, batch)
		case chunk := <-s.Snapshots.Chunks():
			s.chunks = append(s.chunks, chunk)
		case found := <-s.Describer.results:
			s.descriptions = append(s.descriptions, found...)
		case request := <-s.Requests.Later:
			if request.All { // it stays unread, for the next run
				return cmp.Or(s.drain(ctx), service.Passing(errors.New("a resync of all tables was asked for")))
			}
			s.request(request)
		case selection := <-s.Reloads:
			s.reloaded = &selection
		case <-lingered:
			s.urgent = true
		case <-idle:
			s.ship()
		case <-ticker.C:
			s.reconsider = len(s.unfinished) > 0
			s.announceHeartbeat()
			s.report()
		case <-stop:
			return s.drain(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

// settle does what may only happen between two source transactions.
func (s *Sequencer) settle(ctx context.Context) error {
	if s.Tracker.InTxn {
		return nil
	}
	if err := s.reselect(ctx); err != nil {
		return err
	}
	if err := s.takeDescriptions(ctx); err != nil {
		return err
	}
	s.link()
	if err := s.takeChunks(ctx); err != nil {
		return err
	}
	s.beginLoads()
	s.endReplay()
	s.answer()
	return s.shipIfFull(ctx)
}
