package consume

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Watch follows a process's members, one run after another.
type Watch struct {
	Status *status.Recorder

	in     atomic.Int64
	mu     sync.Mutex
	member *Member          // nil between runs
	out    map[string]int64 // by topic
	last   status.Progress
	reader target.Reader
}

func (w *Watch) attach(m *Member) (detach func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.member = m
	w.Status.Enter(status.Streaming)
	return func() {
		w.Progress()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.member, w.last.Partitions = nil, 0
	}
}

func (w *Watch) wrote(topic string, records int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		w.out = map[string]int64{}
	}
	w.out[topic] += records
	w.last.Out += records
}

// Progress returns how far the running member is, or how far the last one came.
func (w *Watch) Progress() status.Progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.member; m != nil {
		m.mu.Lock()
		w.look(m)
		m.mu.Unlock()
	}
	w.last.In = w.in.Load()
	return w.last
}

func (w *Watch) look(m *Member) {
	now := status.Progress{AsOf: time.Now(), Out: w.last.Out, Partitions: int64(len(m.partitions))}
	behind := func(since time.Time) {
		if since.Before(now.AsOf) {
			now.AsOf = since
		}
	}
	if len(m.unrun) > 0 {
		behind(m.unrun[0].published)
	}
	for topic, t := range m.tables {
		if !t.Active() {
			continue
		}
		table := status.Table{Name: t.Shape.Name.String(), Topic: topic, Target: t.Target.String(), Out: w.out[topic]}
		for _, p := range t.partitions {
			oldest := p.writing
			if oldest == nil && len(p.queue) > 0 {
				oldest = p.queue[0]
			}
			if oldest != nil {
				_, committed := w.reader.Origin(t.Table, oldest)
				behind(committed)
			} else if p.end > p.fetched { // the next fetch is on its way
				behind(w.last.AsOf)
			}
			table.LagRecords += max(p.end-p.position, 0)
		}
		now.Tables, now.LagRecords = append(now.Tables, table), now.LagRecords+table.LagRecords
	}
	slices.SortFunc(now.Tables, func(a, b status.Table) int { return strings.Compare(a.Name, b.Name) })
	w.last = now
}
