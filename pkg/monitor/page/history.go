package page

import (
	"math"
	"time"

	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
)

const (
	// kept is how far back the charts go, and step the least time between two points.
	// That is just under the time between two rounds, so that each round adds one.
	kept = time.Hour
	step = 1900 * time.Millisecond
)

// History keeps the charts' points. Its zero value is ready.
type History struct{ points []Point }

// Point is every stage at one time.
type Point struct {
	// Time is in milliseconds since 1970.
	Time int64 `json:"t"`
	// Values are by the stage's name: input, output and error rate, and lag.
	Values map[string][4]float32 `json:"v"`
}

// Add returns the points, oldest first. Later calls leave them as they are.
func (h *History) Add(now time.Time, stages []*stage.Stage) []Point {
	if n := len(h.points); n > 0 && now.UnixMilli()-h.points[n-1].Time < step.Milliseconds() {
		return h.points
	}
	point := Point{now.UnixMilli(), make(map[string][4]float32, len(stages))}
	for _, s := range stages {
		if s.Rated {
			point.Values[s.Name()] = [4]float32{short(s.InRate), short(s.OutRate), short(s.ErrorRate), short(s.Lag)}
		}
	}
	h.points = append(h.points, point)
	for point.Time-h.points[0].Time > kept.Milliseconds() {
		h.points = h.points[1:]
	}
	return h.points
}

// short rounds to three decimals, which keeps an hour of points small as JSON.
func short(value float64) float32 { return float32(math.Round(value*1000) / 1000) }
