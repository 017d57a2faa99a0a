package foreign

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// Cover returns a shape that takes the rows of both a table's shape so far and an event's.
// It returns had itself if that takes them already. For a new table, had is nil.
func Cover(had, event *schema.Table) (*schema.Table, error) {
	wide := &schema.Table{Name: event.Name, Key: event.Key}
	if had != nil {
		if keyOf(had) != keyOf(event) {
			return nil, unfollowable(had, "its key has changed")
		}
		isNew := func(c schema.Column) bool { return had.Find(c.Name) < 0 }
		if had.Keyless() && (len(had.Columns) != len(event.Columns) || slices.ContainsFunc(event.Columns, isNew)) {
			return nil, unfollowable(had, "it has no key to find its former rows by, its columns have changed") // a before-image would match none
		}
		wide = had.Clone()
	}
	for i, c := range event.Columns {
		c.Nullable = !event.InKey(i)
		at := wide.Find(c.Name)
		if at < 0 {
			wide.Columns = append(wide.Columns, c)
			continue
		}
		both, related := target.Widest(&wide.Columns[at], &c)
		if !related {
			return nil, unfollowable(had, fmt.Sprintf("its column %s has changed from %s to %s", c.Name, wide.Columns[at].Type, c.Type))
		}
		column := *both
		column.Name, column.Nullable = wide.Columns[at].Name, c.Nullable
		wide.Columns[at] = column
	}
	if had != nil && wide.Equal(had) {
		return had, nil
	}
	return wide, nil
}

func keyOf(t *schema.Table) (names string) {
	for _, i := range t.KeyColumns() {
		names += schema.Quote(strings.ToLower(t.Columns[i].Name))
	}
	return names
}

func unfollowable(t *schema.Table, what string) error {
	return fmt.Errorf("%s cannot be followed, since %s and Debezium does not tell what became of its rows: "+
		"have Debezium snapshot it under a new topic.prefix, or use Millrace's capture", t.Name, what)
}
