package deadletter

import (
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// version is the format of letters.
const version = 1

// header holds a Letter, as JSON. The record's value is the refused envelope, and its key names the group and the place.
const header = "millrace.letter"

// Letter tells of one refused row.
type Letter struct {
	Version int         `json:"version"`
	Group   string      `json:"group"`
	Time    time.Time   `json:"time"`
	Table   schema.Name `json:"table"`
	Target  string      `json:"target"`
	Key     string      `json:"key"`
	Cause   string      `json:"cause"`

	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// Repair asks for the row again. It is nil if that takes a resync.
	Repair *control.Repair `json:"repair,omitempty"`
}

// key is the same when a write is tried again, so that a row has one letter.
func (l *Letter) key() string {
	return fmt.Sprintf("%s/%s/%d/%d", l.Group, l.Topic, l.Partition, l.Offset)
}
