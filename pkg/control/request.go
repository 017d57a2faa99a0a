package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// RequestTopic returns the topic through which requests reach capture.
func RequestTopic(job string) string { return job + "-millrace-requests" }

// Request asks capture for something. It waits in Kafka if capture is stopped.
type Request struct {
	Version int `json:"version"`
	// Resync names tables to snapshot again.
	Resync []schema.Name `json:"resync,omitempty"`
	// Patient lets a snapshot of theirs that is under way finish first, so that a stream of requests cannot starve it.
	Patient bool `json:"patient,omitempty"`
	// All asks for every table, after a Restart barrier. It repairs any gap.
	All    bool    `json:"all,omitempty"`
	Repair *Repair `json:"repair,omitempty"`
	// Sync asks for a Cut once everything that the source has committed by now, and every repair, is published.
	Sync bool  `json:"sync,omitempty"`
	Stop *Stop `json:"stop,omitempty"`
}

// MaxRepairKeys is the most keys that one table's repair takes. With more, the table is resynced.
const MaxRepairKeys = 20_000

// Repair asks for some rows to be read again. Capture publishes each as the source has it
// then, or its delete, in order with the changes. So a repair never overwrites a newer change.
type Repair struct {
	Table schema.Name `json:"table"`
	// Columns are the published key's, and each of Keys has a value for each of them.
	Columns []schema.Column `json:"columns"`
	Keys    []schema.Row    `json:"keys"`
}

// RepairOf returns the request that sends rows again, given their keys. Where they are too many, or have no key, it is a resync.
func RepairOf(shape *schema.Table, keys []schema.Row) Request {
	if shape.Keyless() || len(keys) > MaxRepairKeys {
		return Request{Resync: []schema.Name{shape.Name}}
	}
	repair := &Repair{Table: shape.Name, Keys: keys}
	for _, i := range shape.KeyColumns() {
		repair.Columns = append(repair.Columns, shape.Columns[i])
	}
	return Request{Repair: repair}
}

// Stop asks a job to end.
type Stop struct {
	// Run names the process that is meant, so that a request which it never read does not stop a later one.
	Run string `json:"run"`
	// At is a value of source.stop, or empty for the end of the current transaction.
	At string `json:"at,omitempty"`
	// Complete lets the snapshots finish first.
	Complete  bool   `json:"complete,omitempty"`
	Savepoint string `json:"savepoint,omitempty"`
	// Done is when the job stopped in answer to it.
	Done time.Time `json:"done,omitzero"`
}

// Send stores a request for a job.
func (r Request) Send(ctx context.Context, job string, settings config.Kafka) error {
	return kafka.Put(ctx, settings, r.Record(job))
}

// Record returns the request as its topic holds it.
func (r Request) Record(job string) *kgo.Record {
	r.Version = Version
	value, _ := json.Marshal(r) // its types always marshal
	return &kgo.Record{Topic: RequestTopic(job), Value: value}
}
