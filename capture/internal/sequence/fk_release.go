package sequence

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// ready reports whether there are actions that need not wait for a snapshot.
func (c *cascades) ready() bool {
	return c.prompt != nil || (c.young != nil || c.old != nil) && !c.young.mustWait() && !c.old.mustWait()
}

// overdue reports whether it is time to publish old, and to let young take its place.
func (c *cascades) overdue() bool {
	return (c.young != nil || c.old != nil) && time.Since(c.aged) >= cascadeDelay
}

func (g *gathering) mustWait() bool {
	return g != nil && slices.ContainsFunc(g.links, func(l *link) bool { return l.child.Phase == state.Loading })
}

// releaseDueCascades publishes the actions that go with the batch that is about to ship.
func (s *sequencer) releaseDueCascades() {
	s.releasePrompt()
	if c := &s.cascades; c.ready() {
		s.releaseCascades()
	} else if c.overdue() {
		s.release(c.old)
		c.old, c.young, c.aged = c.young, nil, time.Now()
	}
}

// releaseCascadesOf publishes all gathered actions, if any of them reaches t.
func (s *sequencer) releaseCascadesOf(t *table) {
	if s.cascades.old.reaches(t) || s.cascades.young.reaches(t) || s.cascades.prompt.reaches(t) {
		s.releaseCascades()
	}
}

func (s *sequencer) releasePrompt() {
	s.release(s.cascades.prompt)
	s.cascades.prompt = nil
}

func (s *sequencer) releaseCascades() {
	s.release(s.cascades.old)
	s.release(s.cascades.young)
	s.cascades.old, s.cascades.young = nil, nil
	s.releasePrompt()
}

// release publishes a gathering, and has the chunks read again that it makes stale.
func (s *sequencer) release(g *gathering) {
	if g == nil {
		return
	}
	// A chunk that did not see these actions must not hold a row that they touch. Below the first level, there is no telling which those are.
	for _, l := range g.links {
		if g.reaches(l.parent) {
			l.child.raiseFloor(g.last)
		}
	}
	for _, step := range g.Steps {
		if child := g.links[step.Link].child; child.pass.load != nil {
			child.pass.cascaded = g.last
			for _, old := range step.Old {
				reference := snapshot.ReferenceOf(old, nil)
				s.loads.seam.note(child, reference[:], g.last)
			}
		}
	}
	s.cascadeBarrier(&g.Cascade, func(i int) *table { return g.links[i].child })
}

// resumeCascades publishes the actions that an earlier run had gathered.
func (s *sequencer) resumeCascades(stored []*control.Cascade) {
	byTopic := map[string]*table{}
	for _, t := range s.tables.byName {
		byTopic[t.Topic.Name] = t
	}
	for _, c := range stored {
		s.cascadeBarrier(c, func(i int) *table { return byTopic[c.Links[i].Child] })
	}
}

// cascadeBarrier starts the next epoch of every table that a cascade reaches.
func (s *sequencer) cascadeBarrier(c *control.Cascade, childOf func(link int) *table) {
	b := &control.Barrier{Action: control.Follow, Cascade: c}
	for i, l := range c.Links {
		if !slices.ContainsFunc(b.Epochs, func(e control.Epoch) bool { return e.Topic == l.Child }) {
			b.Epochs = append(b.Epochs, s.nextEpoch(childOf(i)))
		}
	}
	s.addBarrier(b)
}
