// Package catchup tells how far a group's target is behind the job's topics, and waits for it.
// It asks only Kafka and the target, so it works for any process, whatever runs.
package catchup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// Layouts returns the latest layout of each table that the job captures, sorted by name.
func Layouts(ctx context.Context, settings config.Kafka, job string) ([]control.Layout, error) {
	latest := map[string]control.Layout{}
	_, err := scanBarriers(ctx, settings, job, 0, func(b *control.Barrier, _ *kgo.Record) {
		switch {
		case b.Layout != nil:
			b.KeySchema, b.ValueSchema = "", ""
			latest[b.Topic] = *b.Layout
		case b.Action == control.End:
			delete(latest, b.Epochs[0].Topic)
		case b.Action == control.Restart:
			clear(latest)
		}
	})
	return slices.SortedFunc(maps.Values(latest), func(a, b control.Layout) int { return strings.Compare(a.Shape.Name.String(), b.Shape.Name.String()) }), err
}

func scanBarriers(ctx context.Context, settings config.Kafka, job string, from int64, visit func(*control.Barrier, *kgo.Record)) (end int64, err error) {
	return kafka.Scan(ctx, settings, control.Topic(job), from, func(record *kgo.Record) {
		if b, err := control.Parse(record.Value); err == nil { // a member that meets one which cannot be read says so
			visit(b, record)
		}
	})
}

// Link is a way to the job's topics and to the target. It is for one goroutine.
type Link struct {
	Kafka  config.Kafka
	Client *kgo.Client
	Conn   *target.Conn
}

// Open connects.
func Open(ctx context.Context, settings config.Kafka, t *target.Target) (l *Link, err error) {
	l = &Link{Kafka: settings}
	if l.Client, err = kafka.Connect(ctx, settings, kafka.Plain...); err != nil {
		return nil, err
	}
	if l.Conn, err = t.Connect(ctx); err != nil {
		l.Client.Close()
		return nil, err
	}
	return l, nil
}

// Close disconnects.
func (l *Link) Close() {
	l.Conn.Close()
	l.Client.Close()
}

// Point is how far the topics of the member's tables reached at one time.
type Point struct {
	// Ends are by topic, for those that exist.
	Ends kafka.Offsets
	// Tables gives each topic's table.
	Tables map[string]schema.Name
	// Epochs gives the last epoch of each topic that had a barrier to run, and Since when the first of those was published.
	Epochs map[string]int64
	Since  map[string]time.Time
}

// stored returns the group's tables by topic. A target that apply has not touched has none.
func (l *Link) stored(ctx context.Context) (map[string]*target.Table, error) {
	all, err := l.Conn.ReadTables(ctx)
	tables := map[string]*target.Table{}
	for _, t := range all {
		tables[t.Topic] = t
	}
	return tables, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, target.ErrMissing) {
		return nil
	}
	return err
}

// Now returns the point that the topics have reached.
func (l *Link) Now(ctx context.Context) (*Point, error) {
	place, _, err := l.Conn.ReadPlace(ctx)
	if unlessMissing(err) != nil {
		return nil, err
	}
	tables, err := l.stored(ctx)
	if err != nil {
		return nil, err
	}
	p := &Point{Tables: map[string]schema.Name{}, Epochs: map[string]int64{}, Since: map[string]time.Time{}}
	for topic, t := range tables {
		if t.Active() {
			p.Tables[topic] = t.Shape.Name
		}
	}
	if _, err := scanBarriers(ctx, l.Kafka, l.Conn.Job, place.Control, func(b *control.Barrier, record *kgo.Record) {
		for _, at := range b.Epochs {
			if t := tables[at.Topic]; l.Conn.Takes(at.Table) && (t == nil || t.Epoch < at.Number) {
				p.Tables[at.Topic], p.Epochs[at.Topic], p.Since[at.Topic] = at.Table, at.Number, cmp.Or(p.Since[at.Topic], record.Timestamp)
			}
		}
	}); err != nil && (!errors.Is(err, kafka.ErrNoTopic) || len(tables) == 0) {
		return nil, err
	}
	existing, err := kafka.Topics(ctx, l.Client, slices.Collect(maps.Keys(p.Tables))...)
	if err == nil {
		p.Ends, err = kafka.List(ctx, l.Client, kafka.StableEnds, slices.Collect(maps.Keys(existing))...)
	}
	return p, err
}

// unwritten returns the offsets before a point that the marks have not passed.
func (l *Link) unwritten(ctx context.Context, p *Point) (spans []kafka.Span, err error) {
	marks, err := l.Conn.Marks(ctx)
	for topic, ends := range p.Ends {
		for number, end := range ends {
			if mark := marks[target.Partition{Topic: topic, Number: int32(number)}]; mark < end {
				spans = append(spans, kafka.Span{Topic: topic, Partition: int32(number), From: mark, To: end})
			}
		}
	}
	return spans, unlessMissing(err)
}

// Reached reports whether the target has everything before a point.
func (l *Link) Reached(ctx context.Context, p *Point) (bool, error) {
	if len(p.Epochs) > 0 {
		tables, err := l.stored(ctx)
		for topic, epoch := range p.Epochs {
			if err != nil || tables[topic] == nil || tables[topic].Epoch < epoch {
				return false, err
			}
		}
	}
	spans, err := l.unwritten(ctx, p)
	return len(spans) == 0, err
}
