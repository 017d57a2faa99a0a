package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
)

// errEnough ends the scan of a table that only a resync can repair.
var errEnough = errors.New("enough differences")

// scan finds the suspects in the cheapest way that the key allows, and has them judged.
func (t *table) scan(ctx context.Context) (err error) {
	switch {
	case !t.walkable:
		err = t.byBuckets(ctx)
	case slices.EqualFunc(t.source.Key, t.target.Key, side.Alike):
		err = t.byRanges(ctx)
	default:
		err = t.byLookups(ctx)
	}
	if err == nil {
		err = t.judgeSuspects(ctx)
	}
	if errors.Is(err, errEnough) {
		t.result.Cut = true
		return nil
	}
	return err
}

// byRanges is for keys that both sides have in the same order. It reads the same range of each.
func (t *table) byRanges(ctx context.Context) error {
	return t.walk(ctx, t.source, func(ctx context.Context, w *worker, keys side.Range) error {
		if err := t.readSource(ctx, w, keys); err != nil {
			return err
		}
		err := t.owned.read(ctx, w, t.owned.Within(keys), func(d *form.Digest) { w.rows.add(d, -1) })
		t.suspects.add(&w.rows)
		return err
	})
}

// readSource makes a range of the source the worker's set.
func (t *table) readSource(ctx context.Context, w *worker, keys side.Range) error {
	var rows int64
	w.rows.reset()
	err := t.source.read(ctx, w, t.source.Within(keys), func(d *form.Digest) {
		rows++
		w.rows.add(d, 1)
	})
	t.countRows(rows)
	return err
}

// walk hands each range of one side to a worker. Once the suspects are many, it lets the workers finish, and judges those first.
func (t *table) walk(ctx context.Context, r *reader, do func(context.Context, *worker, side.Range) error) error {
	pool, ranges := t.run.pool, side.Walk{View: &r.View}
	for last := false; !last; {
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(t.run.Workers)
		var err error
		for !last && !t.suspects.many() {
			var keys side.Range
			if err = pool.with(groupCtx, func(w *worker) (err error) {
				keys, err = ranges.Next(groupCtx, r.conn(w), r.portion())
				return err
			}); err != nil {
				break
			}
			last = keys.Last()
			group.Go(func() error { return pool.with(groupCtx, func(w *worker) error { return do(groupCtx, w, keys) }) })
		}
		if err := cmp.Or(group.Wait(), err); err != nil { // a worker's error comes first, since it cancels the rest
			return err
		}
		if err := t.judgeIfMany(ctx); err != nil {
			return err
		}
	}
	return nil
}
