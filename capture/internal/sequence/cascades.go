package sequence

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

const (
	// cascadeKeys bounds one barrier.
	cascadeKeys = 5000
	// cascadeDelay is how long actions wait while a table that they reach is being read.
	// A chunk is good only if it saw every action published before it, and this gives it the time.
	cascadeDelay = time.Second
)

// cascades gathers actions, so that one barrier serves a whole Kafka transaction.
// Putting an action off is safe until a later row depends on its having run.
type cascades struct {
	// New actions go into young. While they must wait, young becomes old at the time aged, and is published the time after.
	old, young *gathering
	aged       time.Time
}

type gathering struct {
	control.Cascade
	links []*link // parallel to Links
	// tables gives, for each table reached, the highest key that it can have had in the target.
	tables map[*table]int64
	// keys holds the old and new parent keys, each after the number of its link.
	keys   map[string]struct{}
	count  int
	strict bool
	last   source.Point
}

func (c *cascades) each() []*gathering {
	return slices.DeleteFunc([]*gathering{c.old, c.young}, func(g *gathering) bool { return g == nil })
}

func (c *cascades) pending() (all []*control.Cascade) {
	for _, g := range c.each() {
		all = append(all, &g.Cascade)
	}
	return all
}

// keyOf spells the values at columns, or all of row for nil, as MySQL compares them.
func keyOf(number int, l *link, row schema.Row, columns []int) string {
	key := binary.AppendUvarint(nil, uint64(number))
	for i, folded := range l.Folded {
		v := row[i]
		if columns != nil {
			v = row[columns[i]]
		}
		if folded {
			v.Bytes = bytes.ToLower(v.Bytes)
		}
		key = append(binary.AppendUvarint(binary.AppendVarint(key, v.Int), uint64(len(v.Bytes))), v.Bytes...)
	}
	return string(key)
}

// gather adds one parent key that was deleted, or changed to updated.
func (s *Sequencer) gather(r *reach, old, updated schema.Row, txn source.Point) {
	if s.cascades.young != nil && s.cascades.young.count >= cascadeKeys {
		s.releaseCascades()
	}
	if s.cascades.young == nil {
		s.cascades.young = &gathering{tables: map[*table]int64{}, keys: map[string]struct{}{}}
	}
	g := s.cascades.young
	for _, l := range r.links {
		if !slices.Contains(g.links, l) {
			g.links, g.Links = append(g.links, l), append(g.Links, l.published())
		}
		g.tables[l.child] = l.child.Facts.Highest
	}
	number := slices.Index(g.links, r.links[0])
	chained := false
	for _, row := range []schema.Row{old, updated} {
		if row != nil {
			key := keyOf(number, r.links[0], row, nil)
			_, seen := g.keys[key]
			g.keys[key], chained = struct{}{}, chained || seen
		}
	}
	// Deletes can run in any order. Updates keep theirs, and two that share a key cannot run as one statement.
	at := slices.IndexFunc(g.Steps, func(step control.Step) bool { return step.Link == number })
	if g.strict = g.strict || r.strict; g.strict {
		at = len(g.Steps) - 1
	}
	if at < 0 || g.Steps[at].Link != number || (g.Steps[at].New == nil) != (updated == nil) || updated != nil && chained {
		at, g.Steps = len(g.Steps), append(g.Steps, control.Step{Link: number})
	}
	step := &g.Steps[at]
	if step.Old = append(step.Old, old); updated != nil {
		step.New = append(step.New, updated)
	}
	g.count, g.last, g.CommitMicros = g.count+1, txn, s.Tracker.Txn.CommitMicros
}

// beforeChildRow keeps a child's facts, and publishes the gathered actions if the row must come after them.
func (s *Sequencer) beforeChildRow(t *table, before, after schema.Row, unchecked bool) {
	for _, g := range [...]*gathering{s.cascades.old, s.cascades.young} {
		if g.reaches(t) && (g.strict || unchecked || after != nil && g.revivedBy(t, before, after)) {
			s.releaseCascades()
			break
		}
	}
	if after != nil && t.Facts.Note(t.Shape, after) {
		s.save(t)
	}
}

func (g *gathering) reaches(t *table) bool {
	if g == nil {
		return false
	}
	_, reached := g.tables[t]
	return reached
}

// revivedBy reports whether a row refers to a parent key that came back, or may itself be such a parent.
func (g *gathering) revivedBy(t *table, before, after schema.Row) bool {
	for number, l := range g.links {
		if l.child == t {
			if _, back := g.keys[keyOf(number, l, after, l.Columns)]; back {
				return true
			}
		}
		// Which of t's rows the actions remove is known only in the target. A key above all that it ever had is none of them.
		if l.parent == t && (before == nil || !sameValues(before, after, l.ParentColumns) || !sameValues(before, after, t.Shape.KeyColumns())) {
			if !slices.Equal(l.ParentColumns, t.Shape.KeyColumns()) || state.Rank(t.Shape, after) <= g.tables[t] {
				return true
			}
		}
	}
	return false
}

// beforeChunk publishes the gathered actions that would be wrong after a chunk.
// It reports whether the chunk has a row that one of them, or an earlier one, touched unseen.
func (s *Sequencer) beforeChunk(t *table, c *snapshot.Chunk, low source.Point) (stale bool) {
	odd := func(l *link) bool { return l.child == t && overlap(l.Columns, c.Facts.Odd) }
	for _, g := range s.cascades.each() {
		if g.strict && g.reaches(t) || slices.ContainsFunc(g.links, odd) {
			s.releaseCascades()
			break
		}
	}
	if t.cascaded.Before(low) {
		return false
	}
	return slices.ContainsFunc(t.parents, odd) ||
		slices.ContainsFunc(c.References, func(r snapshot.Reference) bool { return s.seam.changedSince(t, r[:], low) })
}

// cascadesDue reports whether the next batch would carry a barrier.
func (s *Sequencer) cascadesDue() bool {
	return (s.cascades.young != nil || s.cascades.old != nil) && (!s.cascadesMustWait() || time.Since(s.cascades.aged) >= cascadeDelay)
}

func (s *Sequencer) cascadesMustWait() bool {
	return slices.ContainsFunc(s.cascades.each(), func(g *gathering) bool {
		return slices.ContainsFunc(g.links, func(l *link) bool { return l.child.Phase == state.Loading })
	})
}

func (s *Sequencer) releaseDueCascades() {
	switch c := &s.cascades; {
	case !s.cascadesDue():
	case s.cascadesMustWait():
		s.release(c.old)
		c.old, c.young, c.aged = c.young, nil, time.Now()
	default:
		s.releaseCascades()
	}
}

func (s *Sequencer) releaseCascadesOf(t *table) {
	if s.cascades.old.reaches(t) || s.cascades.young.reaches(t) {
		s.releaseCascades()
	}
}

func (s *Sequencer) releaseCascades() {
	s.release(s.cascades.old)
	s.release(s.cascades.young)
	s.cascades.old, s.cascades.young = nil, nil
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
