// Package state defines what capture stores in its compacted state topic. Each
// record commits in the same Kafka transaction as the rows that it accounts for.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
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

// Record is one write to the state topic. A nil Value deletes the key.
type Record struct{ Key, Value []byte }

func record[T Job | Table | Prepared](key string, value *T) Record {
	text, _ := json.Marshal(value) // these types always marshal
	return Record{[]byte(key), text}
}

// Record returns the job's record.
func (j Job) Record() Record {
	j.Version = Version
	return record(jobKey, &j)
}

// Record returns the table's record. One that is gone and was never published leaves none.
func (t Table) Record() Record {
	if t.Version = Version; t.Phase == Gone && t.Epoch == 0 {
		return Record{Key: []byte(tablePrefix + t.SQL())}
	}
	if t.SecretKey {
		t.Snapshot.After, t.Facts.Highest = nil, math.MaxInt64
	}
	return record(tablePrefix+t.SQL(), &t)
}

// PreparedRecord returns the record of an XA transaction, or for nil its removal.
func PreparedRecord(xid string, p *Prepared) Record {
	if p == nil {
		return Record{Key: []byte(xaPrefix + xid)}
	}
	stored := Prepared{Version: Version, Lost: slices.Clone(p.Lost)}
	for _, rows := range p.Rows {
		if !rows.Secret {
			stored.Rows = append(stored.Rows, rows)
		} else if !slices.Contains(stored.Lost, rows.Table) {
			stored.Lost = append(stored.Lost, rows.Table)
		}
	}
	return record(xaPrefix+xid, &stored)
}

// Read returns the state that a job last committed, without disturbing it.
func Read(ctx context.Context, settings config.Kafka, job string) (*State, error) {
	client, err := kafka.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := kafka.Require(ctx, client, Topic(job)); err != nil {
		return nil, err
	}
	ends, err := kafka.List(ctx, client, kafka.StableEnds, Topic(job))
	if err != nil {
		return nil, err
	}
	return ReadTo(ctx, settings, job, ends[Topic(job)][0]-1) // the last offset is a marker's, which Redpanda may have removed
}

// readTimeout bounds the reading of the whole topic.
const readTimeout = 2 * time.Minute

// ReadTo returns the state as of the records below an offset.
func ReadTo(ctx context.Context, settings config.Kafka, job string, end int64) (*State, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	latest := map[string][]byte{}
	if err := kafka.Read(ctx, settings, []kafka.Span{{Topic: Topic(job), To: end}}, func(record *kgo.Record) bool {
		kafka.Keep(latest, record)
		return true
	}); err != nil {
		return nil, err
	}
	return Parse(latest)
}

// Parse reads the latest value of each key.
func Parse(latest map[string][]byte) (*State, error) {
	s := &State{Prepared: map[string]*Prepared{}}
	for key, value := range latest {
		var err error
		switch xid, isXA := strings.CutPrefix(key, xaPrefix); {
		case value == nil:
		case key == jobKey:
			s.Job = &Job{}
			err = control.Unmarshal(value, Version, s.Job)
		case strings.HasPrefix(key, tablePrefix):
			t := &Table{}
			s.Tables, err = append(s.Tables, t), control.Unmarshal(value, Version, t)
			if err == nil && t.Phase != Unknown && t.Phase != Gone && !t.Shape.Valid() {
				err = errors.New("its table has no valid shape")
			}
		case isXA:
			s.Prepared[xid] = &Prepared{}
			err = control.Unmarshal(value, Version, s.Prepared[xid])
		}
		if err != nil {
			return nil, fmt.Errorf("the state record %q cannot be read: %w; unless a later release wrote it, delete the state topic and run `capture resync --all`", key, err)
		}
	}
	return s, nil
}
