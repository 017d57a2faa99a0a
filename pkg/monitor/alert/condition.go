package alert

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

const (
	stateMeasure = "state"
	lagMeasure   = "lag"
)

// measure is a number that a condition can name.
type measure struct {
	of              func(*stage.Stage) float64
	words           string // a format that says the number in a notice
	applyOnly, rate bool
}

var measures = map[string]measure{
	lagMeasure:     {of: func(s *stage.Stage) float64 { return s.Lag }, words: "the lag is %s"},
	"lag_records":  {of: func(s *stage.Stage) float64 { return float64(s.LagRecords) }, words: "the lag is %s records", applyOnly: true},
	"input_rate":   {of: func(s *stage.Stage) float64 { return s.InRate }, words: "the input is %s records a second", rate: true},
	"output_rate":  {of: func(s *stage.Stage) float64 { return s.OutRate }, words: "the output is %s records a second", rate: true},
	"errors":       {of: func(s *stage.Stage) float64 { return float64(s.RecentErrors) }, words: "errors in the last minute: %s"},
	"dead_letters": {of: func(s *stage.Stage) float64 { return float64(s.RecentDeadLetters) }, words: "dead letters in the last minute: %s", applyOnly: true},
	"differences":  {of: func(s *stage.Stage) float64 { return float64(s.Differences) }, words: "rows that differed at the last verify: %s", applyOnly: true},
}

// Condition compares a measure with a limit, or the state with a name.
type Condition struct {
	measure, operator string
	limit             float64
	state             status.State
}

var conditionForm = regexp.MustCompile(`^\s*(\w+)\s*([<>=!]+)\s*(\S+)\s*$`)

// UnmarshalText parses the condition.
func (c *Condition) UnmarshalText(text []byte) error {
	parts := conditionForm.FindSubmatch(text)
	if parts == nil {
		return fmt.Errorf("is %.80q: write one comparison, such as 'lag > 30s' or 'state == failed'", text)
	}
	if err := config.Choose(&c.measure, parts[1], append(slices.Sorted(maps.Keys(measures)), stateMeasure)...); err != nil {
		return fmt.Errorf("has a measure that %w", err)
	}
	operators := []string{">", ">=", "<", "<="}
	if c.measure == stateMeasure {
		operators = []string{"==", "!="}
	}
	if err := config.Choose(&c.operator, parts[2], operators...); err != nil {
		return fmt.Errorf("has an operator that %w", err)
	}
	return c.parseValue(parts[3])
}

func (c *Condition) parseValue(text []byte) (err error) {
	switch c.measure {
	case stateMeasure:
		err = config.Choose(&c.state, text, stage.States...)
	case lagMeasure:
		var limit config.Duration
		err = limit.UnmarshalText(text)
		c.limit = limit.Seconds()
	default:
		if c.limit, err = strconv.ParseFloat(string(text), 64); err != nil || !(c.limit >= 0) || math.IsInf(c.limit, 0) {
			err = fmt.Errorf("is %q: write a number, 0 or more, without a unit", text)
		}
	}
	if err != nil {
		return fmt.Errorf("has a value that %w", err)
	}
	return nil
}

func mustParse(text string) (c Condition) {
	if err := c.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return c
}

// String returns the condition in its usual spelling.
func (c Condition) String() string {
	value := strconv.FormatFloat(c.limit, 'f', -1, 64)
	switch c.measure {
	case stateMeasure:
		value = string(c.state)
	case lagMeasure:
		value = span(time.Duration(c.limit * float64(time.Second)))
	}
	return c.measure + " " + c.operator + " " + value
}

func (c Condition) holds(s *stage.Stage) bool {
	if c.measure == stateMeasure {
		return c.holdsIn(s.State)
	}
	switch value := measures[c.measure].of(s); c.operator {
	case ">":
		return value > c.limit
	case ">=":
		return value >= c.limit
	case "<":
		return value < c.limit
	default:
		return value <= c.limit
	}
}

// holdsIn reports whether this is a condition on the state, and one that state meets.
func (c Condition) holdsIn(state status.State) bool {
	return c.measure == stateMeasure && (state == c.state) == (c.operator == "==")
}

// describe says in words what the condition looks at.
func (c Condition) describe(s *stage.Stage) string {
	if c.measure == stateMeasure {
		return strings.TrimSuffix("the state is "+string(s.State)+": "+s.Cause, ": ")
	}
	m := measures[c.measure]
	if c.measure == lagMeasure {
		return fmt.Sprintf(m.words, span(time.Duration(s.Lag*float64(time.Second)).Round(100*time.Millisecond)))
	}
	return fmt.Sprintf(m.words, strconv.FormatFloat(math.Round(m.of(s)*10)/10, 'f', -1, 64))
}

// span writes 5m for 5m0s.
func span(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
