package consume

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

const (
	// goalRecords is the size up to which cuts that wait go into one transaction. One cut can be of any size.
	goalRecords = 50_000
	// cutsAhead bounds the cuts that are read ahead.
	cutsAhead = 10_000
)

// cutter takes the target from cut to cut. Nothing past the goal is written, and everything up to it commits as one.
type cutter struct {
	ahead []*cut
	// goal holds what has grown since the last goal, and limits what the goals so far have allowed.
	goal   cut
	limits control.Cut
}

type cut struct {
	control.Cut
	next int64 // the offset after it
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
	m.place.Cut = max(m.place.Cut, c.goal.next)
	c.goal = cut{}
	for len(c.ahead) > 0 && !c.ahead[0].Partial && c.goal.Records < goalRecords && !c.goal.Alone && (c.goal.next == 0 || !c.ahead[0].Alone) {
		c.goal.Extend(&c.ahead[0].Cut)
		c.goal.next, c.goal.Alone = c.ahead[0].next, c.ahead[0].Alone
		c.ahead[0], c.ahead = nil, c.ahead[1:]
	}
	if c.goal.next == 0 {
		return false
	}
	c.limits.Extend(&c.goal.Cut)
	for topic := range c.goal.Ends {
		if t := m.tables[topic]; t != nil {
			m.consider(t)
		}
	}
	limit := m.controlLimit()
	for _, b := range slices.Clone(m.unrun[:sort.Search(len(m.unrun), func(i int) bool { return m.unrun[i].offset >= limit })]) {
		m.considerAll(b)
	}
	m.changed.Broadcast()
	return true
}

// readCuts queues the cuts. One that is partial is joined to the next.
func (m *Member) readCuts(ctx context.Context) error {
	name := control.CutTopic(m.Target.Job)
	found, err := kafka.Topics(ctx, m.admin, name)
	if err != nil {
		return err
	}
	starts, err := kafka.List(ctx, m.admin, kafka.Starts, name)
	if err != nil {
		return err
	}
	m.mu.Lock()
	resumed := m.place.CutTopicID == found[name].ID && m.place.Cut > starts[name][0]
	if !resumed {
		m.place.CutTopicID, m.place.Cut = found[name].ID, 0
	}
	from := max(m.place.Cut, starts[name][0])
	m.mu.Unlock()
	reader, err := kafka.Connect(ctx, m.Kafka, kgo.FetchMaxWait(500*time.Millisecond), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{name: {0: kgo.NewOffset().At(from)}}))
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		fetches := kafka.Poll(ctx, reader)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", name, kafka.Classify(err))
		}
		for record := range fetches.RecordsAll() {
			c := &cut{next: record.Offset + 1}
			if err := control.Unmarshal(record.Value, control.Version, &c.Cut); err != nil {
				return fmt.Errorf("offset %d of %s cannot be read: %w; delete that topic, which capture creates again", record.Offset, name, err)
			}
			if !resumed {
				if err := m.addEarlier(ctx, c, record.Timestamp); err != nil {
					return err
				}
			}
			resumed = true
			m.enqueueCut(c)
		}
	}
}

func (m *Member) enqueueCut(c *cut) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.cuts.ahead) >= cutsAhead && !m.stopping {
		m.changed.Wait()
	}
	if last := len(m.cuts.ahead) - 1; last >= 0 && m.cuts.ahead[last].Partial {
		m.cuts.ahead[last].Extend(&c.Cut)
		m.cuts.ahead[last].next = c.next
	} else {
		m.cuts.ahead = append(m.cuts.ahead, c)
	}
	m.changed.Broadcast()
}

// addEarlier extends the first cut that is read to all that was published before its time, since the cuts before it may have expired.
func (m *Member) addEarlier(ctx context.Context, first *cut, published time.Time) error {
	names := []string{control.Topic(m.Target.Job)}
	layouts, err := catchup.Layouts(ctx, m.Kafka, m.Target.Job, true)
	for _, layout := range layouts {
		names = append(names, layout.Topic)
	}
	if err != nil {
		return err
	}
	topics, err := kafka.Topics(ctx, m.admin, names...)
	if err != nil {
		return err
	}
	offsets, err := kafka.List(ctx, m.admin, kafka.After(published), slices.Collect(maps.Keys(topics))...)
	earlier := control.Cut{Ends: map[string]control.Extent{}}
	for name, ends := range offsets {
		earlier.Ends[name] = control.Extent{TopicID: topics[name].ID, Offsets: ends}
	}
	earlier.Extend(&first.Cut)
	first.Ends = earlier.Ends
	return err
}
