package envelope

import (
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

// appendTimestamp appends an instant as ISO 8601 in UTC, with the column's fractional digits.
func appendTimestamp(dst []byte, micros int64, scale int) []byte {
	dst = time.Unix(micros/schema.Second, 0).UTC().AppendFormat(dst, time.RFC3339)
	if scale == 0 {
		return dst
	}
	dst[len(dst)-1] = '.'
	fraction := micros % schema.Second
	for unit := int64(schema.Second / 10); scale > 0; scale, unit = scale-1, unit/10 {
		dst = append(dst, '0'+byte(fraction/unit%10))
	}
	return append(dst, 'Z')
}

func parseTimestamp(text []byte) (micros int64, ok bool) {
	var t time.Time
	err := t.UnmarshalText(text)
	return t.UnixMicro(), err == nil
}
