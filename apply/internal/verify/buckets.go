package verify

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
)

// both reads the whole of each side, at the same time, so that few changes fall between the two.
func (t *table) both(ctx context.Context, w *worker, source, target func(*form.Digest)) error {
	var group errgroup.Group
	group.Go(func() error { return t.source.read(ctx, w, nil, source) })
	group.Go(func() error { return t.owned.read(ctx, w, nil, target) })
	return group.Wait()
}

// sieve passes the rows whose bucket is chosen at each level. A level has its own 16 bits of the key's hash.
type sieve []*[len(buckets{})]bool

func bucketAt(d *form.Digest, level int) uint16 { return uint16(d.KeySum() >> (16 * level)) }

func (s sieve) passes(d *form.Digest) bool {
	for level, chosen := range s {
		if !chosen[bucketAt(d, level)] {
			return false
		}
	}
	return true
}

// weigh sums up the rows that pass by the buckets of the next level, and returns how many each has if its sums differ.
func (t *table) weigh(ctx context.Context, s sieve) (rows []int64, err error) {
	source, target := new(buckets), new(buckets)
	into := func(side *buckets) func(*form.Digest) {
		return func(d *form.Digest) {
			if side == source && len(s) == 0 {
				t.count(1)
			}
			if s.passes(d) {
				side[bucketAt(d, len(s))].add(d, 1)
			}
		}
	}
	err = t.with(ctx, func(w *worker) error { return t.both(ctx, w, into(source), into(target)) })
	rows = make([]int64, len(source))
	for i := range rows {
		if source[i] != target[i] {
			rows[i] = source[i].copies + target[i].copies
		}
	}
	return rows, err
}

// choose returns the next buckets that differ, until they have a number of rows, and takes them out of rows.
func choose(rows []int64, enough int64) (chosen *[len(buckets{})]bool, count int, total int64) {
	chosen = new([len(buckets{})]bool)
	for i := 0; i < len(rows) && total < enough; i++ {
		if chosen[i] = rows[i] > 0; chosen[i] {
			count, total, rows[i] = count+1, total+rows[i], 0
		}
	}
	return chosen, count, total
}

// byBuckets needs no key and no order. It sums up both sides by bucket, and reads them again for the rows of the
// buckets that differ. While those are many, it first sums them up by finer buckets, which saves passes.
func (t *table) byBuckets(ctx context.Context) error {
	const levels = 4
	var s sieve
	rows, err := t.weigh(ctx, s)
	for err == nil && len(s) < levels-1 {
		chosen, count, total := choose(slices.Clone(rows), math.MaxInt64)
		if total <= setLimit || count > len(rows)*2/3 {
			break
		}
		s = append(s, chosen)
		rows, err = t.weigh(ctx, s)
	}
	for err == nil {
		chosen, count, _ := choose(rows, setLimit/2)
		if count == 0 {
			break
		}
		if err = t.with(ctx, func(w *worker) error { return t.compareBuckets(ctx, w, append(slices.Clip(s), chosen)) }); err == nil && t.suspects.many() {
			err = t.judgeSuspects(ctx)
		}
	}
	return err
}

func (t *table) compareBuckets(ctx context.Context, w *worker, chosen sieve) error {
	var mu sync.Mutex
	whole := true
	adding := func(copies int64) func(*form.Digest) {
		return func(d *form.Digest) {
			if chosen.passes(d) {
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
