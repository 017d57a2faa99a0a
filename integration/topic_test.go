package integration

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const epochHeader = "millrace.epoch"

// topic works for the tables whose names need no escaping.
func (j *job) topic(table string) string {
	return j.name + "." + j.name + "." + table
}

// stableOffsets returns, for each partition that holds anything, how far a read_committed consumer can read.
func (j *job) stableOffsets(topic string) (map[int32]int64, error) {
	listed, err := admin.ListCommittedOffsets(j.t.Context(), topic)
	if err == nil {
		err = listed.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("list the offsets of %s: %w", topic, err)
	}
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			ends[o.Partition] = o.Offset
		}
	})
	return ends, nil
}

// topicSize sums the stable offsets of a table's topic, in which markers and aborted records count too.
func (j *job) topicSize(table string) (sum int64, err error) {
	ends, err := j.stableOffsets(j.topic(table))
	for _, end := range ends {
		sum += end
	}
	return sum, err
}

// awaitOffsets waits until a table's topic has grown to a size.
func (j *job) awaitOffsets(table string, size int64) {
	j.t.Helper()
	j.await("records of "+table, func() error {
		sum, err := j.topicSize(table)
		if err != nil {
			return err
		}
		return unless(sum >= size, "%d offsets of %d", sum, size)
	})
}

// eachRecord visits the records that are committed by now, in order within each partition.
func (j *job) eachRecord(topic string, visit func(*kgo.Record)) {
	j.t.Helper()
	var ends map[int32]int64
	j.await("topic "+topic, func() (err error) {
		ends, err = j.stableOffsets(topic)
		return err
	})
	// The last offset of a partition is a transaction's marker, so only a consumer that sees markers reaches it.
	consumer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	must(j.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(j.t.Context(), patience)
	defer cancel()
	for len(ends) > 0 {
		fetches := consumer.PollFetches(ctx)
		must(j.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			end := ends[r.Partition]
			if r.Offset < end && !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset+1 >= end {
				delete(ends, r.Partition)
			}
		})
	}
}

func header(r *kgo.Record, key string) []byte {
	for _, h := range r.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// awaitRecords returns the records of a topic, once it has at least count.
func (j *job) awaitRecords(topic string, count int) (records []*kgo.Record) {
	j.t.Helper()
	j.await("records in "+topic, func() error {
		records = nil
		j.eachRecord(topic, func(r *kgo.Record) { records = append(records, r) })
		return unless(len(records) >= count, "%d of %d", len(records), count)
	})
	return records
}

// awaitHolding returns the records whose value holds a text, once there are at least count.
func (j *job) awaitHolding(topic, text string, count int) (records []*kgo.Record) {
	j.t.Helper()
	j.await(text+" in "+topic, func() error {
		records = slices.DeleteFunc(j.awaitRecords(topic, 1), func(r *kgo.Record) bool { return !bytes.Contains(r.Value, []byte(text)) })
		return unless(len(records) >= count, "%d of %d", len(records), count)
	})
	return records
}

func (j *job) lastRecord(topic, keyPart string) (last *kgo.Record) {
	j.t.Helper()
	j.eachRecord(topic, func(r *kgo.Record) {
		if strings.Contains(string(r.Key), keyPart) {
			last = r
		}
	})
	return last
}

// putRecords creates a topic unless it exists, and writes records to the partitions that they name.
func (j *job) putRecords(topic string, partitions int32, records ...*kgo.Record) {
	j.t.Helper()
	_, _ = admin.CreateTopic(j.t.Context(), partitions, 1, nil, topic)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(j.t, err)
	defer client.Close()
	must(j.t, client.ProduceSync(j.t.Context(), records...).FirstErr())
}

func (j *job) topics(ctx context.Context) ([]string, error) {
	listed, err := admin.ListTopics(ctx)
	return slices.DeleteFunc(listed.Names(), func(topic string) bool {
		return !strings.HasPrefix(topic, j.name+".") && !strings.HasPrefix(topic, j.name+"-")
	}), err
}

func (j *job) growTopic(table string, partitions int) {
	j.t.Helper()
	grown, err := admin.UpdatePartitions(j.t.Context(), partitions, j.topic(table))
	must(j.t, err)
	must(j.t, grown.Error())
}

func (j *job) deleteRecords(topic string) {
	j.t.Helper()
	ends, err := admin.ListEndOffsets(j.t.Context(), topic)
	must(j.t, err)
	deleted, err := admin.DeleteRecords(j.t.Context(), ends.Offsets())
	must(j.t, err)
	must(j.t, deleted.Error())
}

func (j *job) deleteTopic(topic string) {
	j.t.Helper()
	deleted, err := admin.DeleteTopic(j.t.Context(), topic)
	must(j.t, err)
	must(j.t, deleted.Err)
	j.await("the topic to go", func() error {
		listed, err := admin.ListTopics(j.t.Context())
		return unless(err == nil && !listed.Has(topic), "still listed: %v", err)
	})
}

func (j *job) recreateTopic(topic string) {
	j.t.Helper()
	j.deleteTopic(topic)
	j.await("the new topic", func() error {
		_, err := admin.CreateTopic(j.t.Context(), 1, 1, nil, topic)
		return err
	})
}
