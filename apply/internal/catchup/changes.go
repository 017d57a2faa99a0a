package catchup

import (
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// Keep narrows a point to some tables, so that nobody waits for the others.
func (p *Point) Keep(wanted func(schema.Name) bool) {
	maps.DeleteFunc(p.Ends, func(topic string, _ []int64) bool { return !wanted(p.Tables[topic]) })
	maps.DeleteFunc(p.Epochs, func(topic string, _ int64) bool { return !wanted(p.Tables[topic]) })
}

// Window is what capture publishes about one table from some time on.
type Window struct {
	link       *Link
	job, topic string
	from       kafka.Offsets
}

// Watch opens a window on a table's topic. Unlike the link's other methods, it and the window's are for any goroutine.
func (l *Link) Watch(ctx context.Context, job, topic string) (*Window, error) {
	from, err := kafka.List(ctx, l.Client, kafka.StableEnds, topic, control.Topic(job))
	return &Window{l, job, topic, from}, err
}

// Read visits the table's barriers and the values of its records until now, in no common order. A Restart is every table's.
func (w *Window) Read(ctx context.Context, barrier func(*control.Barrier), change func(value []byte)) error {
	// Not the stable ends: the markers of a commit reach its topics one by one.
	ends, err := kafka.List(ctx, w.link.Client, kafka.Ends, w.topic, control.Topic(w.job))
	if err != nil {
		return err
	}
	var spans []kafka.Span
	for topic, starts := range w.from {
		for partition := range min(len(starts), len(ends[topic])) { // a barrier precedes a new partition
			spans = append(spans, kafka.Span{Topic: topic, Partition: int32(partition), From: starts[partition], To: ends[topic][partition]})
		}
	}
	return kafka.Read(ctx, w.link.Kafka, spans, func(record *kgo.Record) bool {
		if record.Topic == w.topic && record.Value != nil {
			change(record.Value)
		} else if b, err := control.Parse(record.Value); err == nil {
			concerns := b.Action == control.Restart
			for _, at := range b.Epochs {
				concerns = concerns || at.Topic == w.topic
			}
			if concerns {
				barrier(b)
			}
		}
		return true
	})
}
