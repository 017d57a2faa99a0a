package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
)

// setLimit bounds a rowSet. It holds the largest range, and more extra rows than a repair takes.
const setLimit = 100_000

// errEnough ends the scan of a table that only a resync can repair.
var errEnough = errors.New("enough differences")

// scan compares the rows in the cheapest way that the key allows.
func (t *table) scan(ctx context.Context) (err error) {
	t.differing = map[string]bool{}
	switch {
	case !t.walkable:
		err = t.byBuckets(ctx)
	case slices.EqualFunc(t.source.Key, t.target.Key, side.Alike):
		err = t.walk(ctx, t.source, t.compareRange)
	default:
		err = t.byLookups(ctx)
	}
	if err == nil {
		err = t.judgeSuspects(ctx)
	}
	if t.result.Cut = errors.Is(err, errEnough); t.result.Cut {
		return nil
	}
	return err
}

type rangeWork func(ctx context.Context, w *worker, from, to side.Bound) error

// walk hands each range of one side to a worker. It stops in between to judge, once the suspects are many.
func (t *table) walk(ctx context.Context, r *reader, do rangeWork) error {
	ranges := side.Walk{View: &r.View}
	for last := false; !last; {
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(t.Workers)
		var err error
		for !last && err == nil && !t.suspects.many() {
			var from, to side.Bound
			err = t.with(groupCtx, func(w *worker) (err error) {
				from, to, err = ranges.Next(groupCtx, r.conn(w), r.portion())
				return err
			})
			if last = to == nil; err == nil {
				group.Go(func() error { return t.with(groupCtx, func(w *worker) error { return do(groupCtx, w, from, to) }) })
			}
		}
		if err = cmp.Or(group.Wait(), err); err == nil && t.suspects.many() {
			err = t.judgeSuspects(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readRange puts a range of the source into the worker's set.
func (t *table) readRange(ctx context.Context, w *worker, from, to side.Bound) (whole bool, err error) {
	var rows int64
	w.rows.reset()
	whole = true
	err = t.source.read(ctx, w, t.source.Between(from, to), func(d *form.Digest) {
		rows, whole = rows+1, w.rows.add(d, 1, setLimit) && whole
	})
	t.count(rows)
	return whole, err
}

func (t *table) count(rows int64) {
	t.rows.Add(rows)
	t.compared.Add(rows)
}

// compareRange is for keys that both sides have in the same order.
func (t *table) compareRange(ctx context.Context, w *worker, from, to side.Bound) error {
	whole, err := t.readRange(ctx, w, from, to)
	if err == nil {
		err = t.owned.read(ctx, w, t.owned.Between(from, to), func(d *form.Digest) { whole = w.rows.add(d, -1, setLimit) && whole })
	}
	t.suspects.add(w.rows.uneven(), !whole)
	return err
}

// buckets holds a tally for each share of the keys.
type buckets [1 << 16]tally

func bucketOf(d *form.Digest) uint16 { return uint16(d.KeySum()) }

// byLookups looks up each range of the source in the target, key by key. That misses the target's extra rows.
// So it then reads the target, and looks in the source for the keys of the buckets that have more than were found.
func (t *table) byLookups(ctx context.Context) error {
	var mu sync.Mutex
	balance := new(buckets)
	weigh := func(d *form.Digest, copies int64) {
		mu.Lock()
		defer mu.Unlock()
		balance[bucketOf(d)].sum += uint64(copies) * d.KeySum()
	}
	err := t.walk(ctx, t.source, func(ctx context.Context, w *worker, from, to side.Bound) error {
		whole, err := t.readRange(ctx, w, from, to)
		if err == nil {
			err = t.owned.lookUp(ctx, w, w.rows.uneven(), false, func(_ int, d *form.Digest) {
				w.rows.add(d, -1, setLimit)
				weigh(d, 1)
			})
		}
		t.suspects.add(w.rows.uneven(), !whole)
		return err
	})
	if err == nil {
		err = t.walk(ctx, t.owned, func(ctx context.Context, w *worker, from, to side.Bound) error {
			return t.owned.read(ctx, w, t.owned.Between(from, to), func(d *form.Digest) { weigh(d, -1) })
		})
	}
	if err != nil || *balance == (buckets{}) {
		return err
	}
	return t.walk(ctx, t.owned, func(ctx context.Context, w *worker, from, to side.Bound) error {
		w.rows.reset()
		whole := true
		err := t.owned.read(ctx, w, t.owned.Between(from, to), func(d *form.Digest) {
			whole = (balance[bucketOf(d)].sum == 0 || w.rows.add(d, 1, setLimit)) && whole
		})
		if err == nil {
			err = t.source.lookUp(ctx, w, w.rows.uneven(), false, func(_ int, d *form.Digest) { w.rows.add(d, -1, setLimit) })
		}
		t.suspects.add(w.rows.uneven(), !whole)
		return err
	})
}

// both reads the whole of each side, at the same time, so that few changes fall between the two.
func (t *table) both(ctx context.Context, w *worker, source, target func(*form.Digest)) error {
	var group errgroup.Group
	group.Go(func() error { return t.source.read(ctx, w, nil, source) })
	group.Go(func() error { return t.owned.read(ctx, w, nil, target) })
	return group.Wait()
}

// byBuckets needs no key and no order. It sums up both sides by bucket, and reads them again for the rows of the buckets that differ.
func (t *table) byBuckets(ctx context.Context) error {
	source, target := new(buckets), new(buckets)
	err := t.with(ctx, func(w *worker) error {
		return t.both(ctx, w, func(d *form.Digest) {
			source[bucketOf(d)].add(d, 1)
			t.count(1)
		}, func(d *form.Digest) { target[bucketOf(d)].add(d, 1) })
	})
	for next := 0; err == nil && next < len(source); {
		var chosen [len(source)]bool
		var rows int64
		for ; next < len(source) && rows < setLimit/2; next++ {
			if chosen[next] = source[next] != target[next]; chosen[next] {
				rows += source[next].copies + target[next].copies
			}
		}
		if rows > 0 {
			err = t.with(ctx, func(w *worker) error { return t.compareBuckets(ctx, w, chosen[:]) })
		}
		if err == nil && t.suspects.many() {
			err = t.judgeSuspects(ctx)
		}
	}
	return err
}

func (t *table) compareBuckets(ctx context.Context, w *worker, chosen []bool) error {
	var mu sync.Mutex
	whole := true
	adding := func(copies int64) func(*form.Digest) {
		return func(d *form.Digest) {
			if chosen[bucketOf(d)] {
				mu.Lock()
				defer mu.Unlock()
				whole = w.rows.add(d, copies, setLimit) && whole
			}
		}
	}
	w.rows.reset()
	err := t.both(ctx, w, adding(1), adding(-1))
	for i, net := range w.rows.tallies {
		if t.tolerates(net.copies) {
			w.rows.tallies[i] = tally{}
		}
	}
	t.suspects.add(w.rows.uneven(), !whole)
	return err
}

// tolerates reports whether the target may have this many copies fewer than the source.
// If it had rows before and has no key, nothing tells those from extra ones.
func (t *table) tolerates(fewer int64) bool {
	return fewer < 0 && t.stored.Shared && t.form.Shape.Keyless()
}
