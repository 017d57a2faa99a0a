package schema

import (
	"strconv"
	"time"
)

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

// AppendDate appends a day as MySQL prints it. A stand-in gets its zero or impossible date back.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*86_400, 0).UTC().Date()
	if n := int(days - FirstStandIn); n >= 0 {
		year, month, day = n/32/13, time.Month(n/32%13), n%32
	}
	dst = append(appendPadded(dst, int64(year), 4), '-')
	return appendPadded(append(appendPadded(dst, int64(month), 2), '-'), int64(day), 2)
}

// AppendClock appends a time of day, or a span of time, with so many digits after the point.
func AppendClock(dst []byte, micros int64, scale int) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	s := micros / Second
	dst = appendPadded(append(appendPadded(append(appendPadded(dst, s/3600, 2), ':'), s/60%60, 2), ':'), s%60, 2)
	if scale == 0 {
		return dst
	}
	dst = appendPadded(append(dst, '.'), micros%Second, 6)
	return dst[:len(dst)-6+scale]
}

func appendPadded(dst []byte, n int64, width int) []byte {
	for rest := n / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}
