package decode

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/schema"
)

// SelectList returns the expressions whose result Selected reads. It names each
// column, as * omits invisible ones, and takes ENUM and SET as the numbers that the binlog has.
func (t *Table) SelectList() string {
	list := make([]string, len(t.columns))
	for i, c := range t.columns {
		if list[i] = schema.Quote(c.Name); c.class == enum || c.class == set {
			list[i] = "CAST(" + list[i] + " AS UNSIGNED) | 0" // without the operator, MariaDB sends a small one in four bytes
		}
	}
	return strings.Join(list, ", ")
}

// selectedSizes has the types whose values have one size in the binary protocol.
var selectedSizes = map[schema.Type]int{
	schema.TinyInt: 1, schema.SmallInt: 2, schema.MediumInt: 4, schema.Int: 4, schema.BigInt: 8,
	schema.Float: 4, schema.Double: 8, schema.Year: 2, schema.Enum: 8, schema.Set: 8,
}

// Selected decodes a row of the binary protocol into b.
func (t *Table) Selected(b *Buffer, packet []byte) error {
	const reservedBits = 2 // before the bits that mark NULLs
	b.reset(len(t.columns))
	at := (len(t.columns) + reservedBits + 7) / 8
	if at > len(packet) {
		return ErrShape
	}
	for i := range t.columns {
		c := &t.columns[i]
		if bit := i + reservedBits; packet[bit/8]&(1<<(bit%8)) != 0 {
			b.Row[i] = schema.Value{Null: true}
			b.bad = b.bad || !c.Nullable
			continue
		}
		size := c.selectedSize
		switch {
		case size > 0:
		case at < len(packet) && packet[at] < 0xfb: // a length of one byte
			size, at = int(packet[at]), at+1
		case at+9 <= len(packet): // a longer one, of nine at most
			length, _, prefix := mysql.LengthEncodedInt(packet[at:])
			size, at = int(length), at+prefix
		default:
			return ErrShape
		}
		if size < 0 || size > len(packet)-at {
			return ErrShape
		}
		b.Row[i] = b.selected(c, packet[at:at+size])
		at += size
	}
	if b.bad || at != len(packet) {
		return ErrShape
	}
	return nil
}

func (b *Buffer) selected(c *column, raw []byte) schema.Value {
	switch c.class {
	case decimal:
		start := len(b.scratch)
		b.scratch = schema.AppendDecimal(b.scratch, raw)
		return b.since(start)
	case year:
		return schema.Value{Int: int64(littleEndian(raw))}
	case date, dateTime, timestamp:
		// Year, month, day, hour, minute, second and microseconds. The server leaves out trailing fields that are zero.
		var f [11]byte
		copy(f[:], raw)
		micros := schema.Clock(int64(f[4]), int64(f[5]), int64(f[6]), int64(littleEndian(f[7:])))
		return b.moment(c, int(littleEndian(f[:2])), int(f[2]), int(f[3]), micros)
	case clock:
		var f [12]byte // sign, days, hours, minutes, seconds and microseconds
		copy(f[:], raw)
		micros := schema.Clock(int64(littleEndian(f[1:5]))*24+int64(f[5]), int64(f[6]), int64(f[7]), int64(littleEndian(f[8:])))
		if f[0] != 0 {
			micros = -micros
		}
		return schema.Value{Int: micros}
	case address:
		return schema.Value{Bytes: raw}
	case document:
		return schema.Value{Bytes: validText(raw)}
	default:
		return b.common(c, raw)
	}
}
