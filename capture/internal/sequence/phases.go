package sequence

import (
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// enter moves a table to a phase, and ends its snapshot if one is running.
func (s *sequencer) enter(t *table, phase state.Phase) {
	s.releaseCascadesOf(t)
	if t.pass.load != nil {
		t.pass.load.Cancel()
		t.pass.load, t.pass.reading = nil, false
	}
	if t.Phase = phase; phase == state.Live || phase == state.Gone {
		delete(s.tables.unfinished, t)
	} else {
		s.tables.unfinished[t] = struct{}{}
	}
	s.loads.mayBegin = true
	s.save(t)
}

// rereadShape stops trusting a table's shape. It is read again, and then so are the rows.
func (s *sequencer) rereadShape(t *table, reason string) {
	if t.Flowing() {
		s.tell(t, "resyncing", reason)
	}
	s.enter(t, state.Unknown)
	s.dropHeld(t)
	t.misfit = nil
	s.askShape(t)
}

// resync has a table's rows read again, because a change to them cannot be published.
// A pass under way is finished first, so that a stream of such changes cannot starve it.
func (s *sequencer) resync(t *table, reason string) {
	switch {
	case !t.Captured:
	case t.Phase == state.Unknown:
		s.dropHeld(t)
	case t.Phase == state.Live:
		s.tell(t, "resyncing", reason)
		s.enter(t, state.Waiting)
	case t.Phase == state.Loading && !t.Snapshot.Again:
		t.log().Info("resyncing after the current snapshot", "because", reason)
		t.Snapshot.Again = true
		s.save(t)
	}
}

// resyncWithChildren resyncs a table whose changes are not known, and every table that its foreign-key actions can reach.
func (s *sequencer) resyncWithChildren(t *table, reason string) {
	reached, seen := []*table{t}, map[*table]bool{t: true}
	for i := 0; i < len(reached); i++ {
		s.resync(reached[i], reason)
		for _, l := range reached[i].children {
			if !seen[l.child] {
				reached, seen[l.child] = append(reached, l.child), true
			}
		}
	}
}

// retire forgets a table that is dropped, renamed or no longer wanted. Its target stays as it is.
func (s *sequencer) retire(t *table) {
	if t.Captured && t.known() {
		s.tell(t, "table is gone; its target stays", "")
	}
	s.releaseCascades()
	if t.Encoding != (envelope.Encoding{}) { // apply knows the table
		t.Encoding = envelope.Encoding{}
		s.addBarrier(&control.Barrier{Action: control.End, Epochs: []control.Epoch{s.nextEpoch(t)}})
	}
	s.enter(t, state.Gone)
	s.dropHeld(t)
	s.Announcer.SetShape(s.batch, t.Name, nil)
	t.ticket++ // voids any answer that is on its way
	t.Shape, t.decoder, t.out, t.logged, s.linksStale = nil, nil, nil, nil, true
	delete(s.tables.byTopic, t.Topic.Name)
	t.Topic, t.Snapshot, t.Rule = kafka.Topic{}, state.Snapshot{}, ""
}

// emptied publishes that a table has no rows.
func (s *sequencer) emptied(t *table) {
	s.enter(t, state.Live)
	s.barrier(t, &control.Barrier{Action: control.Replace, Statement: true})
	t.Whole, t.Snapshot, t.Facts = true, state.Snapshot{}, state.Facts{}
}

// reconsiderCapture retires a table that was captured and is no longer, or the other way round. It reports whether it did.
func (s *sequencer) reconsiderCapture(t *table) bool {
	captured := s.tables.Matches(t.Name)
	if captured == t.Captured {
		return false
	}
	s.retire(t)
	t.Captured, t.sought = captured, false
	return true
}

// addTables takes up those of the tables that are new to the job.
func (s *sequencer) addTables(names []schema.Name) {
	for _, name := range names {
		if t := s.tables.find(name); t != nil && t.Phase == state.Gone {
			s.rereadShape(t, "")
			s.prepared.lose(t.Name)
		}
	}
}

// tell logs a change of a table's schema or phase, and puts it into the report.
func (s *sequencer) tell(t *table, what, because string) {
	if because == "" {
		t.log().Info(what)
	} else {
		t.log().Info(what, "because", because)
		what += ": " + because
	}
	s.Recorder.Event(status.SchemaEvent, t.Name.String(), what)
}
