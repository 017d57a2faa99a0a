package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// readForeignKeys reads the foreign keys with an action from MySQL, in the order of their names.
func readForeignKeys(c *mysqlconn.Conn, t *schema.Table) error {
	rules, err := c.Query("SELECT constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints" +
		" WHERE constraint_schema = " + schema.CatalogText(t.DB) + " AND table_name = " + schema.CatalogText(t.Table))
	if err != nil {
		return err
	}
	action := func(rule string) schema.Action {
		if a := schema.Action(rule); a == schema.Cascade || a == schema.SetNull {
			return a
		}
		return schema.NoAction
	}
	for _, rule := range rules {
		fk := schema.ForeignKey{Name: rule[0], OnDelete: action(rule[1]), OnUpdate: action(rule[2])}
		if fk.OnDelete == schema.NoAction && fk.OnUpdate == schema.NoAction {
			continue
		}
		columns, err := c.Query("SELECT column_name, referenced_table_schema, referenced_table_name, referenced_column_name" +
			" FROM information_schema.key_column_usage" + t.Where() +
			" AND constraint_name = " + schema.CatalogText(fk.Name) + " AND referenced_table_name IS NOT NULL ORDER BY ordinal_position")
		if err != nil {
			return err
		}
		for _, column := range columns {
			fk.Parent = schema.Name{DB: column[1], Table: column[2]}
			fk.Columns, fk.ParentColumns = append(fk.Columns, column[0]), append(fk.ParentColumns, column[3])
		}
		t.ForeignKeys = append(t.ForeignKeys, fk)
	}
	slices.SortFunc(t.ForeignKeys, func(a, b schema.ForeignKey) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// readShownForeignKeys does the same for MariaDB. It reads SHOW CREATE TABLE, because
// there information_schema hides constraints from a user who may only SELECT.
func readShownForeignKeys(c *mysqlconn.Conn, t *schema.Table) (refusal error) {
	// A parent is not locked, and may rename a column meanwhile. So a refusal counts only if the keys still read the same.
	for shown := ""; ; {
		rows, err := c.Query("SHOW CREATE TABLE " + t.SQL())
		if err != nil {
			return err
		}
		keys, err := ddl.ForeignKeys(rows[0][1], t.DB)
		if err != nil || fmt.Sprint(keys) == shown {
			return errors.Join(err, refusal)
		}
		t.ForeignKeys, shown, refusal = keys, fmt.Sprint(keys), nil
		for _, fk := range keys {
			refusal = errors.Join(refusal, checkIndexed(c, fk.Name, t.Name, fk.Columns), checkIndexed(c, fk.Name, fk.Parent, fk.ParentColumns))
		}
		if refusal == nil {
			return nil
		}
	}
}

// checkIndexed refuses a foreign key that has lost the index on one of its sides. It then changes no row, but the target would.
func checkIndexed(c *mysqlconn.Conn, key string, table schema.Name, columns []string) error {
	// The outer join tells a table without indexes from one that is missing, as a parent may be.
	rows, err := c.Query("SELECT i.* FROM (SELECT 1 FROM information_schema.tables" + table.Where() + ") t LEFT JOIN" +
		" (SELECT index_name, seq_in_index, column_name FROM information_schema.statistics" + table.Where() +
		" AND sub_part IS NULL AND index_type = 'BTREE') i ON TRUE ORDER BY 1, 2")
	if err != nil || len(rows) == 0 {
		return err
	}
	indexes := map[string][]string{}
	for _, row := range rows { // an index counts up to its first part that is only a prefix
		if schema.CatalogNumber(row[1]) == int64(len(indexes[row[0]]))+1 {
			indexes[row[0]] = append(indexes[row[0]], row[2])
		}
	}
	for _, index := range indexes {
		index = append(index, indexes["PRIMARY"]...) // InnoDB ends every index with the primary key
		if len(index) >= len(columns) && slices.EqualFunc(index[:len(columns)], columns, strings.EqualFold) {
			return nil
		}
	}
	return fmt.Errorf("its foreign key %s no longer acts, because %s has no index on (%s): add that index, or drop the foreign key",
		key, table, strings.Join(columns, ", "))
}
