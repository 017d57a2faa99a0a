package snapshot

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
)

// Load is one pass over one table shape.
type Load struct {
	// shape is the source's, and foreignKeys has the columns of each of its foreign keys.
	shape       *schema.Table
	foreignKeys [][]int
	decoder     *decode.Table
	out         *publish.Table
	// repair holds the keys to read, if not all.
	repair    []schema.Row
	cancelled atomic.Bool

	// rowBytes is the latest guess at an encoded row's size.
	rowBytes atomic.Int64
	// dense is set while the key is an integer, and the latest chunk had at least every other value of its range.
	dense atomic.Bool

	mu       sync.Mutex  // held while a range is planned
	planned  state.Bound // the end of the ranges handed out
	finished bool        // the last range is handed out
}

// Table returns the name of the table.
func (l *Load) Table() schema.Name { return l.shape.Name }

// Cancel ends the load. Chunks that it still sends must be refused.
func (l *Load) Cancel() { l.cancelled.Store(true) }
