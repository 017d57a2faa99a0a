package compare

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const (
	// With this many buckets, one bucket of a 20M-row table holds about 300 rows, few enough to keep in memory.
	buckets = 1 << 16
	// shownBuckets and shownRows bound the report of a difference.
	shownBuckets = 3
	shownRows    = 6
)

// ErrDifferent marks the errors of Table that report a difference, as opposed to a failure to read.
var ErrDifferent = errors.New("tables differ")

// Table returns nil if the table public.<target> of dst has the same column names and the same multiset of rows as
// db.table of src. The target name is given unquoted. Neither table may change meanwhile.
//
// It reads each table once, in constant memory, and a second time to name a few rows if they differ. It changes no
// setting of either connection. After an error other than ErrDifferent, src may be left in the middle of a result.
func Table(ctx context.Context, src *client.Conn, dst *pgx.Conn, db, table, target string) error {
	return (&pair{src: src, dst: dst, db: db, table: table, target: target}).judge(ctx)
}

// MySQLTable is Table for the table targetDB.target of a second MySQL. There NUL stays, and JSON must print the same.
func MySQLTable(ctx context.Context, src, dst *client.Conn, db, table, targetDB, target string) error {
	return (&pair{src: src, mirror: dst, db: db, table: table, mirrorDB: targetDB, target: target}).judge(ctx)
}

func (p *pair) judge(ctx context.Context) error {
	p.seed = maphash.MakeSeed()
	if err := p.compare(ctx); err != nil {
		return fmt.Errorf("compare %s.%s with %s: %w", p.db, p.table, p.target, err)
	}
	return nil
}

// pair is a source table and its target.
type pair struct {
	src               *client.Conn
	dst               *pgx.Conn
	db, table, target string
	columns           []column
	keyed             bool
	seed              maphash.Seed
	// mirror takes the place of dst if the target is MySQL.
	mirror   *client.Conn
	mirrorDB string
}

// digest sums the hashes of rows, so that order does not matter and duplicates do.
type digest struct {
	rows int64
	sums [buckets]uint64
}

func (p *pair) compare(ctx context.Context) error {
	if err := p.matchColumns(ctx); err != nil {
		return err
	}
	source, target := new(digest), new(digest)
	if err := p.scanBoth(ctx, p.addTo(source), p.addTo(target)); err != nil {
		return err
	}
	var differing []int
	for b := 0; b < buckets && len(differing) < shownBuckets; b++ {
		if source.sums[b] != target.sums[b] {
			differing = append(differing, b)
		}
	}
	if len(differing) == 0 {
		return nil
	}
	examples, err := p.examples(ctx, differing)
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: %d rows in the source, %d in the target, for example:\n%s",
		ErrDifferent, source.rows, target.rows, strings.Join(examples, "\n"))
}

func (p *pair) scanBoth(ctx context.Context, source, target func(row)) error {
	var g errgroup.Group
	g.Go(func() error { return p.scanSource(ctx, source) })
	g.Go(func() error { return p.scanTarget(ctx, target) })
	return g.Wait()
}

func (p *pair) addTo(d *digest) func(row) {
	h := hasher{pair: p}
	return func(r row) {
		bucket, sum := h.hash(r)
		d.rows++
		d.sums[bucket] += sum
	}
}

// hasher holds the buffers of one side's scan.
type hasher struct {
	pair     *pair
	all, key []byte
}

// hash takes the bucket from the key, so that both versions of a damaged row appear in one report.
func (h *hasher) hash(r row) (bucket int, sum uint64) {
	h.all, h.key = h.all[:0], h.key[:0]
	for i, value := range r {
		start := len(h.all)
		if value == nil {
			h.all = append(h.all, 0)
		} else {
			h.all = append(binary.AppendUvarint(h.all, uint64(len(value))+1), value...)
		}
		if h.pair.columns[i].key {
			h.key = append(h.key, h.all[start:]...)
		}
	}
	sum = maphash.Bytes(h.pair.seed, h.all)
	if h.pair.keyed {
		return int(maphash.Bytes(h.pair.seed, h.key) % buckets), sum
	}
	return int(sum % buckets), sum
}
