package consume

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/postgres"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	// bookInterval is how often marks follow the markers of quiet partitions, and the control offset is stored.
	bookInterval = time.Second
	// auditEvery is the number of those intervals between two looks at the target.
	auditEvery = 5
)

// keepBooks does what no record sets off.
func (m *Member) keepBooks(ctx context.Context) error {
	saved := int64(0)
	for round := 1; service.Sleep(ctx, bookInterval); round++ {
		done := m.takeStock()
		var err error
		m.catalogMu.Lock()
		if done > saved {
			saved, err = done, m.catalog.SaveControlOffset(ctx, done)
		}
		if err == nil && round%auditEvery == 0 {
			err = m.audit(ctx)
		}
		m.catalogMu.Unlock()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// takeStock updates the counters, and returns the offset in the control topic below which every barrier has run.
func (m *Member) takeStock() (done int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lag, done := int64(0), m.controlNext
	for _, p := range m.partitions {
		p.overdue = p.position > p.mark
		m.schedule(p)
		lag += max(p.end-p.position, 0)
	}
	for _, t := range m.tables {
		if len(t.pending) > 0 {
			done = min(done, t.pending[0].offset)
		}
	}
	m.Counters.Lag.Store(lag)
	m.Counters.Partitions.Store(int64(len(m.partitions)))
	return done
}

// audit notices a target that was restored while the source is quiet, and frees this member from a frozen one.
func (m *Member) audit(ctx context.Context) error {
	var topics []string
	written := map[postgres.Partition]int64{}
	m.mu.Lock()
	for id, p := range m.partitions {
		topics, written[id] = append(topics, id.Topic), p.mark
	}
	m.mu.Unlock()
	marks, err := m.catalog.Marks(ctx, topics)
	if err != nil {
		return err
	}
	for id, mark := range written {
		if marks[id] < mark {
			return postgres.ErrMoved
		}
	}
	return m.catalog.EndFrozen(ctx)
}
