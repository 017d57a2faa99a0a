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

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Version is the format of the state's records.
const Version = 1

// Topic returns the name of a job's state topic.
func Topic(job string) string { return job + "-millrace-state" }

// The keys of the state topic.
const (
	jobKey      = "job"
	commitKey   = "commit"
	tornKey     = "torn"
	startKey    = "start"
	tablePrefix = "table/"
	xaPrefix    = "xa/"
)

// State is the latest record of each key.
type State struct {
	// Job is nil before a job's first commit.
	Job      *Job
	Tables   []*Table
	Prepared map[string]*Prepared
	// Commit is the transaction that wrote Job, and commitEnd the offset after the later of their records.
	Commit    *Commit
	commitEnd int64
	// Torn is set once a transaction has been found that may be committed in some partitions and aborted in others.
	Torn bool
}

// Record is one write to the state topic. A nil Value deletes the key.
type Record struct{ Key, Value []byte }

func record[T Job | Table | Prepared | Commit](key string, value *T) Record {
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
	t.Version = Version
	if t.Phase == Gone && t.Epoch == 0 {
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
	stored := p.Without(func(rows Rows) bool { return rows.Secret })
	stored.Version = Version
	return record(xaPrefix+xid, &stored)
}

// Present returns the captured tables that exist, sorted by name.
func (s *State) Present() []*Table {
	tables := slices.DeleteFunc(slices.Clone(s.Tables), func(t *Table) bool { return !t.Present() })
	slices.SortFunc(tables, func(a, b *Table) int { return strings.Compare(a.Name.String(), b.Name.String()) })
	return tables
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

// ReadTo returns the state as of the committed records below an offset.
func ReadTo(ctx context.Context, settings config.Kafka, job string, end int64) (*State, error) {
	return read(ctx, settings, kafka.Read, kafka.Span{Topic: Topic(job), To: end})
}

func read(ctx context.Context, settings config.Kafka, reader kafka.Reader, span kafka.Span) (*State, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	latest, commitEnd := map[string][]byte{}, int64(0)
	if err := reader(ctx, settings, []kafka.Span{span}, func(record *kgo.Record) bool {
		switch kafka.Keep(latest, record); string(record.Key) {
		case jobKey: // an earlier Commit is not this one's
			delete(latest, commitKey)
			fallthrough
		case commitKey:
			commitEnd = record.Offset + 1
		}
		return true
	}); err != nil {
		return nil, err
	}
	s, err := parse(latest)
	if err == nil {
		s.commitEnd = commitEnd
	}
	return s, err
}

// parse reads the latest value of each key.
func parse(latest map[string][]byte) (*State, error) {
	s := &State{Prepared: map[string]*Prepared{}}
	for key, value := range latest {
		var err error
		switch xid, isXA := strings.CutPrefix(key, xaPrefix); {
		case value == nil:
		case key == jobKey:
			s.Job = &Job{}
			err = control.Unmarshal(value, Version, s.Job)
		case key == commitKey:
			s.Commit = &Commit{}
			err = control.Unmarshal(value, Version, s.Commit)
		case key == tornKey:
			s.Torn = true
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
