package side

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// MySQL is a connection to MySQL or MariaDB.
type MySQL struct{ conn *mysqlconn.Conn }

// session has the server convert all text and times. MariaDB passes over the comment for MySQL 8, and MySQL over the other.
const session = `SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_mode = 'ALLOW_INVALID_DATES',
	sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0, max_sort_length = 16384,
	lock_wait_timeout = 60, net_write_timeout = 86400, wait_timeout = 2147483
	/*!80000 , max_execution_time = 0 */ /*!80030 , show_gipk_in_create_table_and_information_schema = ON */
	/*M! , max_statement_time = 0, query_cache_type = OFF */`

// DialMySQL connects. The connection closes when ctx ends.
func DialMySQL(ctx context.Context, address mysqlconn.Address) (*MySQL, error) {
	conn, err := mysqlconn.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	for _, statement := range []string{session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"} {
		if err := conn.Exec(statement); err != nil {
			conn.Close()
			return nil, fmt.Errorf("set up the MySQL session: %w", err)
		}
	}
	conn.SetPatience(time.Hour) // a search without an index is silent until it finds a row
	return &MySQL{conn: conn}, nil
}

// Close implements Conn.
func (m *MySQL) Close() { m.conn.Close() }

// Scan implements Conn.
func (m *MySQL) Scan(_ context.Context, sql string, visit func([][]byte) error) error {
	return m.conn.Scan(sql, visit)
}
