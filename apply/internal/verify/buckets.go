package verify

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
)

// A row falls into a bucket by 16 bits of its key's hash. Each level takes the next 16, and so divides the rows anew.
const (
	bucketCount = 1 << 16
	levels      = 4
)

func bucketAt(d *form.Digest, level int) uint16 { return uint16(d.KeySum() >> (16 * level)) }

// selection is some of the buckets of one level.
type selection [bucketCount]bool

// sieve has a selection for each level so far. It passes the rows whose buckets are in all of them.
type sieve []*selection

func (s sieve) passes(d *form.Digest) bool {
	for level, chosen := range s {
		if !chosen[bucketAt(d, level)] {
			return false
		}
	}
	return true
}

// weights holds, for each bucket whose sides differ, the rows that they have in it together. For the others it has 0.
type weights []int64

// take returns the next buckets that differ, until they have enough rows, and removes them.
func (w weights) take(enough int64) (chosen *selection, buckets int, rows int64) {
	chosen = &selection{}
	for i := 0; i < len(w) && rows < enough; i++ {
		if w[i] > 0 {
			chosen[i], buckets, rows = true, buckets+1, rows+w[i]
			w[i] = 0
		}
	}
	return chosen, buckets, rows
}

// byBuckets needs no key and no order. It sums up both sides by bucket, and reads them again for the rows of
// the buckets that differ, as many at a time as a rowSet holds.
//
// In a large table, most of those rows are equal ones that merely share a bucket. So while they are too many for
// one pass, it first sums them up again by the next level. That does not help once most buckets differ.
func (t *table) byBuckets(ctx context.Context) error {
	var s sieve
	differing, err := t.weigh(ctx, s)
	for err == nil && len(s) < levels-1 {
		chosen, buckets, rows := slices.Clone(differing).take(math.MaxInt64)
		if rows <= setLimit || buckets > bucketCount*2/3 {
			break
		}
		s = append(s, chosen)
		differing, err = t.weigh(ctx, s)
	}
	for err == nil {
		chosen, buckets, _ := differing.take(setLimit / 2)
		if buckets == 0 {
			break
		}
		err = t.run.pool.with(ctx, func(w *worker) error { return t.compareRows(ctx, w, append(slices.Clip(s), chosen)) })
		if err == nil {
			err = t.judgeIfMany(ctx)
		}
	}
	return err
}

// weigh sums up the rows that pass a sieve, by the buckets of the next level.
func (t *table) weigh(ctx context.Context, s sieve) (weights, error) {
	level := len(s)
	source, target := make([]tally, bucketCount), make([]tally, bucketCount)
	add := func(tallies []tally, d *form.Digest) {
		if s.passes(d) {
			tallies[bucketAt(d, level)].add(d, 1)
		}
	}
	err := t.run.pool.with(ctx, func(w *worker) error {
		return t.readBoth(ctx, w, func(d *form.Digest) {
			if level == 0 {
				t.countRows(1)
			}
			add(source, d)
		}, func(d *form.Digest) { add(target, d) })
	})
	differing := make(weights, bucketCount)
	for i := range differing {
		if source[i] != target[i] {
			differing[i] = source[i].copies + target[i].copies
		}
	}
	return differing, err
}

// compareRows finds the suspects among the rows that pass a sieve.
func (t *table) compareRows(ctx context.Context, w *worker, s sieve) error {
	var mu sync.Mutex // guards w.rows, which both sides add to
	adding := func(copies int64) func(*form.Digest) {
		return func(d *form.Digest) {
			if s.passes(d) {
				mu.Lock()
				defer mu.Unlock()
				w.rows.add(d, copies)
			}
		}
	}
	w.rows.reset()
	err := t.readBoth(ctx, w, adding(1), adding(-1))
	for i, net := range w.rows.tallies {
		if t.tolerates(net.copies) {
			w.rows.tallies[i] = tally{}
		}
	}
	t.suspects.add(&w.rows)
	return err
}

// readBoth reads the whole of each side, at the same time, so that few changes fall between the two.
func (t *table) readBoth(ctx context.Context, w *worker, source, target func(*form.Digest)) error {
	var group errgroup.Group
	group.Go(func() error { return t.source.read(ctx, w, nil, source) })
	group.Go(func() error { return t.owned.read(ctx, w, nil, target) })
	return group.Wait()
}
