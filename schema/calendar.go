package schema

import "time"

// Lengths of time in microseconds.
const (
	Second = 1_000_000
	Day    = 86_400 * Second
)

// FirstStandIn is 10000-01-01, the first day that MySQL cannot store, in days since 1970.
const FirstStandIn = 2_932_897

// Days returns a MySQL date as days since 1970, and whether the calendar has
// that date. MySQL also stores zero and impossible dates. Each of them gets a
// day of its own after the year 9999, which stands in for it in a key.
func Days(year, month, day int) (days int64, exists bool) {
	if year > 0 && month > 0 && day > 0 {
		days = time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / 86_400
		if day <= 28 || time.Unix(days*86_400, 0).UTC().Day() == day {
			return days, true
		}
	}
	return FirstStandIn + int64((year*13+month)*32+day), false
}

// Clock returns a time of day, or a span of time, in microseconds.
func Clock(hours, minutes, seconds, micros int64) int64 {
	return ((hours*60+minutes)*60+seconds)*Second + micros
}
