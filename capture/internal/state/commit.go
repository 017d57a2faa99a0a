package state

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Commit says where the records of one Kafka transaction lie. It is that transaction's last record.
type Commit struct {
	Version int `json:"version"`
	// Producer is the id that the job had then.
	Producer int64 `json:"producer"`
	// Ends has the offset after its last record in each partition, or 0 where it has none.
	Ends kafka.Offsets `json:"ends,omitempty"`
	// Cuts is an offset after every cut so far. A later one that is committed shows that the state has lost its end.
	Cuts int64 `json:"cuts"`
}

// Record returns the commit's record.
func (c Commit) Record() Record {
	c.Version = Version
	return record(commitKey, &c)
}

// TornRecord returns the record that makes the state torn, or its removal.
func TornRecord(torn bool) Record {
	if !torn {
		return Record{Key: []byte(tornKey)}
	}
	return bare(tornKey)
}

// StartRecord returns the record of a transaction that has no other.
// It has a value, since Redpanda would remove a tombstone that a reader then waits for.
func StartRecord() Record { return bare(startKey) }

// bare returns a record that says all with its key.
func bare(key string) Record { return Record{[]byte(key), fmt.Appendf(nil, `{"version":%d}`, Version)} }

// LastCommit returns the last Commit from one offset and below another, whatever its transaction's outcome, or nil.
func LastCommit(ctx context.Context, settings config.Kafka, job string, from, to int64) (*Commit, error) {
	found, err := read(ctx, settings, kafka.ReadUncommitted, kafka.Span{Topic: Topic(job), From: from, To: to})
	if err != nil {
		return nil, err
	}
	return found.Commit, nil
}

// AbortedCommit returns the last Commit after the state's own, or nil. end is that of the record up to which the state was read.
func (s *State) AbortedCommit(ctx context.Context, settings config.Kafka, job string, end int64) (*Commit, error) {
	if end-s.commitEnd <= 2 { // only a marker and that record follow
		return nil, nil
	}
	return LastCommit(ctx, settings, job, s.commitEnd, end)
}
