package calc

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

// MySQL's calendar has the days from startOfCalendar to just before endOfCalendar. Later ones stand in for zero and impossible dates.
var startOfCalendar, _ = schema.Days(1, 1, 1)

const endOfCalendar int64 = schema.FirstStandIn

// maxTime is the largest TIME.
const maxTime = (838*3600 + 59*60 + 59) * schema.Second

var (
	errCalendar = errors.New("a date is outside the years 1 to 9999")
	errTime     = errors.New("a time is longer than the 838 hours that TIME holds: publish seconds(x)")
	errNoDate   = errors.New(`a text is not a date like "2024-01-31" or "2024-01-31 23:59:59.5"`)
	errNoTime   = errors.New(`a text is not a time like "23:59:59" or "1h30m"`)
)

// micros returns a date or a datetime in microseconds.
func (x *Expr) micros(v schema.Value) int64 {
	if x.class == date {
		return v.Int * schema.Day
	}
	return v.Int
}

// splitDay returns the day of a moment, and the time since that day began.
func splitDay(micros int64) (day, clock int64) {
	clock = (micros%schema.Day + schema.Day) % schema.Day
	return (micros - clock) / schema.Day, clock
}

// scaleOf returns the digits after the point that a number of microseconds needs.
func scaleOf(micros int64) int {
	scale := 6
	for ; scale > 0 && micros%10 == 0; scale-- {
		micros /= 10
	}
	return scale
}

func (e *Env) inCalendar(micros int64) schema.Value {
	if micros < startOfCalendar*schema.Day || micros >= endOfCalendar*schema.Day {
		return e.fail(errCalendar)
	}
	return schema.Value{Int: micros}
}

// parseMoment reads a date with or without a time. One with an offset is moved to UTC.
func parseMoment(e *Env, v schema.Value) schema.Value {
	written, layout := string(v.Bytes), time.DateOnly
	if len(written) > len(layout) {
		written, layout = strings.Replace(written, "T", " ", 1), time.DateTime
		if strings.ContainsAny(written[len(time.DateOnly):], "Z+-") {
			layout += "Z07:00"
		}
	}
	t, err := time.ParseInLocation(layout, written, time.UTC)
	if err != nil || t.Nanosecond()%1000 != 0 {
		return e.fail(errNoDate)
	}
	return e.inCalendar(t.UnixMicro())
}

// parseDuration reads a time as MySQL or Go writes it.
func parseDuration(e *Env, v schema.Value) schema.Value {
	written := string(v.Bytes)
	if parts := strings.Split(written, ":"); len(parts) == 3 {
		written = parts[0] + "h" + parts[1] + "m" + parts[2] + "s"
	}
	d, err := time.ParseDuration(written)
	if err != nil || d%time.Microsecond != 0 {
		return e.fail(errNoTime)
	}
	return schema.Value{Int: d.Microseconds()}
}

// parsed reads text as a datetime or a time. A constant gets only the scale that it needs.
func parsed(x *Expr, typ schema.Type) (*Expr, error) {
	parse := parseMoment
	if typ == schema.Time {
		parse = parseDuration
	}
	result, err := fold(unary(momentType(typ, 6), x, parse))
	if result.constant {
		result.Type.Scale = scaleOf(result.eval(nil).Int)
	}
	return result, err
}

// readTimes turns each constant text into a date or a time, if another operand is one.
func readTimes(args []*Expr) (err error) {
	typ := schema.DateTime
	if slices.ContainsFunc(args, func(x *Expr) bool { return x.class == duration }) {
		typ = schema.Time
	} else if !slices.ContainsFunc(args, (*Expr).dated) {
		return nil
	}
	for i, x := range args {
		if x.class != text || !x.constant {
			continue
		}
		if args[i], err = parsed(x, typ); err != nil {
			return err
		}
		if typ == schema.DateTime && x.chars == int64(len(time.DateOnly)) {
			args[i] = dayOf(args[i])
		}
	}
	return nil
}

func dayOf(x *Expr) *Expr {
	return unary(dateType(), x, func(_ *Env, v schema.Value) schema.Value {
		day, _ := splitDay(x.micros(v))
		return schema.Value{Int: day}
	})
}

// shift adds a span, times sign, to a date or a time.
func shift(x, span *Expr, sign int64) (*Expr, error) {
	scale := max(x.Type.Scale, span.Type.Scale)
	if x.class == duration {
		return binaryOp(momentType(schema.Time, scale), x, span, func(e *Env, v, w schema.Value) schema.Value {
			total := v.Int + sign*w.Int
			if max(total, -total) > 2*endOfCalendar*schema.Day { // so that no sum of these wraps
				return e.fail(errTime)
			}
			return schema.Value{Int: total}
		}), nil
	} else if !x.dated() {
		return nil, errOperands
	}
	return binaryOp(momentType(schema.DateTime, scale), x, span, func(e *Env, v, w schema.Value) schema.Value {
		return e.inCalendar(x.micros(v) + sign*w.Int)
	}), nil
}

func between(a, b *Expr) *Expr {
	return binaryOp(momentType(schema.Time, max(a.Type.Scale, b.Type.Scale)), a, b, func(_ *Env, v, w schema.Value) schema.Value {
		return schema.Value{Int: a.micros(v) - b.micros(w)}
	})
}

// withinTime checks a span that is to be published as a TIME.
func withinTime(x *Expr) *Expr {
	return unary(*x, x, func(e *Env, v schema.Value) schema.Value {
		if max(v.Int, -v.Int) > maxTime {
			return e.fail(errTime)
		}
		return v
	})
}

func toDate(args []*Expr) (x *Expr, err error) {
	if x, err = toDateTime(args); err != nil {
		return nil, err
	}
	return dayOf(x), nil
}

// toDateTime is datetime(x). An integer counts seconds since 1970.
func toDateTime(args []*Expr) (*Expr, error) {
	switch x := args[0]; {
	case x.class == text:
		return parsed(x, schema.DateTime)
	case x.dated():
		return convert(x, momentType(schema.DateTime, x.Type.Scale)), nil
	case x.class == integer:
		return unary(momentType(schema.DateTime, 0), x, func(e *Env, v schema.Value) schema.Value {
			return e.inCalendar(max(-1e12, min(v.Int, 1e12)) * schema.Second)
		}), nil
	}
	return nil, errOperands
}

func toDuration(args []*Expr) (*Expr, error) { return parsed(args[0], schema.Time) }

// part reads a number off a date, or off a TIMESTAMP in UTC.
func part(of func(time.Time) int) builder {
	return func(args []*Expr) (*Expr, error) {
		x := args[0]
		if !x.dated() {
			return nil, errOperands
		}
		return unary(bigintType(), x, func(_ *Env, v schema.Value) schema.Value {
			return schema.Value{Int: int64(of(time.UnixMicro(x.micros(v)).UTC()))}
		}), nil
	}
}

// seconds counts whole seconds: those of a time, or those from 1970 to a date.
func seconds(args []*Expr) (*Expr, error) {
	x := args[0]
	if !x.dated() && x.class != duration {
		return nil, errOperands
	}
	return unary(bigintType(), x, func(_ *Env, v schema.Value) schema.Value {
		if x.class == duration {
			return schema.Value{Int: v.Int / schema.Second}
		}
		return schema.Value{Int: time.UnixMicro(x.micros(v)).Unix()}
	}), nil
}
