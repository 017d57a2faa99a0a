package snapshot

import (
	"context"
	"slices"
	"sync"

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

// Pool is the set of workers.
type Pool struct {
	server   *source.Server
	settings Settings
	throttle *service.Throttle
	chunks   chan *Chunk

	mu    sync.Mutex // guards queue and wake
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
	const envelopeBytes = 400 // about what encoding adds to a row
	l := &Load{shape: shape, repair: progress.Repair, decoder: decoder, out: out, foreignKeys: foreignKeyColumns(shape), planned: progress.After}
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
