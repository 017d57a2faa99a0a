package savepoint

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// Rewind takes a job's state back to a savepoint, and reports whether that changed it.
//
// Changes to a key can be published a second time, since the last one wins. That does not hold across a barrier, such
// as DDL or a foreign-key action, nor for a table without a key. Such a table is left to be snapshotted again.
func (s Store) Rewind(ctx context.Context, stored *state.State, point *Savepoint) (bool, error) {
	job := stored.Job
	if job == nil {
		return false, fmt.Errorf("%w: %s no longer has the job's state, which a savepoint needs", control.ErrGap, state.Topic(s.Job))
	}
	sameServer := job.Position.Server == point.Position.Server && job.Position.File != "" && point.Position.File != ""
	if sameServer && !point.Position.Point().Before(job.Position.Point()) {
		// After going back to an earlier one, jumping ahead would leave the target in the past.
		slog.Info("the job has not gone past the savepoint, so it goes on where it stopped", "savepoint", point.Name)
		return false, nil
	}
	ends, err := s.keylessEnds(ctx, stored)
	if err != nil {
		return false, err
	}
	// Offsets of two servers cannot be compared. There, a savepoint is known to lie behind the job only if the job has not gone back since.
	earlier := sameServer || job.Rewinds == point.Rewinds
	for _, t := range stored.Tables {
		if t.Phase == state.Gone || earlier && point.replayable(t, job, ends[t.Topic.Name]) {
			continue
		}
		if t.Phase = state.Unknown; t.Captured {
			slog.Info("resyncing", "table", t.Name.String(), "because", "its changes since the savepoint cannot be published a second time")
		}
	}
	slog.Info("going back to the savepoint", "savepoint", point.Name, "position", point.Position.String())
	job.ReplayTo = cmp.Or(job.ReplayTo, reached(job))
	job.Position, job.Partial, job.Stop, job.Rewinds = point.Position, point.Partial, nil, job.Rewinds+1
	return true, nil
}

// replayable reports whether a table's changes since the savepoint can be published a second time. ends are those of its topic now.
func (p *Savepoint) replayable(t *state.Table, job *state.Job, ends []int64) bool {
	was, listed := p.Tables[t.Topic.Name]
	barrierDue := slices.ContainsFunc(job.Cascades, func(c *control.Cascade) bool {
		return slices.ContainsFunc(c.Links, func(l control.Link) bool { return l.Child == t.Topic.Name })
	})
	return listed && t.Flowing() && was.Epoch == t.Epoch && !barrierDue && (!t.Shape.Keyless() || slices.Equal(was.Ends, ends))
}

// reached spells the place after all that a job has published, a transaction of which it has published a part included.
func reached(job *state.Job) string {
	at := job.Position
	if at.GTIDs != nil && *at.GTIDs != "" && len(job.Inside) == 0 {
		return *at.GTIDs
	}
	at.Offset += int64(min(len(job.Inside), 1))
	return at.String()
}
