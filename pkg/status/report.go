package status

import (
	"cmp"
	"time"
)

// Version is the format of the status topic's records.
const Version = 1

// The services.
const (
	Capture = "capture"
	Apply   = "apply"
)

// State is what a process is doing.
type State string

// The states.
const (
	Starting      State = "starting"
	Standby       State = "standby"
	Snapshotting  State = "snapshotting"
	Streaming     State = "streaming"
	Retrying      State = "retrying"
	Stopped       State = "stopped"
	SavepointDone State = "savepoint_done"
	Failed        State = "failed"
)

// Ended reports whether a process in this state has exited.
func (s State) Ended() bool { return s == Stopped || s == SavepointDone || s == Failed }

// Report is one process at one time.
type Report struct {
	Version int    `json:"version"`
	Service string `json:"service"`
	Job     string `json:"job"`
	// Group is apply's.
	Group string `json:"group,omitempty"`
	Host  string `json:"host"`
	// Run tells this process from every other.
	Run     string `json:"run"`
	Release string `json:"release"`
	// Server is the source's or the target's address, without the login.
	Server string `json:"server"`
	// Alerts is equal in processes that have the same alert rules and receivers.
	Alerts string `json:"alerts,omitempty"`
	// AfterFailure is set if the process is the first to replace one that failed. It then clears the alerts about that.
	AfterFailure bool `json:"after_failure,omitempty"`

	State State `json:"state"`
	// Cause says why the process failed, or is retrying.
	Cause   string    `json:"cause,omitempty"`
	Started time.Time `json:"started"`
	Stopped time.Time `json:"stopped,omitzero"`
	Time    time.Time `json:"time"`

	// Errors counts the failures since the process began, those that passed too.
	Errors int64 `json:"errors"`
	Progress
	// Events are the latest, oldest first.
	Events []Event `json:"events,omitempty"`
}

// Progress is the part of a report that the data path fills in. Its counts begin at 0 with the process.
type Progress struct {
	// Position is capture's place in the binlog.
	Position string `json:"position,omitempty"`
	// AsOf is the time up to which the process has passed on everything from its input. It is zero if unknown.
	AsOf time.Time `json:"as_of,omitzero"`
	// LagRecords is the number of offsets that apply's partitions are behind.
	LagRecords int64 `json:"lag_records,omitempty"`
	Partitions int64 `json:"partitions,omitempty"`
	// In counts the rows or records read, and Out the records committed to Kafka or to the target.
	In  int64 `json:"in"`
	Out int64 `json:"out"`
	// SnapshotRows counts the rows that snapshots have read.
	SnapshotRows int64 `json:"snapshot_rows,omitempty"`
	ZeroDates    int64 `json:"zero_dates,omitempty"`
	NULs         int64 `json:"nuls,omitempty"`
	DeadLetters  int64 `json:"dead_letters,omitempty"`
	// Tables are sorted by name.
	Tables []Table `json:"tables,omitempty"`
}

// Lag returns how far the process is behind its input. It goes on rising when the process is stuck or gone.
func (r *Report) Lag(now time.Time) time.Duration {
	switch r.State {
	case Standby:
		return 0
	case Streaming, Snapshotting: // the age of a report is no lag of a process at work
		now = r.Time
	}
	return max(now.Sub(cmp.Or(r.AsOf, r.Started)), 0)
}

const vanishedCause = "it gave no more sign of life: it was killed, is frozen, or cannot reach Kafka"

// Died turns the report of a process that vanished into that of a failed one.
func (r *Report) Died() { r.State, r.Stopped, r.Cause = Failed, r.Time, vanishedCause }

// Vanished reports whether the process ended without a last report.
func (r *Report) Vanished() bool { return r.State == Failed && r.Cause == vanishedCause }

// Phase is how far a table has come.
type Phase string

// The phases. In all but Live, a table is outside the guarantee of target.consistency: transaction.
const (
	Waiting   Phase = "waiting"
	Loading   Phase = "snapshotting"
	Resyncing Phase = "resyncing"
	Repairing Phase = "repairing"
	Live      Phase = "streaming"
)

// Table is one table, as one process sees it.
type Table struct {
	// Name is db.table in the source.
	Name  string `json:"name"`
	Topic string `json:"topic,omitempty"`
	// Target and LagRecords are apply's.
	Target     string `json:"target,omitempty"`
	LagRecords int64  `json:"lag_records,omitempty"`
	// Out counts the records that this process has published or written.
	Out int64 `json:"out,omitempty"`
	// The rest is capture's. Rows, Estimate and SecondsLeft are of the snapshot under way; the last is 0 while unknown.
	Phase       Phase `json:"phase,omitempty"`
	Rows        int64 `json:"rows,omitempty"`
	Estimate    int64 `json:"estimate,omitempty"`
	SecondsLeft int64 `json:"seconds_left,omitempty"`
}

// Event is something that an operator wants to know happened.
type Event struct {
	Time  time.Time `json:"time"`
	Kind  EventKind `json:"kind"`
	Table string    `json:"table,omitempty"`
	Text  string    `json:"text"`
}

// EventKind sorts events.
type EventKind string

// The kinds.
const (
	SchemaEvent EventKind = "schema"
	ErrorEvent  EventKind = "error"
)
