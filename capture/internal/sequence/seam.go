package sequence

import (
	"hash/maphash"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/source"
)

// The seam remembers at least this many transactions and changed keys. A chunk whose read outlasts them is read again.
const (
	seamTransactions = 128 << 10
	seamKeys         = 128 << 10
)

// seam fits snapshot chunks into the stream.
//
// A chunk is published once the stream has passed its high mark, without the keys
// that changed since its low mark. For those keys the stream has published a
// row at least as new as the chunk's. Every other key did not change between
// the marks, so the chunk's row is the current one.
type seam struct {
	starts []source.Point // of recent transactions
	// young and old give the last transaction that changed a key. When young is full, it takes the place of old.
	young, old map[keyHash]source.Point
	// Changes before floor may be forgotten. nextFloor is the floor once old is dropped.
	floor     source.Point
	nextFloor source.Point
	seeds     [2]maphash.Seed
}

// keyHash stands for a key. At 128 bits, two keys do not collide.
type keyHash struct {
	table *table
	hash  [2]uint64
}

func newSeam() seam { return seam{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}} }

// begin notes the start of a transaction.
func (s *seam) begin(start source.Point) {
	if len(s.starts) == 2*seamTransactions {
		s.starts = s.starts[:copy(s.starts, s.starts[seamTransactions:])]
	}
	s.starts = append(s.starts, start)
}

// visible returns a place before which a read saw everything, if the stream goes back far enough to tell.
func (s *seam) visible(low source.LowMark) (source.Point, bool) {
	point := low.Head.Point()
	if low.Committing > 0 {
		before, _ := slices.BinarySearchFunc(s.starts, point, source.Point.Compare)
		if before < low.Committing {
			return point, false
		}
		point = s.starts[before-low.Committing]
	}
	return point, !point.Before(s.floor)
}

func (s *seam) hash(t *table, key []byte) keyHash {
	return keyHash{t, [2]uint64{maphash.Bytes(s.seeds[0], key), maphash.Bytes(s.seeds[1], key)}}
}

// note records that a transaction changed a key of a table that is being read.
func (s *seam) note(t *table, key []byte, txn source.Point) {
	if key == nil {
		return
	}
	if len(s.young) == seamKeys {
		s.old, s.young = s.young, nil
		s.floor, s.nextFloor = s.nextFloor, past(txn)
	}
	if s.young == nil {
		s.young = map[keyHash]source.Point{}
	}
	s.young[s.hash(t, key)] = txn
}

func (s *seam) changedSince(t *table, key []byte, low source.Point) bool {
	hash := s.hash(t, key)
	return !s.young[hash].Before(low) || !s.old[hash].Before(low)
}

// forget frees the keys, when no snapshot is running.
func (s *seam) forget() { s.young, s.old = nil, nil }

// past returns a place inside the transaction that starts at txn: a read that sees everything before it has seen that transaction.
func past(txn source.Point) source.Point { return source.Point{File: txn.File, Offset: txn.Offset + 1} }

// raiseFloor has the chunks read again that may not have seen a transaction.
func (t *table) raiseFloor(txn source.Point) {
	if t.pass.floor.Before(past(txn)) {
		t.pass.floor = past(txn)
	}
}
