package verify

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
)

// lookupKeys is how many keys one query looks for.
const lookupKeys = 1000

// lookUp visits the rows with some keys, each with its key's index. If no index can find a key,
// it reads the whole side, provided that thorough is set. If not, it leaves that key out.
func (r *reader) lookUp(ctx context.Context, w *worker, keys []string, thorough bool, visit func(int, *form.Digest)) error {
	places, literals := make(map[string]int, len(keys)), make([][]string, len(keys))
	// The keys of one query have literals for the same parts. It can find more rows than theirs, which are passed over.
	groups := map[uint64][]int{}
	for i, key := range keys {
		var spelled uint64
		for part, v := range r.form.Key(key) {
			literal := ""
			if r.form.Plain(part, v) {
				literal = r.Literal(part, &r.form.Shape.Columns[r.form.Shape.Key[part].Column], v)
			}
			if literals[i] = append(literals[i], literal); literal != "" {
				spelled |= 1 << part
			}
		}
		places[key], groups[spelled] = i, append(groups[spelled], i)
	}
	read := func(conditions []string, wanted func(int) bool) error {
		return r.read(ctx, w, conditions, func(d *form.Digest) {
			if i, known := places[string(d.Key)]; known && wanted(i) {
				visit(i, d)
			}
		})
	}
	for spelled := range groups {
		if spelled&1 == 0 && !thorough {
			delete(groups, spelled)
		} else if spelled&1 == 0 || !r.indexed() && len(keys) > lookupKeys {
			return read(nil, func(int) bool { return true })
		}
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

// indexed reports whether the side has an index on the key. The source need not, if a rule names the key.
func (r *reader) indexed() bool {
	return r.origin == form.Target || !r.described.Keyless() && r.Key[0] == &r.described.Columns[r.described.Key[0].Column]
}
