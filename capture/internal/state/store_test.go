package state

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-cdc/millrace/schema"
)

func TestAJobStoredWithoutCountsGoesOn(t *testing.T) {
	read := func(value []byte) *Job {
		t.Helper()
		s, err := parse(map[string][]byte{jobKey: value})
		if err != nil {
			t.Fatal(err)
		}
		return s.Job
	}
	job := read([]byte(`{"version":1,"inside":{"u:7":{"a.b":40}}}`))
	counts := []Count{{schema.Name{DB: "a", Table: "c"}, 2}}
	job.Partial = job.With("u:8", Done{"a.c": 9}, counts)
	want := Partial{map[string]Done{"u:7": {"a.b": 40}, "u:8": {"a.c": 9}}, map[string][]Count{"u:8": counts}}
	if diff := cmp.Diff(want, read(job.Record().Value).Partial); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
