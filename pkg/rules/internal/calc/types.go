package calc

import (
	"math"

	"github.com/millrace-cdc/millrace/schema"
)

// class groups the types that operators treat alike. Its text appears in errors.
type class string

const (
	nothing  class = "nil"
	boolean  class = "a boolean"
	integer  class = "an integer"
	decimal  class = "a decimal"
	float    class = "a float"
	text     class = "text"
	binary   class = "binary data"
	date     class = "a date"
	moment   class = "a datetime"
	duration class = "a time"
)

var classes = map[schema.Kind]class{
	schema.KindInt16: integer, schema.KindInt32: integer, schema.KindInt64: integer, schema.KindYear: integer,
	schema.KindDecimal: decimal, schema.KindFloat32: float, schema.KindFloat64: float, schema.KindBool: boolean,
	schema.KindDate: date, schema.KindTime: duration, schema.KindDateTime: moment, schema.KindTimestamp: moment,
	schema.KindText: text, schema.KindJSON: text,
	schema.KindBits: binary, schema.KindBytes: binary, schema.KindGeometry: binary, schema.KindVector: binary,
}

func (x *Expr) exact() bool   { return x.class == integer || x.class == decimal }
func (x *Expr) numeric() bool { return x.exact() || x.class == float }
func (x *Expr) dated() bool   { return x.class == date || x.class == moment }

var integerBits = map[schema.Type]int{schema.TinyInt: 8, schema.SmallInt: 16, schema.MediumInt: 24, schema.Int: 32, schema.BigInt: 64}

// typed returns an Expr that has a column's type and no computation yet. The functions of build.go complete it.
func typed(c schema.Column) Expr {
	c.Name, c.Generated = "", false
	x := Expr{Type: c, class: classes[c.Kind()], chars: c.Length}
	switch bits := integerBits[c.Type]; {
	case c.Type == schema.Year:
		x.high = 2155
	case x.class == integer && c.Unsigned:
		x.high = 1<<bits - 1
	case x.class == integer:
		x.low, x.high = -1<<(bits-1), 1<<(bits-1)-1
	case c.Type == schema.JSON:
		x.chars = anyLength
	case c.Type == schema.Enum, c.Type == schema.Set:
		for _, label := range c.Labels {
			x.chars += int64(len(label)) + 1
		}
	}
	return x
}

// anyLength is the length of a LONGTEXT or LONGBLOB.
const anyLength = math.MaxUint32

func booleanType() Expr { return typed(schema.Column{Type: schema.Bit, Length: 1}) }
func bigintType() Expr  { return typed(schema.Column{Type: schema.BigInt}) }
func doubleType() Expr  { return typed(schema.Column{Type: schema.Double}) }
func blobType() Expr    { return typed(schema.Column{Type: schema.Blob, Length: anyLength}) }
func dateType() Expr    { return typed(schema.Column{Type: schema.Date}) }

func integerType(low, high int64) Expr {
	x := bigintType()
	x.low, x.high = low, high
	return x
}

// decimalType is capped at MySQL's precision, past which a value is an error.
func decimalType(whole, scale int) Expr {
	return typed(schema.Column{Type: schema.Decimal, Length: int64(min(max(whole+scale, 1), maxPrecision)), Scale: scale})
}

func textType(chars int64) Expr {
	c := schema.Column{Type: schema.VarChar, Length: max(chars, 1), Charset: "utf8mb4", Collation: "utf8mb4_bin"}
	if chars > 768 { // the longest VARCHAR that MySQL can index
		c.Type, c.Length = schema.Text, anyLength
	}
	x := typed(c)
	x.chars = min(chars, anyLength)
	return x
}

// momentType is a DATETIME, TIMESTAMP or TIME with scale digits after the point.
func momentType(typ schema.Type, scale int) Expr {
	return typed(schema.Column{Type: typ, Scale: scale})
}
