package state

import (
	"bytes"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Facts sum up the published rows of a table that has foreign-key actions.
// They decide whether the target can run such an action as MySQL did.
type Facts struct {
	// Highest is at least the Rank of every row.
	Highest int64 `json:"highest,omitempty"`
	// Odd lists the text columns that have held a value which is not Plain.
	Odd []int `json:"odd,omitempty"`
}

// Rank returns a number that depends only on a row's key, and rises with an AUTO_INCREMENT.
func Rank(shape *schema.Table, row schema.Row) int64 {
	if shape.Keyless() {
		return 0
	}
	first := shape.Key[0].Column
	if shape.Columns[first].Kind() == schema.KindDecimal {
		u, _ := schema.ParseUnscaled(row[first].Bytes)
		return int64(u[0])
	}
	return row[first].Int
}

// Note takes in a row, and reports whether that changed the facts.
func (f *Facts) Note(shape *schema.Table, row schema.Row) (changed bool) {
	if rank := Rank(shape, row); rank > f.Highest {
		f.Highest, changed = rank, true
	}
	for i := range shape.Columns {
		c := &shape.Columns[i]
		if (c.Type == schema.Char || c.Type == schema.VarChar) && !slices.Contains(f.Odd, i) && !Plain(c, row[i].Bytes) {
			f.Odd, changed = append(f.Odd, i), true
		}
	}
	return changed
}

// Merge takes in the facts of other rows.
func (f *Facts) Merge(other Facts) {
	f.Highest = max(f.Highest, other.Highest)
	f.Odd = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Odd, other.Odd))))
}

// Plain reports whether a text compares in MySQL just as its bytes do, letter
// case aside: no padding, no ignorable character and no accent that a collation drops.
func Plain(c *schema.Column, text []byte) bool {
	anyRune := strings.HasSuffix(c.Collation, "_bin") && strings.HasPrefix(c.Charset, "utf8")
	for _, b := range text {
		if b < ' ' || b > '~' && !anyRune {
			return false
		}
	}
	// Keys escape with noncharacters, and the same text outside a key does not.
	return !bytes.HasSuffix(text, []byte(" ")) && (!anyRune || !schema.MayStandIn(text))
}
