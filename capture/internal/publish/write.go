package publish

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// write produces a batch in up to three rounds, since each tells the offsets of the one before: records, barriers and cuts.
func (p *Publisher) write(ctx context.Context, b *Batch) error {
	if err := p.learnEnds(ctx, b); err != nil {
		return err
	}
	now, produced := time.Now(), p.produced
	produce := func(record *kgo.Record) *kgo.Record {
		record.Timestamp = now
		p.client.Produce(context.Background(), record, produced)
		return record
	}
	for i := range b.records {
		produce(&b.records[i])
	}
	for _, record := range b.sides {
		produce(record)
	}
	for _, record := range b.state {
		produce(&kgo.Record{Topic: state.Topic(p.job), Key: record.Key, Value: record.Value})
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	cuts, done := []cut{{}}, 0
	for _, barrier := range b.barriers {
		p.extend(&cuts[len(cuts)-1], b.records[done:barrier.after])
		done = barrier.after
		for i := range barrier.Epochs {
			epoch := &barrier.Epochs[i]
			epoch.Offsets = slices.Clone(p.ends[epoch.Topic])
		}
		value, err := json.Marshal(barrier.Barrier)
		if err != nil {
			return err
		}
		if record := produce(&kgo.Record{Topic: control.Topic(p.job), Key: barrier.Key(), Value: value}); barrier.alone {
			cuts = append(cuts, cut{control.Cut{Alone: true}, record}, cut{})
		} else {
			cuts[len(cuts)-1].barrier = record
		}
	}
	last := &cuts[len(cuts)-1]
	last.Partial, last.Answers, last.Unsettled = b.End.Partial, b.End.Answers, b.End.Unsettled
	p.extend(last, b.records[done:])
	if err := p.flush(ctx); err != nil {
		return err
	}
	for _, c := range cuts {
		c.First = b.End.First
		if value := p.encode(c); value != nil {
			b.End.First = false
			produce(&kgo.Record{Topic: control.CutTopic(p.job), Value: value})
		}
	}
	return nil
}

// cut is a control.Cut whose last barrier may have no offset yet.
type cut struct {
	control.Cut
	barrier *kgo.Record
}

func (p *Publisher) reach(c *cut, topic string, offsets []int64) {
	if c.Ends == nil {
		c.Ends = map[string]control.Extent{}
	}
	c.Ends[topic] = control.Extent{TopicID: p.topic(topic).id, Offsets: offsets}
}

// extend takes note of records that have their offsets.
func (p *Publisher) extend(c *cut, records []kgo.Record) {
	grown := map[string][]int64{}
	var topic string
	var ends []int64
	for i := range records {
		record := &records[i]
		if record.Topic != topic {
			topic, ends = record.Topic, p.ends[record.Topic]
			grown[topic] = ends
		}
		ends[record.Partition] = record.Offset + 1
	}
	for topic, ends := range grown {
		p.reach(c, topic, slices.Clone(ends))
	}
	c.Records += len(records)
}

// encode returns nil for a cut that says nothing new.
func (p *Publisher) encode(c cut) []byte {
	if c.barrier != nil {
		p.reach(&c, c.barrier.Topic, []int64{c.barrier.Offset + 1})
	}
	if c.Ends == nil && c.Answers == 0 && (p.whole || c.Partial) {
		return nil
	}
	c.Version, p.whole = control.Version, !c.Partial
	value, _ := json.Marshal(c.Cut) // its types always marshal
	return value
}

// learnEnds asks for the end of each topic that is about to get a layout, or to be written for the first time in this run.
func (p *Publisher) learnEnds(ctx context.Context, b *Batch) error {
	unknown := map[string]bool{}
	for i := range b.records {
		if topic := b.records[i].Topic; (i == 0 || topic != b.records[i-1].Topic) && p.ends[topic] == nil {
			unknown[topic] = true
		}
	}
	for _, barrier := range b.barriers {
		for _, epoch := range barrier.Epochs {
			if p.ends[epoch.Topic] == nil || barrier.Layout != nil { // a table that comes back may have a new topic of the same name
				unknown[epoch.Topic] = true
			}
		}
	}
	ends, err := kafka.List(ctx, p.client, kafka.Ends, slices.Collect(maps.Keys(unknown))...)
	maps.Copy(p.ends, ends)
	return err
}
