// Package state defines what capture stores in its compacted state topic. Each
// record commits in the same Kafka transaction as the rows that it accounts for.
package state

import (
	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// Version is the format of the state's records.
const Version = 1

// Topic returns the name of a job's state topic.
func Topic(job string) string { return job + "-millrace-state" }

// The keys of the state topic.
const (
	jobKey      = "job"
	tablePrefix = "table/"
	xaPrefix    = "xa/"
)

// State is the latest record of each key.
type State struct {
	// Job is nil before a job's first commit.
	Job      *Job
	Tables   []*Table
	Prepared map[string]*Prepared
}

// Job is the position in the source.
type Job struct {
	Version  int             `json:"version"`
	Position source.Position `json:"position"`
	// Inside holds the source transactions after Position that are published in
	// part. For each table it counts the bytes of row images done, which unlike
	// events are the same on a replica.
	Inside map[string]map[string]int64 `json:"inside,omitempty"`
	// Cascades lie before Position, and have no barrier yet.
	Cascades       []*control.Cascade `json:"cascades,omitempty"`
	ControlTopicID string             `json:"control_topic_id"`
	RequestTopicID string             `json:"request_topic_id"`
	// EpochBase is where a new table's epochs start. After lost state it comes from the clock, and so lies above all earlier ones.
	EpochBase int64 `json:"epoch_base,omitempty"`
	// Requests is the offset of the next request to read.
	Requests int64 `json:"requests,omitempty"`
	// Stop is a request that the job has yet to reach, and Stopped the one that ended its last run.
	Stop    *control.Stop `json:"stop,omitempty"`
	Stopped *control.Stop `json:"stopped,omitempty"`
	// Rewinds counts how often the job went back to a savepoint.
	Rewinds int64 `json:"rewinds,omitempty"`
	// ReplayTo is set after going back: a value of source.stop, for the place up to which changes are published a second time.
	ReplayTo string `json:"replay_to,omitempty"`
	// Strays are the tables with hidden columns that were renamed out of source.tables, by their present names, quoted.
	Strays map[string]Stray `json:"strays,omitempty"`
}

// Stray is a table by the name under which rules hid some of its columns.
type Stray struct {
	Name   schema.Name `json:"name"`
	Hidden []string    `json:"hidden"`
}

// Phase is how far a table has come.
type Phase string

// The phases.
const (
	// Unknown: the shape must be read from the server.
	Unknown Phase = "unknown"
	// Waiting: the shape is known, and the snapshot has not begun.
	Waiting Phase = "waiting"
	// Loading: the snapshot is under way, and changes flow.
	Loading Phase = "loading"
	// Live: changes flow.
	Live Phase = "live"
	// Gone: dropped, renamed or no longer matched. Its epoch is kept in case it comes back.
	Gone Phase = "gone"
)

// Table is one table that capture publishes, or watches because a foreign key of a published one leads to it.
type Table struct {
	Version int `json:"version"`
	schema.Name
	Captured bool          `json:"captured"`
	Phase    Phase         `json:"phase"`
	Shape    *schema.Table `json:"shape,omitempty"`
	// Assumed is set while Shape, read at the job's start, stands in for an earlier time.
	Assumed bool `json:"assumed,omitempty"`

	Topic kafka.Topic `json:"topic,omitzero"`
	// Encoding is that of the last layout. It is zero while apply does not know the table.
	Encoding envelope.Encoding `json:"encoding,omitzero"`
	Epoch    int64             `json:"epoch,omitempty"`

	// Rule is the fingerprint of the rules that Shape was published under.
	Rule string `json:"rule,omitempty"`
	// SecretKey is set if they hide a column of Shape's key. What tells of its values is then not stored, so a snapshot cannot resume.
	SecretKey bool `json:"secret_key,omitempty"`
	// Whole is set when the topic has had every row, through a snapshot or since the table was empty.
	Whole    bool     `json:"whole,omitempty"`
	Snapshot Snapshot `json:"snapshot,omitzero"`
	Facts    Facts    `json:"facts,omitzero"`
	// Unhooked is the source's Unix time from which InnoDB may not run the actions of the table's foreign keys, or 0.
	Unhooked int64 `json:"unhooked,omitempty"`
}

// Flowing reports whether the table's changes are published.
func (t *Table) Flowing() bool { return t.Captured && (t.Phase == Live || t.Phase == Loading) }

// Status returns the table as a report has it.
func (t *Table) Status() status.Table {
	report := status.Table{Name: t.Name.String(), Topic: t.Topic.Name, Phase: status.Loading, Rows: t.Snapshot.Rows, Estimate: max(t.Snapshot.Estimate, t.Snapshot.Rows)}
	switch {
	case t.Phase == Live:
		report.Phase, report.Rows, report.Estimate = status.Live, 0, 0
	case t.Phase != Loading:
		report.Phase, report.Rows = status.Waiting, 0
	case t.Snapshot.Repair != nil:
		report.Phase = status.Repairing
	case t.Snapshot.Staged:
		report.Phase = status.Resyncing
	}
	return report
}

// Snapshot is the progress of one pass over a table.
type Snapshot struct {
	// After is the key up to which the table is published.
	After Bound `json:"after,omitempty"`
	Rows  int64 `json:"rows,omitempty"`
	// Estimate and RowBytes are the server's guesses of the number and size of the rows.
	Estimate int64 `json:"estimate,omitempty"`
	RowBytes int64 `json:"row_bytes,omitempty"`
	// Staged is set for a resync.
	Staged bool `json:"staged,omitempty"`
	// Again is set when a change was missed during this pass, so another must follow.
	Again bool `json:"again,omitempty"`
	// Repair is set for a pass over these keys alone. After then counts those that are done.
	Repair []schema.Row `json:"repair,omitempty"`
}

// Bound is a key, as text for each column: hexadecimal for strings, digits for the rest. Only MySQL orders bounds.
type Bound []string

// Prepared is an XA transaction that waits for its commit.
type Prepared struct {
	Version int    `json:"version"`
	Rows    []Rows `json:"rows,omitempty"`
	// Lost are tables whose rows were too many to keep. The commit resyncs them.
	Lost []schema.Name `json:"lost,omitempty"`
}

// Rows is a row event with its table map.
type Rows struct {
	Table  schema.Name `json:"table"`
	Layout []byte      `json:"layout"`
	// Secret rows are stored as lost, since no rule has seen them yet.
	Secret bool `json:"-"`
	binlog.Rows
}
