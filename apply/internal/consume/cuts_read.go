package consume

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// readCuts queues the cuts. One that is partial is joined to the next.
func (m *Member) readCuts(ctx context.Context) error {
	name := control.CutTopic(m.Target.Job)
	from, err := m.firstCut(ctx, name)
	if err != nil {
		return err
	}
	reader, err := kafka.Connect(ctx, m.Kafka, kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{name: {0: kgo.NewOffset().At(from)}}))
	if err != nil {
		return err
	}
	defer reader.Close()
	return kafka.Follow(ctx, reader, name, func(record *kgo.Record) error {
		c := &cut{next: record.Offset + 1}
		if err := control.Unmarshal(record.Value, control.Version, &c.Cut); err != nil {
			return fmt.Errorf("offset %d of %s cannot be read: %w; delete that topic, which capture creates again", record.Offset, name, err)
		}
		m.enqueueCut(c)
		return nil
	})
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

// firstCut returns the offset to read from. A cut lists only what has grown, so that is where the target
// stopped, or the job's beginning. Failing both, or if the marks follow no cut, the first goal is the present.
func (m *Member) firstCut(ctx context.Context, name string) (int64, error) {
	found, err := kafka.Topics(ctx, m.admin, name)
	if err != nil {
		return 0, err
	}
	starts, err := kafka.List(ctx, m.admin, kafka.Starts, name)
	if err != nil {
		return 0, err
	}
	ends, err := kafka.List(ctx, m.admin, kafka.StableEnds, name)
	if err != nil {
		return 0, err
	}
	start, end := starts[name][0], ends[name][0]
	m.mu.Lock()
	place := m.place
	m.cuts.topicID = found[name].ID
	m.mu.Unlock()
	if place.CutTopicID == found[name].ID && place.Cut >= start {
		return place.Cut, nil
	}
	var oldest control.Cut
	if err := kafka.Read(ctx, m.Kafka, []kafka.Span{{Topic: name, From: start, To: end}}, func(record *kgo.Record) bool {
		return control.Unmarshal(record.Value, control.Version, &oldest) != nil
	}); err != nil || oldest.First && place.CutTopicID != target.Uneven {
		return start, err
	}
	present, err := m.present(ctx, name, end)
	if err != nil {
		return 0, err
	}
	m.enqueueCut(present)
	return present.next, nil
}

// present returns one cut for all that is published: the ends of the topics, which are not of one
// instant, and over them the cuts of the commits that came while they were listed. before is the cut topic's end before that.
func (m *Member) present(ctx context.Context, name string, before int64) (*cut, error) {
	var names []string
	barriers := control.Extent{TopicID: m.place.ControlTopicID, Offsets: []int64{0}}
	if _, err := kafka.Scan(ctx, m.Kafka, control.Topic(m.Target.Job), 0, func(record *kgo.Record) {
		barriers.Offsets[0] = record.Offset + 1
		if b, err := control.Parse(record.Value); err == nil && b.Layout != nil {
			names = append(names, b.Topic)
		}
	}); err != nil {
		return nil, err
	}
	slices.Sort(names)
	topics, err := kafka.Topics(ctx, m.admin, slices.Compact(names)...)
	if err != nil {
		return nil, err
	}
	ends, err := kafka.List(ctx, m.admin, kafka.StableEnds, slices.Collect(maps.Keys(topics))...)
	if err != nil {
		return nil, err
	}
	present := &cut{Cut: control.Cut{Ends: map[string]control.Extent{control.Topic(m.Target.Job): barriers}}}
	for topic, offsets := range ends {
		present.Ends[topic] = control.Extent{TopicID: topics[topic].ID, Offsets: offsets}
	}
	after, err := kafka.List(ctx, m.admin, kafka.Ends, name)
	// A commit shows in one topic after another, so the last ones before are taken too, and one that is open is waited for.
	for from := before - control.RecentCuts; err == nil; from = present.next {
		present.next, err = kafka.Scan(ctx, m.Kafka, name, from, func(record *kgo.Record) {
			var c control.Cut
			if control.Unmarshal(record.Value, control.Version, &c) == nil {
				present.Extend(&c)
			}
		})
		if present.next >= after[name][0] || !service.Sleep(ctx, 100*time.Millisecond) {
			break
		}
	}
	return present, cmp.Or(err, ctx.Err())
}
