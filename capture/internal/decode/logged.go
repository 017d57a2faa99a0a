package decode

import (
	"github.com/millrace-cdc/millrace/schema"
)

// Logged decodes the row images that follow one table map.
type Logged struct {
	columns []column
	hidden  int
}

// Row decodes the first of the images into b, and returns the rest.
func (l *Logged) Row(b *Buffer, images []byte) ([]byte, error) {
	b.reset(len(l.columns))
	at := (len(l.columns) + l.hidden + 7) / 8 // past the bits that mark NULLs
	if at > len(images) {
		return nil, ErrShape
	}
	for i := range l.columns {
		c := &l.columns[i]
		if images[i/8]&(1<<(i%8)) != 0 {
			b.Row[i] = schema.Value{Null: true}
			b.bad = b.bad || !c.Nullable
			continue
		}
		size := c.size
		if c.prefixed && size <= len(images)-at {
			size, at = int(littleEndian(images[at:at+size])), at+size
		}
		if size > len(images)-at {
			return nil, ErrShape
		}
		b.Row[i] = b.logged(c, images[at:at+size])
		at += size
	}
	for i := len(l.columns); i < len(l.columns)+l.hidden; i++ {
		if images[i/8]&(1<<(i%8)) == 0 {
			at += hashSize
		}
	}
	if b.bad || at > len(images) {
		return nil, ErrShape
	}
	return images[at:], nil
}

// fractionUnits are the microseconds in one unit of a fraction of 0 to 3 bytes.
var fractionUnits = [...]int64{0, 10_000, 100, 1}

func fractionOf(raw []byte) int64 { return int64(bigEndian(raw)) * fractionUnits[len(raw)] }

// logged decodes a value of the binlog. TIME and DATETIME are big-endian with the top bit inverted, so that they sort as bytes.
func (b *Buffer) logged(c *column, raw []byte) schema.Value {
	if c.compressed {
		raw = b.inflate(raw)
	}
	start := len(b.scratch)
	switch c.class {
	case address:
		return b.address(c, raw)
	case decimal:
		b.scratch = appendPacked(b.scratch, raw, int(c.Length), c.Scale)
		return b.since(start)
	case year:
		if raw[0] == 0 {
			return schema.Value{}
		}
		return schema.Value{Int: 1900 + int64(raw[0])}
	case date:
		n := int(littleEndian(raw))
		return b.moment(c, n>>9, n>>5&15, n&31, 0)
	case dateTime:
		t := unpackTime(int64(bigEndian(raw[:5])) - 1<<39)
		return b.moment(c, t.year, t.month, t.day, schema.Clock(t.hour, t.minute, t.second, fractionOf(raw[5:])))
	case timestamp:
		seconds := int64(bigEndian(raw[:4]))
		if seconds == 0 {
			return b.zeroDate(c, 0)
		}
		return schema.Value{Int: seconds*schema.Second + fractionOf(raw[4:])}
	case clock:
		n, sign := int64(bigEndian(raw))-1<<(8*len(raw)-1), int64(1)
		if n < 0 {
			n, sign = -n, -1
		}
		fraction := len(raw) - 3
		whole := n >> (8 * fraction)
		return schema.Value{Int: sign * schema.Clock(whole>>12, whole>>6&63, whole&63, (n-whole<<(8*fraction))*fractionUnits[fraction])}
	case document:
		var ok bool
		if b.scratch, ok = appendDocument(b.scratch, raw); !ok {
			b.bad = true
		}
		return schema.Value{Bytes: validText(b.scratch[start:])}
	default:
		return b.common(c, raw)
	}
}

type packedTime struct {
	year, month, day     int
	hour, minute, second int64
}

// unpackTime reads the whole seconds of MySQL's packed DATETIME.
func unpackTime(n int64) packedTime {
	months := int(n >> 22)
	return packedTime{months / 13, months % 13, int(n >> 17 & 31), n >> 12 & 31, n >> 6 & 63, n & 63}
}
