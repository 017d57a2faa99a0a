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

// write produces a batch in up to four rounds, since each tells the offsets of those before: records, barriers, cuts,
// and the record of where they all end, which it also returns.
func (p *Publisher) write(ctx context.Context, b *Batch) (kafka.Offsets, error) {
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
	if p.torn {
		p.torn, b.state = false, append(b.state, state.TornRecord(false))
	}
	for _, record := range b.state {
		produce(p.stateRecord(record))
	}
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	others := b.sides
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
			return nil, err
		}
		record := produce(&kgo.Record{Topic: control.Topic(p.job), Key: barrier.Key(), Value: value})
		if others = append(others, record); barrier.alone {
			cuts = append(cuts, cut{control.Cut{Alone: true}, record}, cut{})
		} else {
			cuts[len(cuts)-1].barrier = record
		}
	}
	last := &cuts[len(cuts)-1]
	last.Partial, last.Answers, last.Unsettled = b.End.Partial, b.End.Answers, b.End.Unsettled
	p.extend(last, b.records[done:])
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	for _, c := range cuts {
		c.First = b.End.First
		if value := p.encode(c); value != nil {
			b.End.First, others = false, append(others, produce(&kgo.Record{Topic: control.CutTopic(p.job), Value: value}))
		}
	}
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	written := endsOf(b.records, others)
	return written, p.writeCommit(ctx, written)
}

func (p *Publisher) writeCommit(ctx context.Context, written kafka.Offsets) error {
	producer, _, err := p.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	cuts := control.CutTopic(p.job)
	if written[cuts] != nil {
		p.ends[cuts] = written[cuts]
	}
	return p.writeLast(ctx, state.Commit{Producer: producer, Ends: written, Cuts: p.ends[cuts][0]}.Record(), written)
}

// writeLast writes a transaction's last record to the state topic, and adds its place to ends.
func (p *Publisher) writeLast(ctx context.Context, last state.Record, ends kafka.Offsets) error {
	record := p.stateRecord(last)
	p.client.Produce(ctx, record, p.produced)
	if err := p.flush(ctx); err != nil {
		return err
	}
	ends.Raise(record.Topic, 0, record.Offset+1)
	return nil
}

// endsOf returns where records end that have their offsets.
func endsOf(records []kgo.Record, others []*kgo.Record) kafka.Offsets {
	ends := kafka.Offsets{}
	for i := range records {
		ends.Raise(records[i].Topic, records[i].Partition, records[i].Offset+1)
	}
	for _, record := range others {
		ends.Raise(record.Topic, record.Partition, record.Offset+1)
	}
	return ends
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
// What is open there is no part of the last commit, which Recover has completed, so it is aborted.
func (p *Publisher) learnEnds(ctx context.Context, b *Batch) error {
	topics := p.unknownTopics(b)
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	ends, err := kafka.List(ctx, p.client, kafka.Ends, topics...)
	if err != nil {
		return err
	}
	open, err := p.stillOpen(ctx, ends)
	if err != nil {
		return err
	}
	if len(open) > 0 {
		if err := p.mark(ctx, open, kgo.TryAbort); err != nil {
			return err
		}
		return p.learnEnds(ctx, b)
	}
	maps.Copy(p.ends, ends)
	return nil
}

func (p *Publisher) unknownTopics(b *Batch) []string {
	unknown := map[string]bool{}
	note := func(topic string) {
		if p.ends[topic] == nil {
			unknown[topic] = true
		}
	}
	note(control.Topic(p.job))
	note(control.CutTopic(p.job))
	for i := range b.records {
		if topic := b.records[i].Topic; i == 0 || topic != b.records[i-1].Topic {
			note(topic)
		}
	}
	for _, record := range b.sides {
		note(record.Topic)
	}
	for _, barrier := range b.barriers {
		for _, epoch := range barrier.Epochs {
			if note(epoch.Topic); barrier.Layout != nil { // a table that comes back may have a new topic of the same name
				unknown[epoch.Topic] = true
			}
		}
	}
	return slices.Collect(maps.Keys(unknown))
}
