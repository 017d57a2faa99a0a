package form

import (
	"bytes"

	"github.com/millrace-cdc/millrace/schema"
)

// firstStandIn is 10000-01-01, in days since 1970. In a key, the dates that the calendar lacks follow it.
var firstStandIn = civilDays(10_000, 1, 1)

var daysBefore = [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func leapDay(year int64) int64 {
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 1
	}
	return 0
}

// civilDays returns the days since 1970 of a date that exists.
func civilDays(year, month, day int64) int64 {
	const until1970 = 719_162
	past := year - 1
	days := past*365 + past/4 - past/100 + past/400 + daysBefore[month-1] + day - 1 - until1970
	if month > 2 {
		days += leapDay(year)
	}
	return days
}

func exists(year, month, day int64) bool {
	if year == 0 || month == 0 || day == 0 {
		return false
	}
	return day <= daysBefore[month]-daysBefore[month-1] || month == 2 && day == 28+leapDay(year)
}

// moment reads a date, which a time of day in UTC may follow. One that the calendar lacks is NULL,
// except in a key: a zero TIMESTAMP is then 1970-01-01, and any other has a stand-in of its own.
func moment(text []byte, kind schema.Kind, key bool) (v schema.Value, ok bool) {
	year, rest := number(text)
	if len(rest) < len("-01-01") || rest[0] != '-' || rest[3] != '-' {
		return v, false
	}
	month, _ := number(rest[1:3])
	day, _ := number(rest[4:6])
	var micros int64
	if ok = month <= 12; ok && len(rest) > 6 {
		micros, ok = clock(bytes.TrimSuffix(rest[7:], []byte("+00")))
	}
	var days int64
	switch {
	case !ok:
		return v, false
	case exists(year, month, day):
		days = civilDays(year, month, day)
	case !key:
		return schema.Value{Null: true}, true
	case kind != schema.KindTimestamp:
		days = firstStandIn + (year*13+month)*32 + day
	}
	if kind == schema.KindDate {
		return schema.Value{Int: days}, micros == 0
	}
	return schema.Value{Int: days*schema.Day + micros}, true
}

// clock reads hours, minutes, seconds and their fraction, as microseconds.
func clock(text []byte) (micros int64, ok bool) {
	hours, rest := number(text)
	if len(rest) < len(":00:00") || rest[0] != ':' || rest[3] != ':' {
		return 0, false
	}
	minutes, _ := number(rest[1:3])
	seconds, _ := number(rest[4:6])
	if rest = rest[6:]; len(rest) > 0 {
		var beyond []byte
		if micros, beyond = number(rest[1:]); rest[0] != '.' || len(beyond) > 0 || len(rest) > len(".000000") {
			return 0, false
		}
		for range len(".000000") - len(rest) {
			micros *= 10
		}
	}
	return (hours*3600+minutes*60+seconds)*schema.Second + micros, true
}
