package target

import (
	"github.com/millrace-cdc/millrace/pkg/check"
)

// Inspection is what a database has under a relation's name.
type Inspection struct {
	Exists, HasRows bool
	// Leftover is set for a merged table without rows that apply created, perhaps for another shard, whose barrier then did not commit.
	Leftover bool
	// Types gives, by column, the table's own type where values must be converted to it.
	Types   map[string]string
	misfits []misfit
}

type misfit struct{ found, needed, statement string }

// Misfit notes a reason why the table cannot be a target, and the statement that removes it.
func (i *Inspection) Misfit(found, needed, statement string) {
	i.misfits = append(i.misfits, misfit{found, needed, statement})
}

// MissingColumn is the Misfit of a source's column that the table lacks.
func (i *Inspection) MissingColumn(name, statement string) {
	i.Misfit("no column "+name, "each of the source's", statement)
}

// FurtherColumn is the Misfit of a column that needs a value, and that the source lacks.
func (i *Inspection) FurtherColumn(name, statement string) {
	i.Misfit("the further column "+name+", NOT NULL", "a default for it, or NULL", statement)
}

// LossyColumn is the Misfit of a column whose type would change values.
func (i *Inspection) LossyColumn(name, actual, usual, statement string) {
	i.Misfit("the type "+actual+" for "+name, "one that holds every "+usual+", or an override in a route's types", statement)
}

// judge returns the findings on a new table's target, under the save modes of its route.
func (i *Inspection) judge(table Name, route Route) (list check.List) {
	subject := "table " + table.String()
	switch {
	case !i.Exists:
		list.Need(route.SchemaSaveMode == CreateSchema || route.SchemaSaveMode == RecreateSchema, subject, "no such table",
			"one, since schema_save_mode is "+string(route.SchemaSaveMode), "create it, or remove schema_save_mode")
		return list
	case route.SchemaSaveMode == RecreateSchema:
		return nil
	case route.SchemaSaveMode != IgnoreSchema:
		for _, m := range i.misfits {
			list.Need(false, subject+" exists and does not fit", m.found, m.needed, "drop it, or run "+m.statement)
		}
	}
	if i.HasRows && route.DataSaveMode == RefuseData {
		list.Need(false, subject, "rows", "none, since data_save_mode is "+string(RefuseData), "empty it, or choose another data_save_mode")
	}
	return list
}
