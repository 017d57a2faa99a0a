package decode

import (
	"errors"

	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/schema"
)

// ErrShape means that a row does not fit the shape that it was decoded with.
var ErrShape = errors.New("a row does not fit the table's known columns")

// class groups the types that are decoded alike.
type class uint8

const (
	integer class = iota
	float
	decimal
	bit
	year
	date
	clock
	dateTime
	timestamp
	text
	enum
	set
	octets
	document
	address
)

var classes = map[schema.Type]class{
	schema.TinyInt: integer, schema.SmallInt: integer, schema.MediumInt: integer, schema.Int: integer, schema.BigInt: integer,
	schema.Float: float, schema.Double: float, schema.Decimal: decimal, schema.Bit: bit,
	schema.Year: year, schema.Date: date, schema.Time: clock, schema.DateTime: dateTime, schema.Timestamp: timestamp,
	schema.Char: text, schema.VarChar: text, schema.Text: text, schema.Enum: enum, schema.Set: set, schema.JSON: document,
	schema.Binary: octets, schema.VarBinary: octets, schema.Blob: octets, schema.Point: octets, schema.Geometry: octets, schema.Vector: octets,
}

// column has what the row path needs of a schema.Column, worked out once.
type column struct {
	*schema.Column
	class   class
	kind    schema.Kind
	key     bool
	padded  bool // CHAR or BINARY
	charset *charset.Charset
	labels  [][]byte

	// selectedSize is the value's size in the result of a SELECT, or 0 if its length comes before it.
	selectedSize int

	// size is the value's size in the binlog. If prefixed, it is the size of the length before the value. Bind sets these.
	size       int
	prefixed   bool
	compressed bool
}

// Table is a compiled shape. It is safe for concurrent use.
type Table struct {
	columns []column
	hidden  int // see schema.Table.HiddenColumns
}

// Compile prepares a shape for decoding.
func Compile(shape *schema.Table, charsets func(name string) (*charset.Charset, error)) (*Table, error) {
	t := &Table{hidden: shape.HiddenColumns}
	for i := range shape.Columns {
		s := &shape.Columns[i]
		c := column{
			Column: s, class: classes[s.Type], kind: s.Kind(), key: shape.InKey(i),
			padded: s.Type == schema.Char || s.Type == schema.Binary, selectedSize: selectedSizes[s.Type],
		}
		for _, label := range s.Labels {
			c.labels = append(c.labels, []byte(label))
		}
		if s.IsAddress() {
			c.class = address
		} else if c.class == text {
			var err error
			if c.charset, err = charsets(s.Charset); err != nil {
				return nil, err
			}
		}
		t.columns = append(t.columns, c)
	}
	return t, nil
}
