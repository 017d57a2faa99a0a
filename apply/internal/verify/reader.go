package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

const (
	// rangeRows is how many rows one range has, unless a throttle asks for fewer.
	rangeRows = 20_000
	// lookupKeys is how many keys one query looks for.
	lookupKeys = 1000
)

// reader reads one side of a table, as digests.
type reader struct {
	side.View
	table  *table
	origin form.Origin
	// shape says how the view's columns are parsed.
	shape *schema.Table
	// rules are capture's, for the source. They are nil if there are none.
	rules    *rules.Plan
	throttle *service.Throttle
}

func (r *reader) conn(w *worker) side.Conn {
	if r.origin == form.Source {
		return w.source
	}
	return w.target
}

// portion returns the number of rows to read at once.
func (r *reader) portion() int { return r.throttle.Portion(rangeRows, int(r.table.rowBytes.Load())) }

// read visits the rows that meet some conditions. A digest is valid during its visit.
//
// It waits for the throttle after the query, when that holds up no DDL, unless the query has far more rows than a range.
func (r *reader) read(ctx context.Context, w *worker, conditions []string, visit func(*form.Digest)) error {
	var digest form.Digest
	var scratch rules.Scratch
	parser, rowForm := form.NewParser(r.shape, r.Postgres), r.table.form
	maxRows, maxBytes := 2*r.portion(), cmp.Or(r.table.run.BytesPerSecond, math.MaxInt)
	began, rows, size := time.Now(), 0, 0
	pay := func() {
		r.throttle.Pay(ctx, began, rows, size)
		if rows > 0 {
			r.table.rowBytes.Store(int64(size / rows))
		}
		began, rows, size = time.Now(), 0, 0
	}
	err := r.conn(w).Scan(ctx, r.Select(conditions...), func(fields [][]byte) (err error) {
		rows++
		for _, field := range fields {
			size += len(field)
		}
		if rows > maxRows || size > maxBytes {
			pay()
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		row, whole := parser.Parse(fields)
		if !whole && r.origin == form.Source { // in the target, such a value is a difference
			return errors.New("the source has a value that its column's type cannot have")
		}
		if r.rules != nil {
			if row, err = r.rules.Apply(&scratch, row); row == nil { // without an error, a filter leaves it out
				return err
			}
		}
		rowForm.Digest(&digest, row, r.origin)
		visit(&digest)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", r.Name, err)
	}
	pay()
	return nil
}

// effort says what lookUp does about a key that no index can find.
type effort int

const (
	leaveOut effort = iota
	readAll
)

// lookUp visits the rows with some keys, each with its index in keys.
func (r *reader) lookUp(ctx context.Context, w *worker, keys []string, unfindable effort, visit func(int, *form.Digest)) error {
	// The keys of one query must have literals for the same parts, so they are grouped by those.
	places, literals, groups := make(map[string]int, len(keys)), make([][]string, len(keys)), map[uint64][]int{}
	whole := false
	for i, key := range keys {
		var parts uint64
		places[key] = i
		literals[i], parts = r.spell(key)
		if parts&1 != 0 { // an index needs the first
			groups[parts] = append(groups[parts], i)
		} else if unfindable == readAll {
			whole = true
		}
	}
	// A query can find more rows than those of its keys, as when a collation ignores letter case. They are passed over.
	read := func(conditions []string, wanted func(int) bool) error {
		return r.read(ctx, w, conditions, func(d *form.Digest) {
			if i, known := places[string(d.Key)]; known && wanted(i) {
				visit(i, d)
			}
		})
	}
	if whole || len(groups) > 0 && len(keys) > lookupKeys && !r.indexed() { // each query would read it all
		return read(nil, func(int) bool { return true })
	}
	for _, group := range groups {
		for some := range slices.Chunk(group, min(lookupKeys, r.portion())) {
			among := make([][]string, len(some))
			for n, i := range some {
				among[n] = literals[i]
			}
			if err := read([]string{r.Among(among)}, func(i int) bool { _, found := slices.BinarySearch(some, i); return found }); err != nil {
				return err
			}
		}
	}
	return nil
}

// spell returns a literal for each part of a key, which is empty where a query for it could miss the row, and a bit for each that is not.
func (r *reader) spell(key string) (literals []string, parts uint64) {
	f := r.table.form
	for part, v := range f.Key(key) {
		literal := ""
		if f.Plain(part, v) {
			literal = r.Literal(part, &f.Shape.Columns[f.Shape.Key[part].Column], v)
		}
		if literal != "" {
			parts |= 1 << part
		}
		literals = append(literals, literal)
	}
	return literals, parts
}

// indexed reports whether the side has an index on the key. The source need not, if a rule names the key.
func (r *reader) indexed() bool {
	return r.origin == form.Target || !r.shape.Keyless() && r.Key[0] == &r.shape.Columns[r.shape.Key[0].Column]
}
