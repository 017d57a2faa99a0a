package status

import (
	"slices"
	"testing"
)

func TestDifferencesStayUntilTheirTablesAreCompared(t *testing.T) {
	last := &Verification{Differences: 17, Differing: []string{"d.a"}}
	for _, c := range []struct {
		next Verification
		want int64
	}{
		{Verification{Error: "capture stopped"}, 17},
		{Verification{Skipped: []string{"d.a"}}, 17},
		{Verification{Skipped: []string{"d.b"}}, 0},
		{Verification{Differences: 2}, 2},
	} {
		if c.next.inherit(last); c.next.Differences != c.want {
			t.Errorf("got %+v, want %d differences", c.next, c.want)
		}
	}
}

func TestASkippedTableStaysBesideOthersThatDiffer(t *testing.T) {
	last := &Verification{Differences: 17, Differing: []string{"d.a", "d.b"}}
	for _, c := range []struct {
		next Verification
		want []string
	}{
		{Verification{Differences: 2, Differing: []string{"d.b"}, Skipped: []string{"d.a"}}, []string{"d.a", "d.b"}},
		{Verification{Differences: 2, Differing: []string{"d.b"}, Skipped: []string{"d.a"}, Repaired: true}, []string{"d.a"}},
		{Verification{Skipped: []string{"d.a"}}, []string{"d.a"}},
	} {
		if c.next.inherit(last); c.next.Unrepaired() != 17 || !slices.Equal(c.next.Differing, c.want) {
			t.Fatalf("got %+v, want 17 differences in %v", c.next, c.want)
		}
		last = &c.next
	}
}
