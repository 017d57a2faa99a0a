package sequence

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// errReached ends the loop at the place to stop at.
var errReached = errors.New("the place to stop at is reached")

// resumeStop keeps a request to stop that the last run did not reach. Without one, source.stop applies, if it is set.
func (s *sequencer) resumeStop(configured *control.Stop) {
	left := s.job.Stop
	s.job.Stop, s.job.Stopped = nil, nil
	if left != nil && left.Run != "" && s.isFor(left) { // one without a Run came from source.stop, which may have changed
		s.stopAt(left)
	} else if configured != nil {
		s.stopAt(configured)
	}
}

// isFor reports whether a request to stop that was left waiting is for this process. A place to stop at is for whichever gets there.
func (s *sequencer) isFor(stop *control.Stop) bool {
	return stop.At != "" || stop.Run == s.Recorder.Run()
}

func (s *sequencer) stopAt(stop *control.Stop) {
	var until binlog.Until
	if err := until.UnmarshalText([]byte(stop.At)); err != nil {
		slog.Warn("ignoring a request to stop", "cause", "its place "+err.Error())
		return
	}
	s.job.Stop, s.asked.stopAt = stop, until
	if stop.At != "" {
		slog.Info("the job will stop", "at", stop.At)
	}
}

// reachedStop reports whether the job is to stop here. It is asked between two transactions, or at the first event of one.
func (s *sequencer) reachedStop() bool {
	stop := s.job.Stop
	return stop != nil && (stop.At == "" || s.Tracker.Reached(&s.asked.stopAt, s.clock.quietAt)) && (!stop.Complete || len(s.tables.unfinished) == 0)
}

// stopAsAsked commits the last batch, with the news that the job has stopped.
func (s *sequencer) stopAsAsked(ctx context.Context) error {
	slog.Info("stopping as asked", "position", s.Tracker.Position().String())
	if s.job.Stop.At != "" && len(s.tables.unfinished) > 0 {
		slog.Warn("snapshots are not finished, so the target is not complete; the next start goes on with them", "tables", len(s.tables.unfinished))
	}
	if s.job.Stop.At != "" { // shapes are read at the end of the binlog, which the stream will not reach
		s.Announcer.StopWaiting(s.batch)
	}
	s.job.Stopped, s.job.Stop = s.job.Stop, nil
	s.job.Stopped.Done = time.Now()
	return s.drain(ctx)
}
