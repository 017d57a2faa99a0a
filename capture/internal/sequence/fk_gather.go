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
	// prompt goes with the next batch. It shares no table with the other two. Each of the three may be nil.
	prompt *gathering
	// Actions that must wait for a snapshot go into young. Every cascadeDelay, last at the time aged, old is published and young takes its place.
	old, young *gathering
	aged       time.Time
}

// gathering is the actions of one barrier.
type gathering struct {
	control.Cascade
	links []*link // parallel to Links
	// tables gives, for each table reached, the highest key that it can have had in the target.
	tables map[*table]int64
	// keys holds the old and new parent keys, each after the number of its link.
	keys map[string]struct{}
	// count is the number of actions, and last the transaction of the latest.
	count int
	last  source.Point
	// strict is set if the reach of any action is.
	strict bool
}

func (g *gathering) reaches(t *table) bool {
	if g == nil {
		return false
	}
	_, reached := g.tables[t]
	return reached
}

// all returns the gatherings, oldest first, nil ones included.
func (c *cascades) all() [3]*gathering { return [...]*gathering{c.old, c.young, c.prompt} }

// pending returns the actions that have no barrier yet, to be stored.
func (c *cascades) pending() (pending []*control.Cascade) {
	for _, g := range c.all() {
		if g != nil {
			pending = append(pending, &g.Cascade)
		}
	}
	return pending
}

// keyOf spells a link's number and the values at columns, or all of row for nil, as MySQL compares them.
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

// gatheringFor returns the gathering that an action joins: young if it reaches a table that is being read or has actions waiting, and otherwise prompt.
func (s *sequencer) gatheringFor(r *reach) *gathering {
	c, slot := &s.cascades, &s.cascades.prompt
	if slices.ContainsFunc(r.links, func(l *link) bool {
		return l.child.Phase == state.Loading || c.old.reaches(l.child) || c.young.reaches(l.child)
	}) {
		if slot = &c.young; slices.ContainsFunc(r.links, func(l *link) bool { return c.prompt.reaches(l.child) }) {
			s.releasePrompt()
		}
	}
	if *slot != nil && (*slot).count >= cascadeKeys {
		s.releaseCascades()
	}
	if *slot == nil {
		*slot = &gathering{tables: map[*table]int64{}, keys: map[string]struct{}{}}
	}
	return *slot
}

// gather adds one parent key that was deleted, or changed to updated.
func (s *sequencer) gather(r *reach, old, updated schema.Row, txn source.Point) {
	g := s.gatheringFor(r)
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
func (s *sequencer) beforeChildRow(t *table, before, after schema.Row, unchecked bool) {
	for _, g := range s.cascades.all() {
		if g.reaches(t) && (g.strict || unchecked || after != nil && g.revivedBy(t, before, after)) {
			s.releaseCascades()
			break
		}
	}
	if after != nil && t.Facts.Note(t.Shape, after) {
		s.save(t)
	}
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
func (s *sequencer) beforeChunk(t *table, c *snapshot.Chunk, low source.Point) (stale bool) {
	odd := func(l *link) bool { return l.child == t && overlap(l.Columns, c.Facts.Odd) }
	for _, g := range s.cascades.all() {
		if g != nil && (g.strict && g.reaches(t) || slices.ContainsFunc(g.links, odd)) {
			s.releaseCascades()
			break
		}
	}
	if t.pass.cascaded.Before(low) {
		return false
	}
	return slices.ContainsFunc(t.parents, odd) ||
		slices.ContainsFunc(c.References, func(r snapshot.Reference) bool { return s.loads.seam.changedSince(t, r[:], low) })
}
