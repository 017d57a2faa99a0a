package compare

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"time"
)

// PostgreSQL sends an instant as the microseconds since 2000, which is the form of every temporal type here.
const postgresEpoch = 946_684_800_000_000

func appendMicros(buf []byte, micros int64) []byte {
	return binary.BigEndian.AppendUint64(buf, uint64(micros))
}

// fields splits MySQL's text for a date or a time into its numbers, and the fraction into microseconds.
func fields(value []byte) (numbers [6]int, micros int) {
	whole, fraction, _ := bytes.Cut(value, []byte("."))
	at := 0
	for _, c := range whole {
		if c < '0' || c > '9' {
			at = min(at+1, len(numbers)-1)
			continue
		}
		numbers[at] = numbers[at]*10 + int(c-'0')
	}
	for i := range 6 {
		micros *= 10
		if i < len(fraction) {
			micros += int(fraction[i] - '0')
		}
	}
	return numbers, micros
}

func datetime(value []byte, key bool) ([]byte, error) {
	n, micros := fields(value)
	year, month, day := n[0], n[1], n[2]
	t := time.Date(year, time.Month(month), day, n[3], n[4], n[5], micros*1000, time.UTC)
	if year == 0 || month == 0 || t.Day() != day {
		if !key {
			return nil, nil
		}
		// A key cannot be NULL, so each such date has a day of its own past MySQL's last.
		t = time.Date(10000, time.January, 1+(year*13+month)*32+day, n[3], n[4], n[5], micros*1000, time.UTC)
	}
	return appendMicros(value[:0], t.UnixMicro()-postgresEpoch), nil
}

func timestamp(value []byte, key bool) ([]byte, error) {
	micros, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil || micros == 0 && !key {
		return nil, err
	}
	return appendMicros(value[:0], micros-postgresEpoch), nil
}

func duration(value []byte, _ bool) ([]byte, error) {
	magnitude, negative := bytes.CutPrefix(value, []byte("-"))
	n, fraction := fields(magnitude)
	micros := int64(n[0]*3600+n[1]*60+n[2])*1_000_000 + int64(fraction)
	if negative {
		micros = -micros
	}
	return appendMicros(value[:0], micros), nil
}

func showInstant(value []byte) string {
	return time.UnixMicro(int64(binary.BigEndian.Uint64(value)) + postgresEpoch).UTC().Format(time.RFC3339Nano)
}

func showDuration(value []byte) string {
	return (time.Duration(binary.BigEndian.Uint64(value)) * time.Microsecond).String()
}
