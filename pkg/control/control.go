// Package control defines what capture tells apply besides rows: the barriers
// in a job's control topic.
//
// A table's history is cut into epochs. Each record carries its epoch in a
// header, and a barrier starts the next one. Apply runs a barrier once, when it
// has written everything before it on every partition, and nothing after it.
package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Version is the format of barriers.
const Version = 1

// EpochHeader holds a record's epoch, in decimal.
const EpochHeader = "millrace.epoch"

// EpochOf returns a record's epoch, or 0 if it has none.
func EpochOf(r *kgo.Record) int64 {
	if len(r.Headers) == 0 || r.Headers[0].Key != EpochHeader {
		return 0
	}
	epoch, _ := strconv.ParseInt(string(r.Headers[0].Value), 10, 64)
	return epoch
}

// Topic returns the name of a job's control topic. It has no dot, so a pattern for the job's table topics leaves it out.
func Topic(job string) string { return job + "-millrace-control" }

// Action is what a barrier does to the target.
type Action string

// The actions.
const (
	// Replace starts from no rows: a new table, a truncated one or a re-created one.
	Replace Action = "replace"
	// Alter changes the columns and keeps the rows.
	Alter Action = "alter"
	// Stage starts a resync. The records that follow build a new copy beside the target.
	Stage Action = "stage"
	// Swap ends a resync: the target becomes equal to the new copy.
	Swap Action = "swap"
	// Follow runs foreign-key actions, whose rows the binlog leaves out.
	Follow Action = "cascade"
	// End says that the table is no longer captured. Its target stays, and its topic may be deleted.
	End Action = "end"
	// Restart belongs to no table. After it, each table's first barrier has a
	// layout and starts from no rows, so a group with a gap can skip to here.
	Restart Action = "restart"
)

// Barrier is one record of the control topic.
type Barrier struct {
	Version int    `json:"version"`
	Action  Action `json:"action"`
	// Epochs has one entry, except for a cascade.
	Epochs []Epoch `json:"epochs"`
	// Statement is set when DDL, and not a snapshot, is behind a Replace.
	Statement bool `json:"statement,omitempty"`
	// Layout is nil when the table's records look as they did before.
	*Layout
	// From and Fill go with Alter. For each column, they give its former index,
	// or -1 and the value that the old rows got.
	From    []int      `json:"from,omitempty"`
	Fill    schema.Row `json:"fill,omitempty"`
	Cascade *Cascade   `json:"cascade,omitempty"`
	// Answers goes with Restart: the offset after the requests that it answers.
	Answers int64 `json:"answers,omitempty"`
}

// Epoch says where a barrier falls in one table's topic.
type Epoch struct {
	Table schema.Name `json:"table"`
	Topic string      `json:"topic"`
	// Number rises by one with each of the table's barriers.
	Number int64 `json:"number"`
	// Offsets has one entry per partition: records of earlier epochs lie below it.
	Offsets []int64 `json:"offsets"`
}

// Layout says how to read a table's records.
type Layout struct {
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id"`
	envelope.Encoding
	Shape *schema.Table `json:"shape"`
	// MaskedKey is set if rules stand between the source's values and the key.
	MaskedKey bool `json:"masked_key,omitempty"`
	// KeySchema and ValueSchema are the Avro schemas, for other consumers.
	KeySchema   string `json:"key_schema,omitempty"`
	ValueSchema string `json:"value_schema,omitempty"`
}

// Cascade is a run of foreign-key actions.
type Cascade struct {
	// Links are the foreign keys that the steps can reach, at any depth.
	Links []Link `json:"links"`
	Steps []Step `json:"steps"`
	// CommitMicros is the time of the last commit among the steps.
	CommitMicros int64 `json:"commit_us,omitempty"`
}

// Link is a foreign key. Tables are named by topic, and columns by index.
type Link struct {
	Child   string `json:"child"`
	Columns []int  `json:"columns"`
	// Parent is empty if that table is not captured.
	Parent        string        `json:"parent,omitempty"`
	ParentColumns []int         `json:"parent_columns"`
	OnDelete      schema.Action `json:"on_delete,omitempty"`
	OnUpdate      schema.Action `json:"on_update,omitempty"`
	// Folded says, for each column, whether MySQL ignores the case of its ASCII letters.
	Folded []bool `json:"folded"`
}

// Action returns what the link does when its parent row is deleted, or else updated.
func (l *Link) Action(deleted bool) schema.Action {
	if deleted {
		return l.OnDelete
	}
	return l.OnUpdate
}

// Step is a set of parent keys that went away or changed.
type Step struct {
	Link int          `json:"link"`
	Old  []schema.Row `json:"old"`
	// New is empty for deletes.
	New []schema.Row `json:"new,omitempty"`
}

// Key returns the barrier's key in the compacted control topic. Layouts stay for
// good. The other barriers of a table share a key, and age out as its records do.
func (b *Barrier) Key() []byte {
	if b.Action == Restart {
		return []byte(Restart)
	}
	if b.Layout != nil {
		return fmt.Appendf(nil, "layout/%s/%d", b.Topic, b.Epochs[0].Number)
	}
	return []byte("action/" + b.Epochs[0].Topic)
}

// Parse reads a barrier.
func Parse(value []byte) (*Barrier, error) {
	b := &Barrier{}
	if err := Unmarshal(value, Version, b); err != nil {
		return nil, err
	}
	if !b.complete() {
		return nil, fmt.Errorf("the %q barrier is incomplete", b.Action)
	}
	return b, nil
}

// ErrNewer means that a later release wrote a record.
var ErrNewer = errors.New("upgrade Millrace")

// Unmarshal reads a stored JSON record whose "version" must be the given one.
func Unmarshal[T any](value []byte, version int, into *T) error {
	var stamp struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(value, &stamp); err != nil || stamp.Version == 0 {
		return errors.New("it was not written by Millrace")
	}
	if stamp.Version > version {
		return fmt.Errorf("it has format version %d and this release reads up to %d: %w", stamp.Version, version, ErrNewer)
	}
	err := json.Unmarshal(value, into)
	if err != nil {
		*into = *new(T) // the fields before the fault are filled in
	}
	return err
}
