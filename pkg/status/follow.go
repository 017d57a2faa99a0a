package status

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Follow keeps up with the other processes' reports, for Pipeline, until ctx ends.
func (r *Recorder) Follow(ctx context.Context, settings config.Kafka) {
	for ctx.Err() == nil {
		client, err := kafka.Connect(ctx, settings, kgo.ConsumeTopics(Topic(r.report.Job)), kgo.MetadataMinAge(time.Second))
		if err == nil {
			for fetches := kafka.Poll(ctx, client); fetches.Err() == nil; fetches = kafka.Poll(ctx, client) {
				r.mu.Lock()
				fetches.EachRecord(func(record *kgo.Record) { kafka.Keep(r.others, record) })
				r.mu.Unlock()
			}
			client.Close()
		}
		service.Sleep(ctx, heartbeat)
	}
}

// parsedTables is a list of tables, and the record's value that it was read from.
type parsedTables struct {
	value  []byte
	tables []Table
}

// Pipeline returns this process's report and, while Follow runs, those of the others.
func (r *Recorder) Pipeline() *Pipeline {
	self := r.Report()
	r.mu.Lock()
	others, before := maps.Clone(r.others), r.parsed
	r.mu.Unlock()

	after := map[string]parsedTables{} // a new map, so that the lists of processes that are gone drop out
	p := assemble(others, self, func(key string, value []byte) []Table {
		list := before[key]
		if !bytes.Equal(list.value, value) {
			list = parsedTables{value, parseTables(value)}
		}
		after[key] = list
		return list.tables
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	r.parsed = after
	return p
}
