package consume

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	// bookInterval is how often marks follow the markers of quiet partitions, and the control offset is stored.
	bookInterval = time.Second
	// auditEvery is the number of those intervals between two looks at the target.
	auditEvery = 5
	// catalogTimeout is how a connection that has silently died is noticed.
	catalogTimeout = 30 * time.Second
)

// keepBooks does what no record sets off. Saving the member's place also notices a target that was restored while the source is quiet.
func (m *Member) keepBooks(ctx context.Context) error {
	saved := int64(0)
	for round := 1; service.Sleep(ctx, bookInterval); round++ {
		auditing := round%auditEvery == 0
		if done := m.nudge(); done == saved && !auditing {
			continue
		}
		place, epochs, marks, ok := m.takeStock()
		if !ok {
			break
		}
		if err := m.withCatalog(ctx, func(ctx context.Context) error { return m.catalog.Save(ctx, place, epochs, marks) }); err != nil {
			return err
		}
		saved = place.Control
	}
	return ctx.Err()
}

func (m *Member) withCatalog(ctx context.Context, do func(context.Context) error) error {
	m.catalogMu.Lock()
	defer m.catalogMu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	return do(ctx)
}

// nudge has marks follow the markers, and returns controlDone.
func (m *Member) nudge() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.partitions {
		p.overdue = p.position > p.mark
		m.schedule(p)
	}
	return m.controlDone()
}

// takeStock returns what the member knows to be committed, unless it is stopping.
func (m *Member) takeStock() (place target.Place, epochs map[string]int64, marks map[target.Partition]int64, ok bool) {
	m.gate.Lock()
	defer m.gate.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	place, epochs, marks = m.place, map[string]int64{}, map[target.Partition]int64{}
	place.Control = m.controlDone()
	for topic, t := range m.tables {
		if t.Table != nil {
			epochs[topic] = t.Epoch
		}
	}
	for id, p := range m.partitions {
		marks[id] = p.mark
	}
	return place, epochs, marks, !m.stopping
}
