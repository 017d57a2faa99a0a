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

// byLookups looks up each range of the source in the target, key by key. That misses the target's extra rows.
// So it then reads the target, and looks in the source for the keys of the buckets that have more than were found.
func (t *table) byLookups(ctx context.Context) error {
	var mu sync.Mutex
	balance := new(buckets)
	weigh := func(d *form.Digest, copies int64) {
		mu.Lock()
		defer mu.Unlock()
		balance[bucketAt(d, 0)].sum += uint64(copies) * d.KeySum()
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
			whole = (balance[bucketAt(d, 0)].sum == 0 || w.rows.add(d, 1, setLimit)) && whole
		})
		if err == nil {
			err = t.source.lookUp(ctx, w, w.rows.uneven(), false, func(_ int, d *form.Digest) { w.rows.add(d, -1, setLimit) })
		}
		t.suspects.add(w.rows.uneven(), !whole)
		return err
	})
}
