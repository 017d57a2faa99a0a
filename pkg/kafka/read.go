package kafka

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Span is a run of offsets in one partition: from From, and below To.
type Span struct {
	Topic     string
	Partition int32
	From, To  int64
}

// Reader visits the records in some spans, one to a partition, until visit returns false.
// Records that have expired are passed over.
type Reader func(ctx context.Context, settings config.Kafka, spans []Span, visit func(*kgo.Record) bool) error

// Read is the Reader of committed records.
func Read(ctx context.Context, settings config.Kafka, spans []Span, visit func(*kgo.Record) bool) error {
	return read(ctx, settings, kgo.ReadCommitted(), spans, func(r *kgo.Record) bool { return r.Attrs.IsControl() || visit(r) })
}

// ReadUncommitted is the Reader that also visits records which are aborted, or open.
func ReadUncommitted(ctx context.Context, settings config.Kafka, spans []Span, visit func(*kgo.Record) bool) error {
	return read(ctx, settings, kgo.ReadUncommitted(), spans, func(r *kgo.Record) bool { return r.Attrs.IsControl() || visit(r) })
}

// read visits markers too.
func read(ctx context.Context, settings config.Kafka, level kgo.IsolationLevel, spans []Span, visit func(*kgo.Record) bool) error {
	starts, unread := map[string]map[int32]kgo.Offset{}, spanEnds{}
	for _, s := range spans {
		if s.From >= s.To {
			continue
		}
		if starts[s.Topic] == nil {
			starts[s.Topic] = map[int32]kgo.Offset{}
		}
		starts[s.Topic][s.Partition] = kgo.NewOffset().At(s.From)
		unread[Partition{s.Topic, s.Partition}] = s.To
	}
	if len(unread) == 0 {
		return nil
	}
	client, err := Connect(ctx, settings, kgo.ConsumePartitions(starts), kgo.FetchMaxWait(100*time.Millisecond), kgo.FetchMaxBytes(4<<20),
		kgo.FetchIsolationLevel(level), kgo.KeepControlRecords()) // the last offset may be a marker's
	if err != nil {
		return err
	}
	defer client.Close()
	for len(unread) > 0 {
		fetches, came := pollFor(ctx, client, time.Second)
		if !came {
			if err := unread.dropExpired(ctx, client); err != nil {
				return err
			}
		}
		if failed := fetches.Errors(); len(failed) > 0 {
			return fmt.Errorf("read %s: %w", cmp.Or(failed[0].Topic, spans[0].Topic), Classify(failed[0].Err))
		}
		for record := range fetches.RecordsAll() {
			at := Partition{record.Topic, record.Partition}
			end, open := unread[at]
			if record.Offset < end && !visit(record) {
				return nil
			}
			if open && record.Offset+1 >= end {
				delete(unread, at)
				client.PauseFetchPartitions(map[string][]int32{at.Topic: {at.Number}})
			}
		}
	}
	return nil
}

// spanEnds holds the end of each span that is still being read.
type spanEnds map[Partition]int64

// dropExpired removes the spans that lie wholly before their partition's start. No record would come to end them.
func (e spanEnds) dropExpired(ctx context.Context, client *kgo.Client) error {
	topics := map[string]bool{}
	for at := range e {
		topics[at.Topic] = true
	}
	starts, err := List(ctx, client, Starts, slices.Collect(maps.Keys(topics))...)
	maps.DeleteFunc(e, func(at Partition, end int64) bool {
		return starts.At(at) >= end
	})
	return err
}

// Scan visits the committed records that a topic of one partition has now, from an offset on. It returns the offset after them.
func Scan(ctx context.Context, settings config.Kafka, topic string, from int64, visit func(*kgo.Record)) (end int64, err error) {
	client, err := Connect(ctx, settings)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	if err := Require(ctx, client, topic); err != nil {
		return 0, err
	}
	starts, err := List(ctx, client, Starts, topic)
	if err != nil {
		return 0, err
	}
	ends, err := List(ctx, client, StableEnds, topic)
	if err != nil {
		return 0, err
	}
	end = ends[topic][0]
	return end, Read(ctx, settings, []Span{{topic, 0, max(from, starts[topic][0]), end}}, func(record *kgo.Record) bool {
		visit(record)
		return true
	})
}

// Latest returns the last value of each key of a topic of one partition.
func Latest(ctx context.Context, settings config.Kafka, topic string) (map[string][]byte, error) {
	latest := map[string][]byte{}
	_, err := Scan(ctx, settings, topic, 0, func(record *kgo.Record) { Keep(latest, record) })
	return latest, err
}

// Keep brings the last values of a compacted topic up to date with a record.
func Keep(latest map[string][]byte, record *kgo.Record) {
	if record.Value == nil {
		delete(latest, string(record.Key))
	} else {
		latest[string(record.Key)] = bytes.Clone(record.Value) // or it would keep its whole fetch in memory
	}
}
