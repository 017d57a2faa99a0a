package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Server is one MySQL server, as found at the start of a run.
type Server struct {
	UUID string
	// GTIDs is set when every transaction has one.
	GTIDs bool
	// FoldsNames is set when table names ignore letter case.
	FoldsNames bool
	// LogsCascades is set when the binlog holds the rows that foreign keys change.
	LogsCascades bool

	address    Address
	variables  map[string]string
	statusSQL  string
	collations map[uint16]Collation

	mu       sync.Mutex
	charsets map[string]*charset.Charset
}

// ErrUnreachable means that Open could not connect.
var ErrUnreachable = errors.New("a source is unreachable")

// Open connects, learns the server's settings, and returns the connection for further use.
func Open(ctx context.Context, address Address) (*Server, *Conn, error) {
	conn, err := dial(ctx, address)
	if service.IsPassing(err) {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	} else if err != nil {
		return nil, nil, err
	}
	s := &Server{address: address, statusSQL: "SHOW BINARY LOG STATUS", charsets: map[string]*charset.Charset{}}
	if err := s.learn(conn); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return s, conn, nil
}

func (s *Server) learn(conn *Conn) error {
	rows, err := conn.Query("SHOW GLOBAL VARIABLES")
	if err != nil {
		return fmt.Errorf("read MySQL's settings: %w", err)
	}
	s.variables = map[string]string{}
	for _, row := range rows {
		s.variables[row[0]] = row[1]
	}
	version := s.variables["version"]
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 8 || strings.Contains(version, "MariaDB") {
		return fmt.Errorf("the source runs version %s: capture needs MySQL 8.0 or later", version)
	}
	if major == 8 && minor < 2 {
		s.statusSQL = "SHOW MASTER STATUS"
	}
	s.UUID, s.GTIDs = s.variables["server_uuid"], s.variables["gtid_mode"] == "ON"
	s.FoldsNames = s.variables["lower_case_table_names"] != "0"
	s.LogsCascades = s.variables["innodb_native_foreign_keys"] == "OFF"
	if err := conn.Exec(sessionSettings); err != nil {
		return fmt.Errorf("set up the MySQL session: %w", err)
	}
	rows, err = conn.Query("SELECT id, collation_name, character_set_name FROM information_schema.collations")
	s.collations = map[uint16]Collation{0: {Charset: "utf8mb4"}}
	for _, row := range rows {
		s.collations[uint16(number(row[0]))] = Collation{row[1], row[2]}
	}
	return err
}

// Connect opens another connection to the same server. Positions from two
// servers cannot be compared, so a failover behind the address ends the run.
func (s *Server) Connect(ctx context.Context) (*Conn, error) {
	conn, err := dial(ctx, s.address)
	if err != nil {
		return nil, err
	}
	rows, err := conn.Query("SELECT @@server_uuid")
	if err == nil && rows[0][0] != s.UUID {
		err = service.Passing(errors.New("source.url now leads to another MySQL server"))
	}
	if err == nil {
		err = conn.Exec(sessionSettings)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Check reports every setting and grant that capture needs and does not find.
func (s *Server) Check(conn *Conn, serverID uint32) error {
	var problems []error
	need := func(variable, value, fix string) {
		if found := s.variables[variable]; found != value {
			problems = append(problems, fmt.Errorf("MySQL has %s=%s and capture needs %s: %s", variable, found, value, fix))
		}
	}
	need("log_bin", "ON", "restart the server without --skip-log-bin")
	need("binlog_format", "ROW", "run SET PERSIST binlog_format = 'ROW'")
	need("binlog_row_image", "FULL", "run SET PERSIST binlog_row_image = 'FULL'")
	need("binlog_order_commits", "ON", "run SET PERSIST binlog_order_commits = ON")
	need("binlog_row_value_options", "", "run SET PERSIST binlog_row_value_options = ''")
	if s.variables["log_replica_updates"] == "OFF" {
		if replica, err := conn.Query("SHOW REPLICA STATUS"); err == nil && len(replica) > 0 {
			need("log_replica_updates", "ON", "restart this replica with --log-replica-updates")
		}
	}
	if s.variables["server_id"] == fmt.Sprint(serverID) {
		problems = append(problems, fmt.Errorf("source.server_id is %d, which is MySQL's own: choose another", serverID))
	}
	if _, err := s.Head(conn); err != nil && s.variables["log_bin"] == "ON" {
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// CheckLogged reports a database whose changes the server keeps out of its binlog.
func (s *Server) CheckLogged(conn *Conn, db string) error {
	status, err := s.status(conn)
	if err != nil {
		return err
	}
	only, ignored := status[2], status[3]
	if only != "" && !slices.Contains(strings.Split(only, ","), db) || slices.Contains(strings.Split(ignored, ","), db) {
		return fmt.Errorf("MySQL keeps the database %s out of its binlog: restart it without that binlog-do-db or binlog-ignore-db filter", db)
	}
	return nil
}

// GrantHint names the statement that cures a refusal for lack of a privilege.
func (s *Server) GrantHint() string {
	return fmt.Sprintf("run GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '%s'",
		s.address.Login.Username())
}

// Collation is one of the server's collations.
type Collation struct{ Name, Charset string }

// Collation returns the collation with an id. 0 stands for an event that names none.
func (s *Server) Collation(id uint16) Collation { return s.collations[id] }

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
