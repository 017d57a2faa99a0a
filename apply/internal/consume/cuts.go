package consume

import (
	"math"
	"slices"
	"sort"

	"github.com/millrace-cdc/millrace/pkg/control"
)

const (
	// goalRecords is the size up to which cuts that wait go into one transaction. One cut can be of any size.
	// It is more for more topics, each of which is fetched in large parts.
	goalRecords, topicRecords = 200_000, 10_000
	// goalTopics bounds the tables that it locks, likewise.
	goalTopics = 1000
	// cutsAhead bounds the cuts that are read ahead.
	cutsAhead = 10_000
)

// cutter takes the target from cut to cut. Nothing past the goal is written, and everything up to it commits as one.
type cutter struct {
	topicID string
	ahead   []*cut
	// goal holds what has grown since the last goal, and limits what the goals so far have allowed.
	goal   cut
	limits control.Cut
}

type cut struct {
	control.Cut
	next int64 // the offset after it
	// parts counts the cuts in a goal.
	parts int
}

func (goal *cut) takes(more *cut) bool {
	return goal.parts == 0 || !goal.Alone && !more.Alone && len(goal.Ends) < goalTopics && goal.Records < goalRecords+topicRecords*len(goal.Ends)
}

// limit returns the offset below which a partition may be written.
func (m *Member) limit(p *partition) int64 {
	if m.cuts == nil {
		return math.MaxInt64
	}
	return m.cuts.limits.Ends[p.Topic].At(p.table.TopicID, p.Number)
}

// controlLimit returns the offset below which barriers may run.
func (m *Member) controlLimit() int64 {
	if m.cuts == nil {
		return math.MaxInt64
	}
	return m.cuts.limits.Ends[control.Topic(m.Target.Job)].At(m.place.ControlTopicID, 0)
}

// atGoal reports whether everything up to the goal is written.
func (m *Member) atGoal() bool {
	if m.controlDone() < m.controlLimit() {
		return false
	}
	for topic := range m.cuts.goal.Ends {
		if t := m.tables[topic]; t != nil && t.Active() && slices.ContainsFunc(t.partitions, func(p *partition) bool { return p.mark < m.limit(p) }) {
			return false
		}
	}
	return true
}

// nextGoal is for when the last one is committed. It reports whether there is another.
func (m *Member) nextGoal() bool {
	c := m.cuts
	if c.goal.parts > 0 {
		m.place.CutTopicID, m.place.Cut = c.topicID, c.goal.next
	}
	c.goal = cut{}
	for len(c.ahead) > 0 && !c.ahead[0].Partial && c.goal.takes(c.ahead[0]) {
		c.goal.Extend(&c.ahead[0].Cut)
		c.goal.next, c.goal.Alone, c.goal.parts = c.ahead[0].next, c.ahead[0].Alone, c.goal.parts+1
		c.ahead[0], c.ahead = nil, c.ahead[1:]
	}
	if c.goal.parts == 0 {
		return false
	}
	c.limits.Extend(&c.goal.Cut)
	limit := m.controlLimit()
	for _, b := range slices.Clone(m.unrun[:sort.Search(len(m.unrun), func(i int) bool { return m.unrun[i].offset >= limit })]) {
		m.considerAll(b)
	}
	for topic := range c.goal.Ends {
		if t := m.tables[topic]; t != nil {
			m.consider(t)
		}
	}
	m.changed.Broadcast()
	return true
}
