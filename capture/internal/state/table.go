package state

import (
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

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

// Present reports whether the table is captured and exists.
func (t *Table) Present() bool { return t.Captured && t.Phase != Gone }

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
