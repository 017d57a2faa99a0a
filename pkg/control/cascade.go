package control

import (
	"github.com/millrace-cdc/millrace/schema"
)

// Cascade is a run of foreign-key actions.
type Cascade struct {
	// Links are the foreign keys that the steps can reach, at any depth.
	Links []Link `json:"links"`
	Steps []Step `json:"steps"`
	// CommitMicros is the time of the last commit among the steps.
	CommitMicros int64 `json:"commit_us,omitempty"`
}

// Link is a foreign key. Tables are named by topic, and columns by index.
type Link struct {
	Child   string `json:"child"`
	Columns []int  `json:"columns"`
	// Parent is empty if that table is not captured.
	Parent        string        `json:"parent,omitempty"`
	ParentColumns []int         `json:"parent_columns"`
	OnDelete      schema.Action `json:"on_delete,omitempty"`
	OnUpdate      schema.Action `json:"on_update,omitempty"`
	// Folded says, for each column, whether MySQL ignores the case of its ASCII letters.
	Folded []bool `json:"folded"`
}

// Action returns what the link does when its parent row is deleted, or else updated.
func (l *Link) Action(deleted bool) schema.Action {
	if deleted {
		return l.OnDelete
	}
	return l.OnUpdate
}

// Step is a set of parent keys that went away or changed.
type Step struct {
	Link int          `json:"link"`
	Old  []schema.Row `json:"old"`
	// New is empty for deletes.
	New []schema.Row `json:"new,omitempty"`
}
