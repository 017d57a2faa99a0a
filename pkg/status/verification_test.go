package status

import "testing"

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
