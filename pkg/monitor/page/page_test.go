package page

import (
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/pkg/status"
)

func TestTimeLeftIsAtTheJointPace(t *testing.T) {
	capture := &status.Report{Service: status.Capture, Progress: status.Progress{Tables: []status.Table{
		{Name: "a", Phase: status.Loading, Rows: 100, Estimate: 1100, SecondsLeft: 100},
		{Name: "b", Phase: status.Resyncing, Rows: 100, Estimate: 200, SecondsLeft: 10},
		{Name: "c", Phase: status.Waiting, Estimate: 100},
		{Name: "d", Phase: status.Loading, Rows: 50, Estimate: 10},
		{Name: "e", Phase: status.Live, Estimate: 9000},
	}}}
	v := viewTables(&status.Pipeline{Reports: []*status.Report{capture}}, query{})
	if v.Unfinished != 4 || v.Read != 250 || v.Estimate != 1450 || v.SecondsLeft != 60 || v.Rows[0].SecondsLeft != 60 {
		t.Errorf("got %+v", v)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	var h History
	var points []Point
	for i := range 3 * 3600 * 2 {
		points = h.Add(time.UnixMilli(int64(i)*500), nil)
	}
	if span := points[len(points)-1].Time - points[0].Time; len(points) != 1801 || span != time.Hour.Milliseconds() {
		t.Errorf("%d points over %d ms", len(points), span)
	}
}
