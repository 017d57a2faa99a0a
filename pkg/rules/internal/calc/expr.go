// Package calc type-checks expressions against a table, and evaluates them and casts.
//
// expr-lang/expr parses an expression. Its virtual machine is not used, because it
// turns 0.1 into a float, lets integers wrap, fails on nil and boxes each value.
// Here every operation is a closure from and to schema.Value.
//
// No error of this package holds a row's value.
package calc

import (
	"errors"
	"fmt"
	"hash"
	"math"
	"math/big"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/schema"
)

// Expr is a typed computation on a row.
type Expr struct {
	// Type is a column that holds every result. It has no name.
	Type schema.Column

	class     class
	low, high int64 // the range of an integer
	chars     int64 // the most characters of a text
	constant  bool
	copies    bool
	eval      func(*Env) schema.Value
}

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

// Copies reports whether x is a source column's value, untouched.
func (x *Expr) Copies() bool { return x.copies }

// Eval computes x for the row that e holds.
func (x *Expr) Eval(e *Env) (schema.Value, error) {
	e.err = nil
	value := x.eval(e)
	return value, e.err
}

// Env holds a row and the memory for what is computed from it.
type Env struct {
	row     schema.Row
	arena   []byte  // results; growing it leaves earlier ones intact
	x, y, z big.Int // live within one operation
	macs    map[string]hash.Hash
	err     error
}

// maxRowBytes bounds what the expressions of one row may produce.
const maxRowBytes = 64 << 20

var errTooLong = errors.New("the results for one row exceed 64 MB")

// Reset moves on to a row. It ends the life of earlier results.
func (e *Env) Reset(row schema.Row) {
	if cap(e.arena) > 1<<20 {
		e.arena = nil
	}
	e.row, e.arena = row, e.arena[:0]
}

// keep takes the arena with something appended, and returns that as a value.
func (e *Env) keep(arena []byte) schema.Value {
	if len(arena) > maxRowBytes {
		return e.fail(errTooLong)
	}
	start := len(e.arena)
	e.arena = arena
	return schema.Value{Bytes: arena[start:len(arena):len(arena)]}
}

var null = schema.Value{Null: true}

// fail notes the first error. The NULL that it returns carries evaluation to its end.
func (e *Env) fail(err error) schema.Value {
	if e.err == nil {
		e.err = err
	}
	return null
}

func truth(b bool) schema.Value {
	if b {
		return schema.Value{Int: 1}
	}
	return schema.Value{}
}

var integerBits = map[schema.Type]int{schema.TinyInt: 8, schema.SmallInt: 16, schema.MediumInt: 24, schema.Int: 32, schema.BigInt: 64}

// typed returns an Expr of a column's type, for unary, binaryOp or fixed to complete.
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

const anyLength = math.MaxUint32

func booleanType() Expr { return typed(schema.Column{Type: schema.Bit, Length: 1}) }
func bigintType() Expr  { return typed(schema.Column{Type: schema.BigInt}) }
func doubleType() Expr  { return typed(schema.Column{Type: schema.Double}) }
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

func fixed(result Expr, value schema.Value) *Expr {
	result.Type.Nullable, result.constant, result.copies = value.Null, true, false
	result.eval = func(*Env) schema.Value { return value }
	return &result
}

// unary computes f of a, or NULL of NULL. result is nullable if f can return NULL.
func unary(result Expr, a *Expr, f func(*Env, schema.Value) schema.Value) *Expr {
	result.Type.Nullable, result.constant, result.copies = result.Type.Nullable || a.Type.Nullable, a.constant, false
	result.eval = func(e *Env) schema.Value {
		v := a.eval(e)
		if v.Null {
			return null
		}
		return f(e, v)
	}
	return &result
}

// binaryOp is unary for two operands.
func binaryOp(result Expr, a, b *Expr, f func(e *Env, a, b schema.Value) schema.Value) *Expr {
	result.Type.Nullable = result.Type.Nullable || a.Type.Nullable || b.Type.Nullable
	result.constant, result.copies = a.constant && b.constant, false
	result.eval = func(e *Env) schema.Value {
		v, w := a.eval(e), b.eval(e)
		if v.Null || w.Null {
			return null
		}
		return f(e, v, w)
	}
	return &result
}

// relabel gives a another type whose values have the same form.
func relabel(result Expr, a *Expr) *Expr {
	result.Type.Nullable, result.constant, result.copies, result.eval = a.Type.Nullable, a.constant, false, a.eval
	return &result
}

// Read returns a source column. A zero date has a stand-in in the source's key,
// which stays only if the result is for a key too, and is otherwise NULL.
func Read(table *schema.Table, i int, forKey bool) *Expr {
	x := typed(table.Columns[i])
	x.Type.Nullable, x.copies = table.Optional(i), true
	x.eval = func(e *Env) schema.Value { return e.row[i] }
	if forKey || !x.dated() || !table.InKey(i) {
		return &x
	}
	result, limit := x, endOfCalendar
	if result.Type.Nullable = true; x.class == moment {
		limit *= schema.Day
	}
	return unary(result, &x, func(_ *Env, v schema.Value) schema.Value {
		if v.Int >= limit || v.Int == 0 && x.Type.Type == schema.Timestamp {
			return null
		}
		return v
	})
}

// Find returns the index of a column, or an error that names the nearest ones.
func Find(table *schema.Table, name string) (int, error) {
	if i := table.Find(name); i >= 0 {
		return i, nil
	}
	if strings.EqualFold(name, "null") {
		return -1, errors.New("write NULL as nil")
	}
	names := make([]string, len(table.Columns))
	for i := range names {
		names[i] = table.Columns[i].Name
	}
	return -1, fmt.Errorf("there is no column %q (the nearest are %q): correct the name, or remove it if the column is gone",
		name, config.Nearest(name, names))
}
