package source

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// Point is a place in one server's binlog.
type Point struct{ File, Offset int64 }

// PointAt returns the place of an offset in the named binlog file.
func PointAt(file string, offset int64) Point {
	number, _ := strconv.ParseInt(strings.TrimPrefix(filepath.Ext(file), "."), 10, 64) // MySQL always numbers its files
	return Point{number, offset}
}

// Compare orders two points.
func (p Point) Compare(q Point) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Offset, q.Offset))
}

// Before reports whether p comes before q.
func (p Point) Before(q Point) bool { return p.Compare(q) < 0 }

// Position is a place between two transactions, in a form that outlives a run.
type Position struct {
	// Server, File and Offset hold on one server only.
	Server string `json:"server"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	// FileCreated tells a file from a later one of the same name. It is 0 until the file has been read.
	FileCreated uint32 `json:"file_created,omitempty"`
	// GTIDs are the transactions before this place, or nil if the server has no GTIDs.
	GTIDs *string `json:"gtids,omitempty"`
}

// Point returns the place on the position's own server.
func (p Position) Point() Point { return PointAt(p.File, p.Offset) }

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }

// binlogStatus returns the current file, its size, the databases that are logged and those that are not, and on MySQL the GTIDs.
func (s *Server) binlogStatus(conn *mysqlconn.Conn) ([]string, error) {
	rows, err := conn.Query(s.status)
	switch {
	case mysqlconn.Code(err) == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return nil, fmt.Errorf("the MySQL user may not read the binlog's position: %s", s.GrantHint())
	case err != nil:
		return nil, fmt.Errorf("read the binlog's position: %w", err)
	case len(rows) == 0:
		return nil, errors.New("MySQL's binlog is off")
	}
	return rows[0], nil
}

// Head returns the end of the binlog. Whatever a reader has seen lies before
// it. Its GTIDs leave out the transactions that are still committing.
func (s *Server) Head(conn *mysqlconn.Conn) (Position, error) {
	head := Position{Server: s.UUID}
	if s.MariaDB { // first, so that they do not run ahead of the offset
		rows, err := conn.Query("SELECT @@global.gtid_binlog_pos")
		if err != nil {
			return Position{}, fmt.Errorf("read the binlog's position: %w", err)
		}
		head.GTIDs = &rows[0][0]
	}
	status, err := s.binlogStatus(conn)
	if err != nil {
		return Position{}, err
	}
	head.File = status[0]
	if s.GTIDs && !s.MariaDB {
		head.GTIDs = new(strings.ReplaceAll(status[4], "\n", ""))
	}
	head.Offset, err = strconv.ParseInt(status[1], 10, 64)
	return head, err
}

// Files lists the binlog files that the server still has, oldest first.
func Files(c *mysqlconn.Conn) (names []string, sizes []int64, err error) {
	rows, err := c.Query("SHOW BINARY LOGS")
	for _, row := range rows {
		names, sizes = append(names, row[0]), append(sizes, schema.CatalogNumber(row[1]))
	}
	return names, sizes, err
}
