package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// safeRetention is the least time for which binlogs should stay, so that a stop over a weekend leaves no gap.
const safeRetention = 3 * 24 * time.Hour

// Check adds the findings on the server's settings. It reports whether the binlog's position can be read.
func (s *Server) Check(list *check.List, conn *mysqlconn.Conn, serverID uint32) (logging bool) {
	s.need(list, "log_bin", "ON", "restart the server with --log-bin, and without --skip-log-bin")
	s.need(list, "binlog_format", "ROW", fmt.Sprintf(s.setAdvice, "binlog_format", "'ROW'"))
	s.need(list, "binlog_row_image", "FULL", fmt.Sprintf(s.setAdvice, "binlog_row_image", "'FULL'"))
	if s.MariaDB {
		s.checkMariaDB(list, conn)
	} else {
		s.checkMySQL(list, conn)
	}
	retention := time.Duration(schema.CatalogNumber(s.variables["binlog_expire_logs_seconds"])) * time.Second
	list.Advise(retention == 0 || retention >= safeRetention || s.variables["binlog_expire_logs_auto_purge"] == "OFF",
		"binlog retention", "binlog_expire_logs_seconds="+s.variables["binlog_expire_logs_seconds"],
		"three days or more, since a longer stop of capture costs a new snapshot", fmt.Sprintf(s.setAdvice, "binlog_expire_logs_seconds", "604800"))
	s.checkServerID(list, conn, fmt.Sprint(serverID))
	if s.variables["log_bin"] != "ON" {
		return false
	}
	head, err := s.Head(conn)
	return list.Try("grant REPLICATION CLIENT", "the binlog ends at "+head.String(), err)
}

// checkServerID refuses an id that is taken. Of two readers of the binlog with one id, the server keeps only the later.
func (s *Server) checkServerID(list *check.List, conn *mysqlconn.Conn, id string) {
	const fix = "remove source.server_id, or choose another"
	list.Need(s.variables["server_id"] != id, "source.server_id", id, "another than MySQL's own", fix)
	replicas, _ := conn.Query("SHOW REPLICAS") // not every version has it
	if slices.ContainsFunc(replicas, func(row []string) bool { return row[0] == id }) {
		list.Need(false, "source.server_id", id, "another than that of a replica", fix)
	}
}

func (s *Server) need(list *check.List, variable, value, fix string) {
	found := s.variables[variable]
	list.Need(found == value, "MySQL setting", variable+"="+cmp.Or(found, "''"), cmp.Or(value, "''"), fix)
}

func (s *Server) checkMySQL(list *check.List, conn *mysqlconn.Conn) {
	s.need(list, "binlog_order_commits", "ON", "run SET PERSIST binlog_order_commits = ON")
	s.need(list, "binlog_row_value_options", "", "run SET PERSIST binlog_row_value_options = ''")
	word := "replica"
	if s.variables["log_replica_updates"] == "" { // before 8.0.26
		word = "slave"
	}
	if setting := "log_" + word + "_updates"; s.variables[setting] == "OFF" {
		if channels, err := conn.Query("SHOW " + word + " STATUS"); err == nil && len(channels) > 0 {
			s.need(list, setting, "ON", "restart this replica with --log-"+word+"-updates")
		}
	}
}

// CheckReadable reports the tables that the user may not read.
func (s *Server) CheckReadable(conn *mysqlconn.Conn, tables []schema.Name) error {
	var denied []string
	for _, name := range tables {
		switch err := conn.Exec("SELECT * FROM " + name.SQL() + " LIMIT 0"); mysqlconn.Code(err) {
		case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
			denied = append(denied, name.String())
		case mysql.ER_LOCK_WAIT_TIMEOUT:
			return nil // locks must not hold up a start; a refusal then shows when the table is read
		default:
			if service.IsPassing(err) {
				return err
			}
		}
	}
	if denied != nil {
		return fmt.Errorf("the MySQL user may not read %s: %s", check.Some(denied), s.GrantHint())
	}
	return nil
}

// CheckLogged reports a database whose changes the server keeps out of its binlog.
func (s *Server) CheckLogged(conn *mysqlconn.Conn, db string) error {
	status, err := s.binlogStatus(conn)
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
