package verify

import (
	"sync"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// tally stands for the rows with one key: usually one, or none. It is also the difference of two such.
type tally struct {
	copies int64
	sum    uint64
}

func (t *tally) add(d *form.Digest, copies int64) {
	t.copies, t.sum = t.copies+copies, t.sum+uint64(copies)*d.Sum
}

// rowSet holds a tally for each of some keys. It reuses its memory.
type rowSet struct {
	places  map[uint64]int
	tallies []tally
	keys    []byte
	ends    []int
}

func (s *rowSet) reset() {
	if s.places == nil {
		s.places = map[uint64]int{}
	}
	clear(s.places)
	s.tallies, s.keys, s.ends = s.tallies[:0], s.keys[:0], append(s.ends[:0], 0)
}

// add counts a row, unless its key is new and the set has as many as limit. It reports whether it did.
func (s *rowSet) add(d *form.Digest, copies int64, limit int) bool {
	sum := d.KeySum()
	i, known := s.places[sum]
	if !known {
		if i = len(s.tallies); i >= limit {
			return false
		}
		s.places[sum], s.tallies, s.keys = i, append(s.tallies, tally{}), append(s.keys, d.Key...)
		s.ends = append(s.ends, len(s.keys))
	}
	s.tallies[i].add(d, copies)
	return true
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

// suspects are the keys that wait to be judged.
type suspects struct {
	mu   sync.Mutex
	keys []string
	// overflow is set if some were left out.
	overflow bool
}

func (s *suspects) add(keys []string, overflow bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys, s.overflow = append(s.keys, keys...), s.overflow || overflow
}

func (s *suspects) many() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.keys) >= control.MaxRepairKeys
}
