package sequence

import (
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/rules"
)

// table is a table's stored state, and what a run derives from it. One that is not captured
// is watched: its rows are read only for the foreign-key actions that they set off.
type table struct {
	state.Table
	// dirty is set while the next batch has yet to store it.
	dirty bool

	// decoder reads the rows of Shape. logged is decoder, bound to the table maps that have this layout.
	decoder *decode.Table
	logged  *decode.Logged
	layout  []byte

	// out writes them, with this encoding. It is nil unless the table is captured.
	out      *publish.Table
	encoding envelope.Encoding
	// layoutSent is set once a barrier of this run has told apply how to read out.
	layoutSent bool
	// records counts what this process has published of the table.
	records int64

	// ticket counts the requests for the shape. Only the answer to the last one holds.
	ticket int
	// misfit is why rows did not fit Shape. It ends the run if the server gives the same shape again.
	misfit error

	// changed is the last transaction with rows of this table, and done counts its bytes of row images.
	changed source.Point
	done    int64
	// held are changes that wait for the shape, or for the read of a keyless table.
	held []change
	// heldSinceEmpty is set while the shape is unknown, but held has every change since the table was empty. It then needs no snapshot.
	heldSinceEmpty bool

	pass pass

	// parents are its foreign keys, and children those that lead to it.
	parents, children []*link
	// sought is set once the table was looked for as a parent.
	sought bool
}

// pass is the snapshot of a table that is under way, or else its last one.
type pass struct {
	// load is nil unless the table is Loading.
	load *snapshot.Load
	// began is when this run took it up, and rowsBefore how many rows it had by then.
	began      time.Time
	rowsBefore int64
	// floor is where the tracking of changed keys starts. A chunk must have seen everything before it.
	floor source.Point
	// reading is set once a keyless table's read has found its place in the stream.
	reading bool
	// cascaded is the last transaction whose foreign-key actions on the table were published during a snapshot.
	cascaded source.Point
}

// known reports whether Shape is the table's shape at the stream's position.
func (t *table) known() bool { return t.Phase != state.Unknown && t.Phase != state.Gone }

func (t *table) log() *slog.Logger { return slog.With("table", t.Name.String()) }

// rules returns the rules of a table's shape, or nil.
func (t *table) rules() *rules.Plan {
	if t.out == nil {
		return nil
	}
	return t.out.Rules
}

// published returns where columns of the source are published unchanged, with -1 for one that is not.
func (t *table) published(columns []int) []int {
	all := slices.Clone(columns)
	if plan := t.rules(); plan != nil {
		for i, column := range columns {
			all[i] = plan.Copy(column)
		}
	}
	return all
}

// rekeyed reports whether the table is published under another key than the source's, or under its key in another form.
func (t *table) rekeyed() bool {
	return t.rules() != nil && !slices.Equal(t.published(t.Shape.KeyColumns()), t.out.Shape.KeyColumns())
}
