package decode

import (
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/schema"
)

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
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_YEAR:
		c.size = 1
	case mysql.MYSQL_TYPE_SHORT:
		c.size = 2
	case mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_DATE:
		c.size = 3
	case mysql.MYSQL_TYPE_LONG:
		c.size = 4
	case mysql.MYSQL_TYPE_LONGLONG:
		c.size = 8
	case mysql.MYSQL_TYPE_FLOAT:
		c.size = 4
		return 1, true
	case mysql.MYSQL_TYPE_DOUBLE:
		c.size = 8
		return 1, true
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
		c.size, c.prefixed = 1+min(second, 1), true // second is the high byte of the longest length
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
