package foreign

import (
	"testing"

	"github.com/millrace-cdc/millrace/schema"
)

func TestCoverRefusesWhatItCannotFollow(t *testing.T) {
	id, note := schema.Column{Name: "id", Type: schema.Int}, schema.Column{Name: "note", Type: schema.Text}
	keyed := func(columns ...schema.Column) *schema.Table {
		return &schema.Table{Columns: columns, Key: []schema.KeyPart{{}}}
	}
	keyless := func(columns ...schema.Column) *schema.Table { return &schema.Table{Columns: columns} }
	for name, c := range map[string]struct {
		had, event *schema.Table
		columns    int
	}{
		"a column comes":               {keyed(id), keyed(id, note), 2},
		"a column goes":                {keyed(id, note), keyed(id), 2},
		"another key":                  {keyed(id, note), keyed(note, id), 0},
		"another kind":                 {keyed(id, note), keyed(id, schema.Column{Name: "note", Type: schema.Date}), 0},
		"a column comes without a key": {keyless(id), keyless(id, note), 0},
		"a column goes without a key":  {keyless(id, note), keyless(id), 0},
	} {
		if wide, err := Cover(c.had, c.event); (err != nil) != (c.columns == 0) || err == nil && len(wide.Columns) != c.columns {
			t.Errorf("%s: got %+v, %v", name, wide, err)
		}
	}
}
