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
	tables, err := l.stored(ctx)
	if err != nil {
		return nil, err
	}
	spans, err := l.unwritten(ctx, p)
	if err != nil {
		return nil, err
	}
	all, left := map[string]*Backlog{}, map[target.Partition]*kafka.Span{}
	for topic, name := range p.Tables {
		all[topic] = &Backlog{Name: name, Topic: topic, Table: tables[topic], Since: p.Since[topic]}
	}
	for _, s := range spans {
		left[target.Partition{Topic: s.Topic, Number: s.Partition}] = &s
	}
	var reader target.Reader
	begun, deadline, whole := map[*kafka.Span]bool{}, time.Now().Add(countTime), true
	err = kafka.Read(ctx, l.Kafka, spans, func(record *kgo.Record) bool {
		b, span := all[record.Topic], left[target.Partition{Topic: record.Topic, Number: record.Partition}]
		if span.From = record.Offset + 1; record.Value == nil {
			return true
		}
		if b.Rows++; !begun[span] {
			begun[span] = true
			op, at := reader.Origin(b.Table, record)
			if b.Snapshot = b.Snapshot || op == envelope.Read; b.Since.IsZero() || at.Before(b.Since) {
				b.Since = at
			}
		}
		whole = b.Rows%1024 > 0 || time.Now().Before(deadline)
		return whole
	})
	for _, span := range left {
		if b := all[span.Topic]; !whole && span.To-span.From > 1 {
			b.Rows, b.Estimated = b.Rows+span.To-span.From, true
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *Backlog) int { return strings.Compare(a.Name.String(), b.Name.String()) }), err
}
