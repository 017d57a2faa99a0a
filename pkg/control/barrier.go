package control

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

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
	// Withheld names the source's columns that rules leave out.
	Withheld []string `json:"withheld,omitempty"`
	// KeySchema and ValueSchema are the Avro schemas, for other consumers.
	KeySchema   string `json:"key_schema,omitempty"`
	ValueSchema string `json:"value_schema,omitempty"`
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
