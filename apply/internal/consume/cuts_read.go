package consume

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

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
	from, uneven := starts[name][0], m.place.CutTopicID == target.Uneven
	if resumed {
		from = m.place.Cut
	}
	m.cuts.topicID = found[name].ID
	m.mu.Unlock()
	if uneven { // no earlier cut is certain to lie past every mark
		if from, err = m.lastBatch(ctx, name, from); err != nil {
			return err
		}
	}
	if !resumed && from > 0 { // every cut may have expired, and an idle capture writes none unasked
		if err := (control.Request{Sync: true}).Send(ctx, m.Target.Job, m.Kafka); err != nil {
			slog.Warn("if no cut is left, the next change in the source brings one", "cause", err.Error())
		}
	}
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

// lastBatch returns where the cuts of capture's last commit begin, or else start.
func (m *Member) lastBatch(ctx context.Context, topic string, start int64) (int64, error) {
	const aborted = 100 // more offsets than crashes in a row leave
	ends, err := kafka.List(ctx, m.admin, kafka.StableEnds, topic)
	if err != nil {
		return 0, err
	}
	var published time.Time
	if _, err := kafka.Scan(ctx, m.Kafka, topic, ends[topic][0]-aborted, func(r *kgo.Record) { published = r.Timestamp }); err != nil || published.IsZero() {
		return start, err
	}
	offsets, err := kafka.List(ctx, m.admin, kafka.After(published), topic)
	if err != nil {
		return 0, err
	}
	return offsets[topic][0], nil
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
	var names []string
	barriers := control.Extent{TopicID: m.place.ControlTopicID, Offsets: []int64{0}}
	if _, err := kafka.Scan(ctx, m.Kafka, control.Topic(m.Target.Job), 0, func(record *kgo.Record) {
		if b, err := control.Parse(record.Value); err == nil && record.Timestamp.Before(published) {
			if barriers.Offsets[0] = record.Offset + 1; b.Layout != nil {
				names = append(names, b.Topic)
			}
		}
	}); err != nil {
		return err
	}
	slices.Sort(names)
	topics, err := kafka.Topics(ctx, m.admin, slices.Compact(names)...)
	if err != nil {
		return err
	}
	offsets, err := kafka.List(ctx, m.admin, kafka.After(published), slices.Collect(maps.Keys(topics))...)
	earlier := control.Cut{Ends: map[string]control.Extent{control.Topic(m.Target.Job): barriers}}
	for name, ends := range offsets {
		earlier.Ends[name] = control.Extent{TopicID: topics[name].ID, Offsets: ends}
	}
	earlier.Extend(&first.Cut)
	first.Ends = earlier.Ends
	return err
}
