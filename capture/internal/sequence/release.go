package sequence

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// cascadesDue reports whether the next batch would carry a barrier.
func (s *Sequencer) cascadesDue() bool { return s.cascadesReady() || s.cascadesAged() }

// cascadesReady reports whether there are actions that need not wait for a snapshot.
func (s *Sequencer) cascadesReady() bool {
	c := &s.cascades
	return c.prompt != nil || (c.young != nil || c.old != nil) && !c.young.mustWait() && !c.old.mustWait()
}

func (s *Sequencer) cascadesAged() bool {
	return (s.cascades.young != nil || s.cascades.old != nil) && time.Since(s.cascades.aged) >= cascadeDelay
}

func (g *gathering) mustWait() bool {
	return g != nil && slices.ContainsFunc(g.links, func(l *link) bool { return l.child.Phase == state.Loading })
}

func (s *Sequencer) releaseDueCascades() {
	s.releasePrompt()
	if c := &s.cascades; s.cascadesReady() {
		s.releaseCascades()
	} else if s.cascadesAged() {
		s.release(c.old)
		c.old, c.young, c.aged = c.young, nil, time.Now()
	}
}

func (s *Sequencer) releaseCascadesOf(t *table) {
	if s.cascades.old.reaches(t) || s.cascades.young.reaches(t) || s.cascades.prompt.reaches(t) {
		s.releaseCascades()
	}
}

func (s *Sequencer) releasePrompt() {
	s.release(s.cascades.prompt)
	s.cascades.prompt = nil
}

func (s *Sequencer) releaseCascades() {
	s.release(s.cascades.old)
	s.release(s.cascades.young)
	s.cascades.old, s.cascades.young = nil, nil
	s.releasePrompt()
}

func (s *Sequencer) release(g *gathering) {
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
		if child := g.links[step.Link].child; child.load != nil {
			child.cascaded = g.last
			for _, old := range step.Old {
				reference := snapshot.ReferenceOf(old, nil)
				s.seam.note(child, reference[:], g.last)
			}
		}
	}
	s.cascadeBarrier(&g.Cascade, func(i int) *table { return g.links[i].child })
}

// resumeCascades publishes the actions that an earlier run had gathered.
func (s *Sequencer) resumeCascades(stored []*control.Cascade) {
	byTopic := map[string]*table{}
	for _, t := range s.tables {
		byTopic[t.Topic.Name] = t
	}
	for _, c := range stored {
		s.cascadeBarrier(c, func(i int) *table { return byTopic[c.Links[i].Child] })
	}
}

func (s *Sequencer) cascadeBarrier(c *control.Cascade, childOf func(link int) *table) {
	b := &control.Barrier{Action: control.Follow, Cascade: c}
	for i, l := range c.Links {
		if !slices.ContainsFunc(b.Epochs, func(e control.Epoch) bool { return e.Topic == l.Child }) {
			b.Epochs = append(b.Epochs, s.nextEpoch(childOf(i)))
		}
	}
	s.addBarrier(b)
}
