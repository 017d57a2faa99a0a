package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Outcomes says how one transaction has ended in its partitions.
type Outcomes struct {
	// Open are those where it has no marker.
	Open Offsets
	// Each of these is set if it holds for any other. Expired means that the marker is no longer there to read.
	Committed, Aborted, Expired bool
}

// ReadOutcomes reads the markers of a producer's transaction whose records end at some offsets. It passes over a partition
// that no longer reaches that far. It fails for an open one that may not be read, too. Open is nil until it is known.
func ReadOutcomes(ctx context.Context, settings config.Kafka, client *kgo.Client, producer int64, written Offsets) (found Outcomes, err error) {
	stable, ends, err := Bounds(ctx, client, written.Topics()...)
	if err != nil {
		return found, err
	}
	found.Open = Offsets{}
	var spans, further []Span
	unread := map[Partition]bool{}
	for at, end := range written.All() {
		switch {
		case end > ends.At(at):
		case end > stable.At(at):
			found.Open.Raise(at.Topic, at.Number, end)
			spans = append(spans, Span{at.Topic, at.Number, end - 1, end})
		case end < ends.At(at):
			spans, unread[at] = append(spans, Span{at.Topic, at.Number, end, end + 1}), true
		}
	}
	visit := func(r *kgo.Record) bool {
		var marker kmsg.ControlRecordKey
		switch at := (Partition{r.Topic, r.Partition}); {
		case !unread[at]:
		case r.ProducerID == producer && r.Attrs.IsControl() && marker.ReadFrom(r.Key) == nil:
			found.Committed = found.Committed || marker.Type == kmsg.ControlRecordKeyTypeCommit
			found.Aborted = found.Aborted || marker.Type == kmsg.ControlRecordKeyTypeAbort
			delete(unread, at)
		case r.Offset == written.At(at): // another producer came between
			further = append(further, Span{at.Topic, at.Number, r.Offset + 1, ends.At(at)})
		}
		return true
	}
	if err = read(ctx, settings, kgo.ReadUncommitted(), spans, visit); err == nil {
		err = read(ctx, settings, kgo.ReadUncommitted(), further, visit)
	}
	found.Expired = len(unread) > 0
	return found, err
}
