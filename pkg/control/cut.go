package control

import (
	"maps"

	"github.com/millrace-cdc/millrace/schema"
)

// CutTopic returns the name of the topic that holds a job's cuts.
func CutTopic(job string) string { return job + "-millrace-cuts" }

// RecentCuts is a number of offsets, back from the end of the cut topic, that reaches past any aborted commits to a real one.
const RecentCuts = 100

// Cut says how far a job's topics reach at one point of what capture publishes. It lists only
// the topics that have grown since the cut before it, and commits with their records.
type Cut struct {
	Version int `json:"version"`
	// Ends is by topic. The control topic is among them.
	Ends map[string]Extent `json:"ends,omitempty"`
	// First is set on a job's first cut, before which nothing was published.
	First bool `json:"first,omitempty"`
	// Records counts the records since the cut before.
	Records int `json:"records,omitempty"`
	// Partial is set if the point lies inside a source transaction, so the source never had this state.
	Partial bool `json:"partial,omitempty"`
	// Alone is set if the cut holds just one barrier, which may change a table's columns.
	Alone bool `json:"alone,omitempty"`
	// Answers is set after a Request with Sync: the offset after the requests that it answers.
	// Unsettled are then the tables that wait for a snapshot or are in one.
	Answers   int64         `json:"answers,omitempty"`
	Unsettled []schema.Name `json:"unsettled,omitempty"`
}

// Extent is the offset after the last record, for each partition of a topic.
type Extent struct {
	TopicID string  `json:"id"`
	Offsets []int64 `json:"offsets"`
}

// At returns the extent's offset in a partition of the topic with that id, or 0.
func (e Extent) At(topicID string, partition int32) int64 {
	if e.TopicID != topicID || int(partition) >= len(e.Offsets) {
		return 0
	}
	return e.Offsets[partition]
}

// Extend makes c reach as far as a later cut.
func (c *Cut) Extend(later *Cut) {
	if c.Ends == nil {
		c.Ends = map[string]Extent{}
	}
	maps.Copy(c.Ends, later.Ends)
	c.Records, c.Partial = c.Records+later.Records, later.Partial
}
