package calc

import (
	"errors"
	"hash"
	"math/big"

	"github.com/millrace-cdc/millrace/schema"
)

// Env holds a row and the memory for what is computed from it.
type Env struct {
	row     schema.Row
	arena   []byte               // results; growing it leaves earlier ones intact
	x, y, z big.Int              // registers for exact arithmetic, which hold nothing from one operation to the next
	macs    map[string]hash.Hash // by salt
	err     error                // the first failure of this Eval
}

// maxRowBytes bounds what the expressions of one row may produce.
const maxRowBytes = 64 << 20

var errTooLong = errors.New("the results for one row exceed 64 MB")

// Reset moves on to a row. It ends the life of earlier results.
func (e *Env) Reset(row schema.Row) {
	if cap(e.arena) > 1<<20 { // one huge row must not keep its memory for good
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
