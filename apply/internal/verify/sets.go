package verify

import (
	"slices"
	"sync"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// tally stands for some rows, usually the one row of a key, by their number and the sum of their hashes.
// When the source's rows are added and the target's subtracted, it is zero if they are the same.
type tally struct {
	copies int64
	sum    uint64
}

func (t *tally) add(d *form.Digest, copies int64) {
	t.copies += copies
	t.sum += uint64(copies) * d.Sum
}

// setLimit bounds a rowSet. It holds the largest range, and more extra rows than a repair takes.
const setLimit = 100_000

// rowSet holds a tally for each of some keys. It reuses its memory, and must be reset before use.
type rowSet struct {
	// places maps a key's hash to i. The key is then keys[ends[i]:ends[i+1]], and its tally tallies[i].
	places  map[uint64]int
	tallies []tally
	keys    []byte
	ends    []int
	// overflow is set once a key has been left out.
	overflow bool
}

func (s *rowSet) reset() {
	if s.places == nil {
		s.places = map[uint64]int{}
	}
	clear(s.places)
	s.tallies, s.keys, s.ends, s.overflow = s.tallies[:0], s.keys[:0], append(s.ends[:0], 0), false
}

// add counts a row, unless its key is new and the set is full.
func (s *rowSet) add(d *form.Digest, copies int64) {
	sum := d.KeySum()
	i, known := s.places[sum]
	if !known {
		if i = len(s.tallies); i >= setLimit {
			s.overflow = true
			return
		}
		s.places[sum], s.tallies, s.keys = i, append(s.tallies, tally{}), append(s.keys, d.Key...)
		s.ends = append(s.ends, len(s.keys))
	}
	s.tallies[i].add(d, copies)
}

// uneven returns the keys whose tally is not zero.
func (s *rowSet) uneven() (keys []string) {
	for i, t := range s.tallies {
		if t != (tally{}) {
			keys = append(keys, string(s.keys[s.ends[i]:s.ends[i+1]]))
		}
	}
	return keys
}

// suspects are the keys that wait to be judged. They are safe for concurrent use.
type suspects struct {
	mu   sync.Mutex // guards the rest
	keys []string
	// overflow is set for good once a set has left keys out, so that the table can no longer be called equal.
	overflow bool
}

// add takes the keys whose rows did not cancel out.
func (s *suspects) add(rows *rowSet) {
	keys := rows.uneven()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys, s.overflow = append(s.keys, keys...), s.overflow || rows.overflow
}

// many reports whether the scan should pause, to have them judged.
func (s *suspects) many() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.keys) >= control.MaxRepairKeys
}

// take returns the keys, sorted and each once, and forgets them.
func (s *suspects) take() (keys []string, overflow bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys, s.keys = s.keys, nil
	slices.Sort(keys)
	return slices.Compact(keys), s.overflow
}
