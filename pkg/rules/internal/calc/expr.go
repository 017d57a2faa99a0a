package calc

import (
	"errors"
	"fmt"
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
	constant  bool  // it reads no column
	copies    bool
	eval      func(*Env) schema.Value
}

// Copies reports whether x is a source column's value, untouched.
func (x *Expr) Copies() bool { return x.copies }

// Eval computes x for the row that e holds.
func (x *Expr) Eval(e *Env) (schema.Value, error) {
	e.err = nil
	value := x.eval(e)
	return value, e.err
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
	limit := endOfCalendar
	if x.class == moment {
		limit *= schema.Day
	}
	return unary(orNull(x, true), &x, func(_ *Env, v schema.Value) schema.Value {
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
