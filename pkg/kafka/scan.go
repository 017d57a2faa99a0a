package kafka

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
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

// Read visits the committed records in some spans, one to a partition, until visit returns false.
func Read(ctx context.Context, settings config.Kafka, spans []Span, visit func(*kgo.Record) bool) error {
	type place struct {
		topic     string
		partition int32
	}
	starts, ends := map[string]map[int32]kgo.Offset{}, map[place]int64{}
	for _, s := range spans {
		if s.From >= s.To {
			continue
		}
		if starts[s.Topic] == nil {
			starts[s.Topic] = map[int32]kgo.Offset{}
		}
		starts[s.Topic][s.Partition], ends[place{s.Topic, s.Partition}] = kgo.NewOffset().At(s.From), s.To
	}
	if len(ends) == 0 {
		return nil
	}
	client, err := Connect(ctx, settings, kgo.ConsumePartitions(starts), kgo.FetchMaxWait(100*time.Millisecond), kgo.FetchMaxBytes(4<<20),
		kgo.KeepControlRecords()) // the last offset may be a marker's
	if err != nil {
		return err
	}
	defer client.Close()
	for len(ends) > 0 {
		fetches := Poll(ctx, client)
		if failed := fetches.Errors(); len(failed) > 0 {
			return fmt.Errorf("read %s: %w", cmp.Or(failed[0].Topic, spans[0].Topic), Classify(failed[0].Err))
		}
		for record := range fetches.RecordsAll() {
			at := place{record.Topic, record.Partition}
			end, open := ends[at]
			if record.Offset < end && !record.Attrs.IsControl() && !visit(record) {
				return nil
			}
			if open && record.Offset+1 >= end {
				delete(ends, at)
				client.PauseFetchPartitions(map[string][]int32{at.topic: {at.partition}})
			}
		}
	}
	return nil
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

// Plain are the options of a producer that writes now and then, outside transactions, to topics of one partition.
var Plain = []kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(MaxBatchBytes),
	kgo.AllowIdempotentProduceCancellation()}

// Put writes records to one existing topic of one partition.
func Put(ctx context.Context, settings config.Kafka, records ...*kgo.Record) error {
	client, err := Connect(ctx, settings, Plain...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := Require(ctx, client, records[0].Topic); err != nil {
		return err
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("write to %s: %w", records[0].Topic, Classify(err))
	}
	return nil
}
