package state

import (
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/schema"
)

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

// Without returns a copy in which some rows count as lost.
func (p Prepared) Without(drop func(Rows) bool) Prepared {
	kept := Prepared{Lost: slices.Clone(p.Lost)}
	for _, rows := range p.Rows {
		if !drop(rows) {
			kept.Rows = append(kept.Rows, rows)
		} else if !slices.Contains(kept.Lost, rows.Table) {
			kept.Lost = append(kept.Lost, rows.Table)
		}
	}
	return kept
}
