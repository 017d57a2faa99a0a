package state

import (
	"maps"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Job is the position in the source.
type Job struct {
	Version  int             `json:"version"`
	Position source.Position `json:"position"`
	Partial
	// Cascades lie before Position, and have no barrier yet.
	Cascades []*control.Cascade `json:"cascades,omitempty"`
	// Statements lie before Position, and are not in the topic of schema changes yet.
	Statements []*Statement `json:"statements,omitempty"`
	// The ids tell the job's topics from later ones of the same names.
	ControlTopicID string `json:"control_topic_id"`
	RequestTopicID string `json:"request_topic_id"`
	// EpochBase is where a new table's epochs start. After lost or torn state it comes from the clock, and so lies above all earlier ones.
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

// Partial holds the source transactions after a position that are published in part. Each is named by its GTID, or else by its place.
type Partial struct {
	Inside map[string]Done `json:"inside,omitempty"`
	// Counts has those whose BEGIN is in the topic of transactions.
	Counts map[string][]Count `json:"counts,omitempty"`
}

// Done counts, for each table by its quoted name, the bytes of row images that are published. Unlike events, they are the same on a replica.
type Done map[string]int64

// Count is the number of a transaction's envelopes in one table.
type Count struct {
	Table  schema.Name `json:"table"`
	Events int64       `json:"events"`
}

// With returns a copy in which a transaction has come so far.
func (p Partial) With(id string, done Done, counts []Count) Partial {
	with := Partial{map[string]Done{}, map[string][]Count{}}
	maps.Copy(with.Inside, p.Inside)
	maps.Copy(with.Counts, p.Counts)
	with.Inside[id] = done
	if len(counts) > 0 {
		with.Counts[id] = counts
	}
	return with
}

// Remove forgets a transaction that is published to its end.
func (p Partial) Remove(id string) {
	delete(p.Inside, id)
	delete(p.Counts, id)
}

// Statement is DDL for the topic of schema changes.
type Statement struct {
	DB     string        `json:"db"`
	DDL    string        `json:"ddl,omitempty"`
	Tables []TableChange `json:"tables,omitempty"`

	File         string `json:"file"`
	Offset       int64  `json:"offset"`
	GTID         string `json:"gtid,omitempty"`
	CommitMicros int64  `json:"commit_us"`
	ServerID     uint32 `json:"server_id"`
	Thread       uint32 `json:"thread,omitempty"`
}

// TableChange is what a statement did to one table.
type TableChange struct {
	Type  envelope.ChangeType `json:"type"`
	Table schema.Name         `json:"table"`
	// Shape is the published one after the statement. Awaited is set while it is being read from the server.
	Shape   *schema.Table `json:"shape,omitempty"`
	Awaited bool          `json:"awaited,omitempty"`
}

// Stray is a table by the name under which rules hid some of its columns.
type Stray struct {
	Name   schema.Name `json:"name"`
	Hidden []string    `json:"hidden"`
}
