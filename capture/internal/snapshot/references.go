package snapshot

import (
	"encoding/binary"

	"github.com/millrace-cdc/millrace/schema"
)

// Reference is a hash of a foreign key's values that ignores the case of ASCII
// letters. Two that collide only have a chunk read again.
type Reference [8]byte

// ReferenceOf hashes the values at columns, or for nil all of row.
func ReferenceOf(row schema.Row, columns []int) (r Reference) {
	const prime = 1099511628211
	var sum uint64
	add := func(v *schema.Value) {
		sum = (sum ^ uint64(v.Int)) * prime
		for _, b := range v.Bytes {
			sum = (sum ^ uint64(b|0x20)) * prime
		}
	}
	for _, i := range columns {
		add(&row[i])
	}
	for i := 0; columns == nil && i < len(row); i++ {
		add(&row[i])
	}
	binary.LittleEndian.PutUint64(r[:], sum)
	return r
}

func foreignKeyColumns(shape *schema.Table) (all [][]int) {
	for _, fk := range shape.ForeignKeys {
		var columns []int
		for _, name := range fk.Columns {
			columns = append(columns, max(shape.Find(name), 0))
		}
		all = append(all, columns)
	}
	return all
}
