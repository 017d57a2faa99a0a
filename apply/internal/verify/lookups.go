package verify

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
)

// keyBalance sums up the hashes of keys, by bucket. Where the same keys were added and subtracted, it is zero.
type keyBalance struct {
	mu   sync.Mutex // guards sums while they change
	sums [bucketCount]uint64
}

func (b *keyBalance) add(d *form.Digest, copies int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sums[bucketAt(d, 0)] += uint64(copies) * d.KeySum()
}

// byLookups is for keys that the sides order differently, such as text. A range of one side is then none of the other.
//
// It looks up the keys of each range of the source in the target. That cannot find the target's extra rows. So it
// notes in a balance which keys it found, and subtracts all that the target has. Buckets that are not zero hold the rest.
func (t *table) byLookups(ctx context.Context) error {
	balance := &keyBalance{}
	if err := t.walk(ctx, t.source, func(ctx context.Context, w *worker, keys side.Range) error {
		if err := t.readSource(ctx, w, keys); err != nil {
			return err
		}
		err := t.owned.lookUp(ctx, w, w.rows.uneven(), leaveOut, func(_ int, d *form.Digest) {
			w.rows.add(d, -1)
			balance.add(d, 1)
		})
		t.suspects.add(&w.rows)
		return err
	}); err != nil {
		return err
	}
	if err := t.walk(ctx, t.owned, func(ctx context.Context, w *worker, keys side.Range) error {
		return t.owned.read(ctx, w, t.owned.Within(keys), func(d *form.Digest) { balance.add(d, -1) })
	}); err != nil {
		return err
	}
	if balance.sums == [bucketCount]uint64{} {
		return nil
	}
	return t.findExtra(ctx, balance)
}

// findExtra looks up in the source the target's keys whose buckets are out of balance.
func (t *table) findExtra(ctx context.Context, balance *keyBalance) error {
	return t.walk(ctx, t.owned, func(ctx context.Context, w *worker, keys side.Range) error {
		w.rows.reset()
		if err := t.owned.read(ctx, w, t.owned.Within(keys), func(d *form.Digest) {
			if balance.sums[bucketAt(d, 0)] != 0 {
				w.rows.add(d, -1)
			}
		}); err != nil {
			return err
		}
		err := t.source.lookUp(ctx, w, w.rows.uneven(), leaveOut, func(_ int, d *form.Digest) { w.rows.add(d, 1) })
		t.suspects.add(&w.rows)
		return err
	})
}
