package source

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

func (s *Server) readColumns(c *mysqlconn.Conn, t *schema.Table) error {
	rows, err := c.Query("SELECT column_type, generation_expression, " + schema.CatalogFields +
		" FROM information_schema.columns" + t.Where() + " ORDER BY ordinal_position")
	if err != nil {
		return err
	}
	for _, row := range rows {
		column, known := schema.ParseColumn(row[2:])
		if !known {
			return fmt.Errorf("column %s has the type %s, which Millrace does not know: leave the table out of source.tables", column.Name, column.Type)
		}
		if s.MariaDB {
			if err := checkMariaDBColumn(t.Name, column.Name, row[0], row[1]); err != nil {
				return err
			}
		}
		if err := s.restoreLabels(c, t.Name, &column); err != nil {
			return err
		}
		t.Columns = append(t.Columns, column)
	}
	return nil
}

// restoreLabels recovers characters outside utf8mb3, which information_schema
// prints as question marks. A recursive query's column takes the type of the
// table's, so a number stored into it comes back as the true label.
func (s *Server) restoreLabels(c *mysqlconn.Conn, table schema.Name, column *schema.Column) error {
	for i, shown := range column.Labels {
		if !strings.Contains(shown, "?") || column.Charset == "binary" && !s.MariaDB { // MySQL prints those in hexadecimal
			continue
		}
		member := uint64(i + 1)
		if column.Type == schema.Set {
			member = 1 << i
		}
		rows, err := c.Query(fmt.Sprintf(`WITH RECURSIVE millrace_labels (n, label) AS
			(SELECT 0, NULL UNION ALL SELECT 0, %s FROM %s WHERE FALSE UNION ALL SELECT 1, %d FROM millrace_labels WHERE n = 0)
			SELECT CONVERT(label USING utf8mb4) FROM millrace_labels WHERE n = 1`, schema.Quote(column.Name), table.SQL(), member))
		if err != nil {
			return err
		}
		if len(rows) != 1 || rows[0][0] == fmt.Sprint(member) {
			return fmt.Errorf("this MySQL version does not reveal member %d of column %s", i+1, column.Name)
		}
		column.Labels[i] = rows[0][0]
	}
	return nil
}
