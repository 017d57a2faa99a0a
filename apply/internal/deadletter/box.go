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

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// Settings is the dead_letters section of the configuration.
type Settings struct {
	Enabled bool `koanf:"enabled"`
	// Limit is how many letters a group may have before apply stops.
	Limit int `koanf:"limit"`
}

// Box is one group's letters.
type Box struct {
	Settings
	Kafka      config.Kafka
	Job, Group string
	Status     *status.Recorder
	// Stored counts the letters that this process has written.
	Stored atomic.Int64

	// mu guards letters, which are those in the topic before the offset next.
	mu      sync.Mutex
	letters map[string]*Letter
	next    int64
}

func (b *Box) topic() string { return b.Job + "-millrace-dead-letters" }

// Create creates the topic if it is missing.
func (b *Box) Create(ctx context.Context) error {
	client, err := kafka.Connect(ctx, b.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	b.mu.Lock()
	b.letters, b.next = nil, 0 // the topic may have been deleted since the last run
	b.mu.Unlock()
	return kafka.Ensure(ctx, client, map[string]kafka.TopicSettings{b.topic(): kafka.Compacted})
}

// List returns the letters, oldest first.
func (b *Box) List(ctx context.Context) ([]*Letter, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.letters == nil {
		b.letters = map[string]*Letter{}
	}
	var unread error
	next, err := kafka.Scan(ctx, b.Kafka, b.topic(), b.next, func(record *kgo.Record) {
		delete(b.letters, string(record.Key))
		if len(record.Headers) == 0 || record.Headers[0].Key != header { // a removal
			return
		}
		l := &Letter{}
		if err := control.Unmarshal(record.Headers[0].Value, version, l); err != nil {
			unread = fmt.Errorf("offset %d of %s cannot be read: %w", record.Offset, record.Topic, err)
		} else if l.Group == b.Group {
			b.letters[string(record.Key)] = l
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
	var requests, removals []*kgo.Record
	for _, request := range requestsFor(letters) {
		requests = append(requests, request.Record(b.Job))
	}
	for _, l := range letters {
		removals = append(removals, &kgo.Record{Topic: b.topic(), Key: []byte(l.key())})
	}
	if err := kafka.Put(ctx, b.Kafka, requests...); err != nil {
		return err
	}
	return kafka.Put(ctx, b.Kafka, removals...)
}

// requestsFor gathers the letters' keys into one repair for each table and form of its key. A resync of the table covers its later letters.
func requestsFor(letters []*Letter) (requests []control.Request) {
	for _, l := range letters {
		i := slices.IndexFunc(requests, func(r control.Request) bool {
			return slices.Contains(r.Resync, l.Table) ||
				r.Repair != nil && l.Repair != nil && r.Repair.Table == l.Table && reflect.DeepEqual(r.Repair.Columns, l.Repair.Columns)
		})
		switch {
		case i < 0 && l.Repair == nil:
			requests = append(requests, control.Request{Resync: []schema.Name{l.Table}})
		case i < 0:
			requests = append(requests, control.Request{Repair: new(*l.Repair)})
		case requests[i].Repair != nil:
			requests[i].Repair.Keys = append(requests[i].Repair.Keys, l.Repair.Keys...)
		}
	}
	return requests
}
