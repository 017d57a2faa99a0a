package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

var systemDatabases = []string{"mysql", "sys", "information_schema", "performance_schema"}

// IsSystem reports whether a database belongs to the server itself. Those are never captured.
func IsSystem(db string) bool { return slices.Contains(systemDatabases, db) }

// isTable leaves out views and MariaDB's sequences. Its system-versioned tables stay in, to be refused and not overlooked.
const isTable = "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"

// Tables lists the base tables that the user can see.
func Tables(c *mysqlconn.Conn) ([]schema.Name, error) {
	rows, err := c.Query("SELECT table_schema, table_name FROM information_schema.tables WHERE " + isTable + " ORDER BY 1, 2")
	var names []schema.Name
	for _, row := range rows {
		if !IsSystem(row[0]) {
			names = append(names, schema.Name{DB: row[0], Table: row[1]})
		}
	}
	return names, err
}

// Description is a table as it was at one exact place in the binlog.
type Description struct {
	// Shape is nil if there is no such table.
	Shape *schema.Table
	At    Point
	// Rows and Bytes are estimates.
	Rows, Bytes int64
}

// Describe reads a table's shape. It holds the table's metadata lock meanwhile,
// so no DDL falls between the shape and its position. keyIndex is the unique
// key in use, if any, which stays the key as long as it can.
func (s *Server) Describe(conn *mysqlconn.Conn, name schema.Name, keyIndex string) (d Description, err error) {
	if err := cmp.Or(conn.Exec("SET "+Impatient), conn.Exec("BEGIN")); err != nil {
		return d, err
	}
	defer func() {
		if ended := cmp.Or(conn.Exec("ROLLBACK"), conn.Exec("SET "+Patient)); err == nil {
			err = ended
		}
	}()
	switch err := conn.Exec("SELECT 1 FROM " + name.SQL() + " LIMIT 0"); mysqlconn.Code(err) {
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR:
	case mysql.ER_TABLEACCESS_DENIED_ERROR:
		return d, fmt.Errorf("the MySQL user may not read %s: %s", name, s.GrantHint())
	default:
		if err == nil {
			err = s.readShape(conn, name, keyIndex, &d)
		}
		if err != nil {
			return d, fmt.Errorf("read the columns of %s: %w", name, err)
		}
	}
	head, err := s.Head(conn)
	d.At = head.Point()
	return d, err
}

func (s *Server) readShape(c *mysqlconn.Conn, name schema.Name, keyIndex string, d *Description) error {
	rows, err := c.Query("SELECT engine, table_collation, table_rows, data_length, table_type FROM information_schema.tables" +
		name.Where() + " AND " + isTable)
	if err != nil || len(rows) == 0 {
		return err
	}
	if rows[0][4] == "SYSTEM VERSIONED" {
		return errors.New("it is system-versioned, and the binlog mixes its history with its rows: " +
			"leave it out of source.tables, with the tables that its foreign-key actions reach")
	}
	t := &schema.Table{Name: name, Engine: strings.ToLower(rows[0][0]), Collation: rows[0][1]}
	d.Shape, d.Rows, d.Bytes = t, schema.CatalogNumber(rows[0][2]), schema.CatalogNumber(rows[0][3])
	if err := s.readColumns(c, t); err != nil {
		return err
	}
	if err := s.readKey(c, t, keyIndex); err != nil {
		return err
	}
	if !s.MariaDB {
		return readForeignKeys(c, t)
	}
	if t.HiddenColumns, err = countHashKeys(c, t); err != nil {
		return err
	}
	return readShownForeignKeys(c, t)
}
