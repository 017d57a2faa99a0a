package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Server is one MySQL server, as found at the start of a run.
type Server struct {
	// UUID tells this server from others. For MariaDB it is the server's id, host name and port.
	UUID    string
	MariaDB bool
	// GTIDs is set when every transaction has one.
	GTIDs bool
	// FoldsNames is set when table names ignore letter case.
	FoldsNames bool
	// LogsCascades is set when the binlog holds the rows that foreign keys change.
	LogsCascades bool

	dialect
	address        mysqlconn.Address
	variables      map[string]string // SHOW GLOBAL VARIABLES
	collationsByID map[uint16]Collation
	visibility     visibility

	mu       sync.Mutex // guards charsets, also while one is loaded
	charsets map[string]*charset.Charset
}

// ErrUnreachable means that Open could not connect.
var ErrUnreachable = errors.New("a source is unreachable")

// Open connects, learns the server's settings, and returns the connection for further use.
func Open(ctx context.Context, address mysqlconn.Address) (*Server, *mysqlconn.Conn, error) {
	conn, err := mysqlconn.Dial(ctx, address)
	if service.IsPassing(err) {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	} else if err != nil {
		return nil, nil, err
	}
	s := &Server{address: address, charsets: map[string]*charset.Charset{}}
	if err := s.learn(conn); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return s, conn, nil
}

func (s *Server) learn(conn *mysqlconn.Conn) error {
	rows, err := conn.Query("SHOW GLOBAL VARIABLES")
	if err != nil {
		return fmt.Errorf("read MySQL's settings: %w", err)
	}
	s.variables = map[string]string{}
	for _, row := range rows {
		s.variables[row[0]] = row[1]
	}
	if err := s.chooseDialect(s.variables["version"]); err != nil {
		return err
	}
	if rows, err = conn.Query(s.identity); err != nil {
		return fmt.Errorf("read MySQL's identity: %w", err)
	}
	s.UUID, s.GTIDs = rows[0][0], s.MariaDB || s.variables["gtid_mode"] == "ON"
	s.FoldsNames = s.variables["lower_case_table_names"] != "0"
	s.LogsCascades = s.variables["innodb_native_foreign_keys"] == "OFF"
	if err := conn.Exec(s.settings); err != nil {
		return fmt.Errorf("set up the MySQL session: %w", err)
	}
	rows, err = conn.Query(s.collations)
	s.collationsByID = map[uint16]Collation{0: {Charset: "utf8mb4"}}
	for _, row := range rows {
		s.collationsByID[uint16(schema.CatalogNumber(row[0]))] = Collation{row[1], row[2]}
	}
	return err
}

func (s *Server) chooseDialect(version string) error {
	var major, minor int
	s.MariaDB = strings.Contains(version, "MariaDB")
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 8 || s.MariaDB && (major != 10 || minor != 11) {
		return fmt.Errorf("the source runs version %s: capture needs MySQL 8.0 or later, or MariaDB 10.11", version)
	}
	s.dialect = mySQL
	if s.MariaDB {
		s.dialect = mariaDB
	} else if major == 8 && minor < 2 {
		s.status = "SHOW MASTER STATUS"
	}
	return nil
}

// Connect opens another connection to the same server. Positions from two
// servers cannot be compared, so a failover behind the address ends the run.
func (s *Server) Connect(ctx context.Context) (*mysqlconn.Conn, error) {
	conn, err := mysqlconn.Dial(ctx, s.address)
	if err != nil {
		return nil, err
	}
	rows, err := conn.Query(s.identity)
	if err == nil && rows[0][0] != s.UUID {
		err = service.Passing(errors.New("source.url now leads to another MySQL server"))
	}
	if err == nil {
		err = conn.Exec(s.settings)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Collation is one of the server's collations.
type Collation struct{ Name, Charset string }

// Collation returns the collation with an id. 0 stands for an event that names none.
func (s *Server) Collation(id uint16) Collation { return s.collationsByID[id] }

// Charset returns the converter for a character set, asking the server for its table once.
func (s *Server) Charset(ctx context.Context, name string) (*charset.Charset, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.charsets[name]; known != nil {
		return known, nil
	}
	loaded, err := charset.Load(name, func(sql string) ([][]string, error) {
		conn, err := s.Connect(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		return conn.Query(sql)
	})
	s.charsets[name] = loaded
	return loaded, err
}
