// Package deadletter keeps the rows that the target refuses, each with its cause, in a compacted topic.
package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// Version is the format of letters.
const Version = 1

// Topic returns the name of a job's dead-letter topic.
func Topic(job string) string { return job + "-millrace-dead-letters" }

// Settings is the dead_letters section of the configuration.
type Settings struct {
	Enabled bool `koanf:"enabled"`
	// Limit is how many letters a group may have before apply stops.
	Limit int `koanf:"limit"`
}

// header holds a Letter, as JSON. The record's value is the refused envelope, and its key names the group and the place.
const header = "millrace.letter"

// Letter tells of one refused row.
type Letter struct {
	Version int         `json:"version"`
	Group   string      `json:"group"`
	Time    time.Time   `json:"time"`
	Table   schema.Name `json:"table"`
	Target  string      `json:"target"`
	Key     string      `json:"key"`
	Cause   string      `json:"cause"`

	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// Repair asks for the row again. It is nil if that takes a resync.
	Repair *control.Repair `json:"repair,omitempty"`
}

// key is the same when a write is tried again, so that a row has one letter.
func (l *Letter) key() string {
	return fmt.Sprintf("%s/%s/%d/%d", l.Group, l.Topic, l.Partition, l.Offset)
}

// Box is one group's letters.
type Box struct {
	Settings
	Kafka      config.Kafka
	Job, Group string
	Status     *status.Recorder
	// Stored counts the letters that this process has written.
	Stored atomic.Int64

	// mu guards letters, which is the topic up to next.
	mu      sync.Mutex
	letters map[string]*Letter
	next    int64
}

// Create creates the topic if it is missing.
func (b *Box) Create(ctx context.Context) error {
	client, err := kafka.Connect(ctx, b.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	b.mu.Lock()
	b.letters, b.next = nil, 0 // it may be a new one
	b.mu.Unlock()
	return kafka.Ensure(ctx, client, map[string]kafka.TopicSettings{Topic(b.Job): kafka.Compacted})
}

// List returns the letters, oldest first.
func (b *Box) List(ctx context.Context) ([]*Letter, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.letters == nil {
		b.letters = map[string]*Letter{}
	}
	var unread error
	next, err := kafka.Scan(ctx, b.Kafka, Topic(b.Job), b.next, func(record *kgo.Record) {
		delete(b.letters, string(record.Key))
		if l := new(Letter); len(record.Headers) > 0 && record.Headers[0].Key == header {
			if err := control.Unmarshal(record.Headers[0].Value, Version, l); err != nil {
				unread = fmt.Errorf("offset %d of %s cannot be read: %w", record.Offset, record.Topic, err)
			} else if l.Group == b.Group {
				b.letters[string(record.Key)] = l
			}
		}
	})
	if err = cmp.Or(err, unread); err == nil {
		b.next = next
	} else if !errors.Is(err, kafka.ErrNoTopic) {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(b.letters), func(a, b *Letter) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Offset, b.Offset)) }), nil
}

// Replay has capture send the rows of some letters again, as the source has them now, and removes
// the letters. So no newer row is overwritten. A row that is refused again gets a new letter.
func (b *Box) Replay(ctx context.Context, letters []*Letter) error {
	var requests []control.Request
	var removals, records []*kgo.Record
	for _, l := range letters {
		removals = append(removals, &kgo.Record{Topic: Topic(b.Job), Key: []byte(l.key())})
		i := slices.IndexFunc(requests, func(r control.Request) bool {
			return slices.Contains(r.Resync, l.Table) ||
				r.Repair != nil && l.Repair != nil && r.Repair.Table == l.Table && reflect.DeepEqual(r.Repair.Columns, l.Repair.Columns)
		})
		switch {
		case i < 0 && l.Repair == nil:
			requests = append(requests, control.Request{Resync: []schema.Name{l.Table}})
		case i < 0:
			requests = append(requests, control.Request{Repair: l.Repair})
		case requests[i].Repair != nil:
			requests[i].Repair.Keys = append(requests[i].Repair.Keys, l.Repair.Keys...)
		}
	}
	for _, request := range requests {
		records = append(records, request.Record(b.Job))
	}
	if err := kafka.Put(ctx, b.Kafka, records...); err != nil {
		return err
	}
	return kafka.Put(ctx, b.Kafka, removals...)
}
