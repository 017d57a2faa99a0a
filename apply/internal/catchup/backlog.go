package catchup

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// countTime is how long records are counted. Each offset that is left then counts as one.
const countTime = 2 * time.Second

// Backlog is what one table's topic has and its target lacks.
type Backlog struct {
	Name  schema.Name
	Topic string
	// Table is nil before its first barrier has run.
	Table *target.Table
	Rows  int64
	// Estimated is set if not every record was counted.
	Estimated bool
	// Since is when the source committed the oldest of it, or zero if there is nothing.
	Since time.Time
	// Snapshot is set if the next record of a partition is a snapshot's.
	Snapshot bool
}

// Backlogs returns the backlog of each of the member's tables, sorted by name.
func (l *Link) Backlogs(ctx context.Context) ([]*Backlog, error) {
	p, err := l.Now(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := l.Tables(ctx)
	if err != nil {
		return nil, err
	}
	spans, err := l.unwritten(ctx, p)
	if err != nil {
		return nil, err
	}
	byTopic := map[string]*Backlog{}
	for topic, name := range p.tables {
		byTopic[topic] = &Backlog{Name: name, Topic: topic, Table: tables[topic], Since: p.since[topic]}
	}
	if err := l.countExpired(ctx, spans, byTopic); err != nil {
		return nil, err
	}
	err = l.countRecords(ctx, spans, byTopic)
	return slices.SortedFunc(maps.Values(byTopic), func(a, b *Backlog) int { return strings.Compare(a.Name.String(), b.Name.String()) }), err
}

// estimate counts each of some offsets as a row.
func (b *Backlog) estimate(offsets int64) {
	b.Rows += offsets
	b.Estimated = true
}

// countExpired counts what the topics no longer hold of the spans, which the target lacks all the same, and takes that out of them.
func (l *Link) countExpired(ctx context.Context, spans []kafka.Span, byTopic map[string]*Backlog) error {
	topics := map[string]bool{}
	for _, s := range spans {
		topics[s.Topic] = true
	}
	starts, err := kafka.List(ctx, l.client, kafka.Starts, slices.Collect(maps.Keys(topics))...)
	for i, s := range spans {
		if int(s.Partition) < len(starts[s.Topic]) && starts[s.Topic][s.Partition] > s.From {
			spans[i].From = min(starts[s.Topic][s.Partition], s.To)
			byTopic[s.Topic].estimate(spans[i].From - s.From)
		}
	}
	return err
}

// countRecords reads the spans, for countTime at most.
func (l *Link) countRecords(ctx context.Context, spans []kafka.Span, byTopic map[string]*Backlog) error {
	type progress struct {
		kafka.Span // what is left
		begun      bool
	}
	partitions := map[target.Partition]*progress{}
	for _, s := range spans {
		partitions[target.Partition{Topic: s.Topic, Number: s.Partition}] = &progress{Span: s}
	}
	var reader target.Reader
	deadline, late := time.Now().Add(countTime), false
	err := kafka.Read(ctx, l.kafka, spans, func(record *kgo.Record) bool {
		b, p := byTopic[record.Topic], partitions[target.Partition{Topic: record.Topic, Number: record.Partition}]
		p.From = record.Offset + 1
		if record.Value == nil {
			return true
		}
		b.Rows++
		if !p.begun {
			p.begun = true
			op, committed := reader.Origin(b.Table, record)
			b.Snapshot = b.Snapshot || op == envelope.Read
			if b.Since.IsZero() || committed.Before(b.Since) {
				b.Since = committed
			}
		}
		late = b.Rows%1024 == 0 && time.Now().After(deadline)
		return !late
	})
	for _, p := range partitions {
		if late && p.To-p.From > 1 { // the last offset is a marker's
			byTopic[p.Topic].estimate(p.To - p.From)
		}
	}
	return err
}
