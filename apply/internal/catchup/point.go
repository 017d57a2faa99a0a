package catchup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Point is how far the topics of the member's tables reached at one time.
type Point struct {
	// Each map is by topic. ends has only those that exist.
	tables map[string]schema.Name
	ends   kafka.Offsets
	// For a topic with barriers that had yet to run, epochs has the last one's epoch, and since when the first was published.
	epochs map[string]int64
	since  map[string]time.Time
}

// Keep narrows a point to some tables, so that nobody waits for the others.
func (p *Point) Keep(wanted func(schema.Name) bool) {
	maps.DeleteFunc(p.ends, func(topic string, _ []int64) bool { return !wanted(p.tables[topic]) })
	maps.DeleteFunc(p.epochs, func(topic string, _ int64) bool { return !wanted(p.tables[topic]) })
}

// Now returns the point that the topics have reached.
func (l *Link) Now(ctx context.Context) (*Point, error) {
	place, _, err := l.conn.ReadPlace(ctx)
	if unlessMissing(err) != nil {
		return nil, err
	}
	tables, err := l.Tables(ctx)
	if err != nil {
		return nil, err
	}
	p := &Point{tables: map[string]schema.Name{}, epochs: map[string]int64{}, since: map[string]time.Time{}}
	for topic, t := range tables {
		if t.Active() {
			p.tables[topic] = t.Shape.Name
		}
	}
	err = scanBarriers(ctx, l.kafka, l.target.Job, place.Control, func(b *control.Barrier, record *kgo.Record) {
		for _, at := range b.Epochs {
			if t := tables[at.Topic]; l.target.Takes(at.Table) && (t == nil || t.Epoch < at.Number) {
				p.tables[at.Topic], p.epochs[at.Topic] = at.Table, at.Number
				p.since[at.Topic] = cmp.Or(p.since[at.Topic], record.Timestamp)
			}
		}
	})
	fromDebezium := errors.Is(err, kafka.ErrNoTopic) && len(tables) > 0 // which has no control topic
	if err != nil && !fromDebezium {
		return nil, err
	}
	existing, err := kafka.Topics(ctx, l.client, slices.Collect(maps.Keys(p.tables))...)
	if err != nil {
		return nil, err
	}
	p.ends, err = kafka.List(ctx, l.client, kafka.StableEnds, slices.Collect(maps.Keys(existing))...)
	return p, err
}

// unwritten returns the offsets before a point that the marks have not passed.
func (l *Link) unwritten(ctx context.Context, p *Point) (spans []kafka.Span, err error) {
	marks, err := l.conn.Marks(ctx)
	for topic, ends := range p.ends {
		for number, end := range ends {
			if mark := marks[target.Partition{Topic: topic, Number: int32(number)}]; mark < end {
				spans = append(spans, kafka.Span{Topic: topic, Partition: int32(number), From: mark, To: end})
			}
		}
	}
	return spans, unlessMissing(err)
}

// reached reports whether the target has everything before a point.
func (l *Link) reached(ctx context.Context, p *Point) (bool, error) {
	if len(p.epochs) > 0 {
		tables, err := l.Tables(ctx)
		if err != nil {
			return false, err
		}
		for topic, epoch := range p.epochs {
			if t := tables[topic]; t == nil || t.Epoch < epoch {
				return false, nil
			}
		}
	}
	spans, err := l.unwritten(ctx, p)
	return len(spans) == 0, err
}

// Await waits until the target has everything before a point. It returns ErrNoApply if no member is there to write it.
func (l *Link) Await(ctx context.Context, p *Point) error {
	for looked := time.Now(); ; {
		if reached, err := l.reached(ctx, p); reached || err != nil {
			return err
		}
		if time.Since(looked) > patience {
			pipeline, err := l.reports(ctx)
			if err != nil {
				return err
			}
			if members := pipeline.Members(l.target.Group); len(members) == 0 || members[0].State.Ended() {
				return ErrNoApply
			}
			looked = time.Now()
		}
		if !service.Sleep(ctx, lookInterval) {
			return ctx.Err()
		}
	}
}
