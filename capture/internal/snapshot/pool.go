// Package snapshot reads tables in chunks, in parallel and without locks. It
// brackets each chunk with two places in the binlog. The sequencer uses them
// to fit the chunk into the stream, or has it read again.
package snapshot

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Settings is the snapshot section of the configuration.
type Settings struct {
	ChunkRows      int `koanf:"chunk_rows"`
	Workers        int `koanf:"workers"`
	service.Limits `koanf:",squash"`
}

// chunkBytes bounds a chunk's memory, give or take one row.
const chunkBytes = 8 << 20

// Load is one pass over one table shape.
type Load struct {
	// shape is the source's.
	shape *schema.Table
	// repair holds the keys to read, if not all.
	repair      []schema.Row
	decoder     *decode.Table
	out         *publish.Table
	stop        chan struct{}
	foreignKeys [][]int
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
func (l *Load) Cancel() { close(l.stop) }

func (l *Load) cancelled() bool {
	select {
	case <-l.stop:
		return true
	default:
		return false
	}
}

// Chunk is a part of a table, encoded and waiting for a verdict.
type Chunk struct {
	Load *Load
	// The chunk holds the keys after From, up to To. Last is set for the table's end.
	From, To state.Bound
	Last     bool
	// The read saw everything before Low, and nothing after High.
	Low  source.LowMark
	High source.Point
	// Continued is set on the later chunks of a keyless table, which belong to the read that the first one began.
	Continued bool

	Rows *publish.Batch
	// Read counts the rows that were read, before any filter, and bytes their size.
	Read, bytes int
	// found collects the published keys, in a repair.
	found map[string]bool
	// Facts and References are gathered if the table has foreign-key actions.
	Facts      state.Facts
	References []Reference
	ZeroDates  int64
	// Err is a failure that a DDL statement before High would explain.
	Err error

	verdict chan bool
}

// Accept tells the worker to go on. The caller takes over the rows.
func (c *Chunk) Accept() { c.verdict <- true }

// Refuse drops the chunk. Unless its load is cancelled, it is read again.
func (c *Chunk) Refuse() {
	c.Rows.Release()
	c.verdict <- false
}

// Pool is the set of workers.
type Pool struct {
	server   *source.Server
	settings Settings
	throttle *service.Throttle
	chunks   chan *Chunk

	mu    sync.Mutex
	queue []*Load
	wake  chan struct{} // closed and replaced when the queue grows
}

// NewPool returns a pool that does nothing before Run.
func NewPool(server *source.Server, settings Settings, throttle *service.Throttle) *Pool {
	return &Pool{server: server, settings: settings, throttle: throttle, chunks: make(chan *Chunk, settings.Workers), wake: make(chan struct{})}
}

// Chunks delivers what the workers read. Each chunk must be accepted or refused.
func (p *Pool) Chunks() <-chan *Chunk { return p.chunks }

// Start begins to read a table, after the progress so far.
func (p *Pool) Start(shape *schema.Table, decoder *decode.Table, out *publish.Table, progress state.Snapshot) *Load {
	const envelopeBytes = 400
	l := &Load{shape: shape, repair: progress.Repair, decoder: decoder, out: out, stop: make(chan struct{}), foreignKeys: foreignKeyColumns(shape), planned: progress.After}
	l.rowBytes.Store(progress.RowBytes + envelopeBytes)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, l)
	close(p.wake)
	p.wake = make(chan struct{})
	return l
}

// next takes the loads in turn, so a large table holds up no other. With none, it returns a channel to wait on.
func (p *Pool) next() (*Load, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		return nil, p.wake
	}
	l := p.queue[0]
	p.queue = append(p.queue[1:], l)
	return l, nil
}

func (p *Pool) remove(l *Load) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = slices.DeleteFunc(p.queue, func(other *Load) bool { return other == l })
}

// Run works until ctx ends or a connection fails.
func (p *Pool) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for range p.settings.Workers {
		group.Go(func() error { return (&worker{Pool: p}).run(ctx) })
	}
	return group.Wait()
}
