package catchup

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Window is what capture publishes about one table from some time on.
type Window struct {
	link  *Link
	topic string
	from  kafka.Offsets
}

// Watch opens a window on a table's topic. It asks only Kafka, and so is for any goroutine, as the window is.
func (l *Link) Watch(ctx context.Context, topic string) (*Window, error) {
	from, err := kafka.List(ctx, l.client, kafka.StableEnds, topic, control.Topic(l.target.Job))
	return &Window{link: l, topic: topic, from: from}, err
}

// Read visits the table's barriers and the values of its records until now, in no common order.
func (w *Window) Read(ctx context.Context, barrier func(*control.Barrier), change func(value []byte)) error {
	// Not the stable ends: the markers of a commit reach its topics one by one.
	ends, err := kafka.List(ctx, w.link.client, kafka.Ends, w.topic, control.Topic(w.link.target.Job))
	if err != nil {
		return err
	}
	var spans []kafka.Span
	for topic, starts := range w.from {
		for partition := range min(len(starts), len(ends[topic])) { // a barrier precedes a new partition
			spans = append(spans, kafka.Span{Topic: topic, Partition: int32(partition), From: starts[partition], To: ends[topic][partition]})
		}
	}
	return kafka.Read(ctx, w.link.kafka, spans, func(record *kgo.Record) bool {
		switch {
		case record.Value == nil:
		case record.Topic == w.topic:
			change(record.Value)
		default:
			if b, err := control.Parse(record.Value); err == nil && w.concerns(b) {
				barrier(b)
			}
		}
		return true
	})
}

func (w *Window) concerns(b *control.Barrier) bool {
	return b.Action == control.Restart || slices.ContainsFunc(b.Epochs, func(at control.Epoch) bool { return at.Topic == w.topic })
}
