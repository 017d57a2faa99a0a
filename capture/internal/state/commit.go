package state

import (
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Commit says where the records of one Kafka transaction lie.
type Commit struct {
	Version int `json:"version"`
	// Ends has the offset after its last record in each partition, or 0 where it has none.
	Ends kafka.Offsets `json:"ends"`
}

// CommitRecord returns the record that each transaction of capture ends with.
func CommitRecord(ends kafka.Offsets) Record { return record(commitKey, &Commit{Version, ends}) }

// MendingRecord returns the record that stands while capture writes the commit markers of some partitions, or for nil its removal.
func MendingRecord(ends kafka.Offsets) Record {
	if ends == nil {
		return Record{Key: []byte(mendingKey)}
	}
	return record(mendingKey, &Commit{Version, ends})
}
