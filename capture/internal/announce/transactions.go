package announce

import (
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Counts returns the envelopes of the current transaction so far, by table.
func (a *Announcer) Counts() []state.Count { return a.counts }

// ResumeTransaction counts on from where an earlier run left the transaction that begins.
func (a *Announcer) ResumeTransaction(counts []state.Count) {
	if a.Transactions {
		a.counts = slices.Clone(counts)
	}
}

// Place gives src the place of a table's next envelope in the transaction. Before the first, it adds the BEGIN. Count must follow.
func (a *Announcer) Place(batch *publish.Batch, id string, table schema.Name, src *envelope.Source) {
	if len(a.counts) == 0 {
		key, value := a.transactions.Begin(id, src.CommitMicros)
		batch.AddSide(a.transactions.Topic(), key, value)
	}
	src.Transaction, src.TotalOrder, src.TableOrder = id, 1, 1
	for _, count := range a.counts {
		src.TotalOrder += count.Events
		if count.Table == table {
			src.TableOrder += count.Events
		}
	}
}

// Count adds the envelopes that were written after Place.
func (a *Announcer) Count(table schema.Name, events int64) {
	if i := slices.IndexFunc(a.counts, func(count state.Count) bool { return count.Table == table }); i >= 0 {
		a.counts[i].Events += events
	} else {
		a.counts = append(a.counts, state.Count{Table: table, Events: events})
	}
}

// EndTransaction adds the END of a transaction that has Counts.
func (a *Announcer) EndTransaction(batch *publish.Batch, id string, commitMicros int64) {
	counts := make([]envelope.TableCount, len(a.counts))
	for i, count := range a.counts {
		counts[i] = envelope.TableCount{Name: count.Table, Events: count.Events}
	}
	key, value := a.transactions.End(id, commitMicros, counts)
	batch.AddSide(a.transactions.Topic(), key, value)
	a.counts = a.counts[:0]
}
