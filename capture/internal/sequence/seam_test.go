package sequence

import (
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/capture/internal/source"
)

func at(offset int) source.Point { return source.Point{File: 1, Offset: int64(offset)} }

func mark(head, committing int) source.LowMark {
	return source.LowMark{Head: source.Position{File: "binlog.000001", Offset: int64(head)}, Committing: committing}
}

func TestLowMarkStepsBackOverCommittingTransactions(t *testing.T) {
	s := newSeam()
	for _, start := range []int{100, 200, 300, 400} {
		s.begin(at(start))
	}
	for committing, want := range []int{400, 300, 200, 100} {
		if got, known := s.visible(mark(400, committing)); !known || got != at(want) {
			t.Errorf("with %d committing: got %v, %t; want %d", committing, got, known, want)
		}
	}
	if _, known := s.visible(mark(400, 4)); known {
		t.Error("a transaction from before the stream began was taken for visible")
	}
}

func TestNoChunkPassesOnceItsChangesAreForgotten(t *testing.T) {
	s, table := newSeam(), &table{}
	const changes = 3*seamKeys + 10
	for i := 1; i <= changes; i++ {
		s.note(table, strconv.AppendInt(nil, int64(i), 10), at(10*i))
	}
	passed := 0
	for i := 2; i <= changes; i++ {
		low, known := s.visible(mark(10*i, 0))
		if !known {
			continue
		}
		passed++
		if !s.changedSince(table, strconv.AppendInt(nil, int64(i), 10), low) || s.changedSince(table, strconv.AppendInt(nil, int64(i-1), 10), low) {
			t.Fatalf("a chunk with the low mark %v is judged wrongly", low)
		}
	}
	if passed < seamKeys || passed > 2*seamKeys {
		t.Errorf("the seam reaches back %d changes", passed)
	}
}
