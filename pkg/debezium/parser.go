package debezium

import (
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// ErrMalformed is returned for a record that does not match its own schema.
var ErrMalformed = errors.New("the record does not match its schema")

// parser holds the values of one record.
type parser struct {
	slots   []schema.Value // one for each node
	scratch []byte         // the bytes of values that had to be converted
	bad     bool           // the record is malformed
}

// reset makes every slot NULL, which is what the fields of a missing struct stay.
func (p *parser) reset(t *tree) {
	p.slots, p.scratch, p.bad = slices.Grow(p.slots[:0], t.slots)[:t.slots], p.scratch[:0], false
	for i := range p.slots {
		p.slots[i] = schema.Value{Null: true}
	}
}

// integer refuses a number that its column would cut short.
func (p *parser) integer(w wire, n int64) int64 {
	if w == wireInt16 && n != int64(int16(n)) || w == wireInt32 && n != int64(int32(n)) {
		p.bad = true
	}
	return n
}
