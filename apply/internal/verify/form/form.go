package form

import (
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// Form says how one table's rows are compared. It is safe for concurrent use once its columns are added.
type Form struct {
	// Shape has the columns that are compared, in the types that the target holds them in.
	Shape schema.Table
	// Postgres is set if that is the target.
	Postgres bool
	columns  []column
}

type column struct {
	// index is the place in a published row.
	index int
	kind  schema.Kind
	key   bool
	Conversion
}

// Add adds the column with an index in the published shape. All of the key's must be added.
func (f *Form) Add(published *schema.Table, index int, c Conversion) {
	if f.Shape.Key == nil {
		f.Shape.Key = slices.Clone(published.Key)
	}
	if part := slices.Index(published.KeyColumns(), index); part >= 0 {
		f.Shape.Key[part].Column = len(f.columns)
	}
	f.Shape.Columns = append(f.Shape.Columns, c.To)
	f.columns = append(f.columns, column{index: index, kind: c.To.Kind(), key: published.InKey(index), Conversion: c})
}

// Origin is where a row was read.
type Origin uint8

// The origins. The rows of Source and Topic have the published columns, and those of Target the form's.
const (
	Source Origin = iota
	Topic
	Target
)
