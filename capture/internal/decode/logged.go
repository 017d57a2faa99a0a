package decode

import (
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/schema"
)

// Logged decodes the row images that follow one table map.
type Logged struct {
	columns []column
	hidden  int
}

var loggedTypes = map[schema.Type]byte{
	schema.TinyInt: mysql.MYSQL_TYPE_TINY, schema.SmallInt: mysql.MYSQL_TYPE_SHORT, schema.MediumInt: mysql.MYSQL_TYPE_INT24,
	schema.Int: mysql.MYSQL_TYPE_LONG, schema.BigInt: mysql.MYSQL_TYPE_LONGLONG, schema.Decimal: mysql.MYSQL_TYPE_NEWDECIMAL,
	schema.Float: mysql.MYSQL_TYPE_FLOAT, schema.Double: mysql.MYSQL_TYPE_DOUBLE, schema.Bit: mysql.MYSQL_TYPE_BIT,
	schema.Year: mysql.MYSQL_TYPE_YEAR, schema.Date: mysql.MYSQL_TYPE_DATE, schema.Time: mysql.MYSQL_TYPE_TIME2,
	schema.DateTime: mysql.MYSQL_TYPE_DATETIME2, schema.Timestamp: mysql.MYSQL_TYPE_TIMESTAMP2,
	schema.Char: mysql.MYSQL_TYPE_STRING, schema.Binary: mysql.MYSQL_TYPE_STRING, schema.Enum: mysql.MYSQL_TYPE_STRING, schema.Set: mysql.MYSQL_TYPE_STRING,
	schema.VarChar: mysql.MYSQL_TYPE_VARCHAR, schema.VarBinary: mysql.MYSQL_TYPE_VARCHAR,
	schema.Text: mysql.MYSQL_TYPE_BLOB, schema.Blob: mysql.MYSQL_TYPE_BLOB, schema.JSON: mysql.MYSQL_TYPE_JSON,
	schema.Point: mysql.MYSQL_TYPE_GEOMETRY, schema.Geometry: mysql.MYSQL_TYPE_GEOMETRY, schema.Vector: mysql.MYSQL_TYPE_VECTOR,
}

// Bind checks a table map against the shape, and returns the decoder for its rows.
func (t *Table) Bind(layout []byte) (*Logged, error) {
	l, err := binlog.ParseLayout(layout)
	if err != nil {
		return nil, err
	}
	if len(l.Types) != len(t.columns)+t.hidden {
		return nil, fmt.Errorf("%w: the binlog has %d columns, not %d", ErrShape, len(l.Types), len(t.columns)+t.hidden)
	}
	logged := &Logged{slices.Clone(t.columns), t.hidden}
	meta := append(slices.Clone(l.Meta), make([]byte, 2*len(t.columns))...) // so that bind cannot run past the end
	for i := range logged.columns {
		c := &logged.columns[i]
		typ := l.Types[i]
		if plain, compressed := uncompressedTypes[typ]; compressed {
			typ, c.compressed = plain, true
		}
		used, fits := c.bind(typ, int(meta[0]), int(meta[1]))
		if nullable := l.Nullable[i/8]&(1<<(i%8)) != 0; !fits || typ != loggedTypes[c.Type] || nullable != c.Nullable {
			return nil, fmt.Errorf("%w: the binlog has another type for column %s", ErrShape, c.Name)
		}
		meta = meta[used:]
	}
	return logged, nil
}

// bind sets how the column is framed, from the next two bytes of metadata. It returns how many of them were the column's.
func (c *column) bind(logged byte, first, second int) (used int, fits bool) {
	fraction := (c.Scale + 1) / 2
	switch logged {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return 1, true
	case mysql.MYSQL_TYPE_YEAR:
		c.size = 1
	case mysql.MYSQL_TYPE_DATE:
		c.size = 3
	case mysql.MYSQL_TYPE_TIME2:
		c.size = 3 + fraction
		return 1, first == c.Scale
	case mysql.MYSQL_TYPE_TIMESTAMP2:
		c.size = 4 + fraction
		return 1, first == c.Scale
	case mysql.MYSQL_TYPE_DATETIME2:
		c.size = 5 + fraction
		return 1, first == c.Scale
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		c.size = packedSize(int(c.Length), c.Scale)
		return 2, first == int(c.Length) && second == c.Scale
	case mysql.MYSQL_TYPE_BIT:
		c.size = int(c.Length+7) / 8
		return 2, second*8+first == int(c.Length)
	case mysql.MYSQL_TYPE_VARCHAR:
		c.size, c.prefixed = 1+min(second, 1), true
		return 2, true
	case mysql.MYSQL_TYPE_STRING:
		if c.class == enum || c.class == set {
			c.size = second
			return 2, second <= 8 && (c.class == enum && first == int(mysql.MYSQL_TYPE_ENUM) || c.class == set && first == int(mysql.MYSQL_TYPE_SET))
		}
		// A length over 255 borrows two bits of the type, inverted.
		c.size, c.prefixed = 1+min(first&0x30^0x30, 1), true
		return 2, first|0x30 == int(mysql.MYSQL_TYPE_STRING)
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		c.size, c.prefixed = first, true
		return 1, first >= 1 && first <= 4
	}
	return 0, true
}

// Row decodes the first of the images into b, and returns the rest.
func (l *Logged) Row(b *Buffer, images []byte) ([]byte, error) {
	b.reset(len(l.columns))
	at := (len(l.columns) + l.hidden + 7) / 8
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
