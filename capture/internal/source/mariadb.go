package source

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

func (s *Server) checkMariaDB(list *check.List, conn *mysqlconn.Conn) {
	s.need(list, "binlog_optimize_thread_scheduling", "ON", "restart the server without --skip-binlog-optimize-thread-scheduling")
	if s.variables["wsrep_on"] == "ON" {
		s.need(list, "wsrep_on", "OFF", "point source.url at an ordinary replica of the Galera cluster")
	}
	// SHOW REPLICA STATUS would need a further grant.
	if replica, err := conn.Query("SHOW GLOBAL STATUS LIKE 'Slaves_running'"); err == nil && len(replica) > 0 && replica[0][1] != "0" {
		s.need(list, "log_slave_updates", "ON", "restart this replica with --log-slave-updates")
	}
	list.Advise(s.variables["sync_binlog"] == "1", "binlog durability", "sync_binlog="+s.variables["sync_binlog"],
		"1, since a power cut can otherwise undo published transactions", fmt.Sprintf(s.setAdvice, "sync_binlog", "1"))
}

// varying finds a function in a generation expression whose result depends on more than the row.
var varying = regexp.MustCompile(`\b(current_timestamp|curdate|curtime|sysdate|utc_date|utc_time|utc_timestamp|rand|random_bytes|` +
	`uuid|uuid_short|sys_guid|user|current_user|current_role|database|connection_id)\(|\bunix_timestamp\(\)`)

// checkMariaDBColumn refuses a column whose values the binlog does not give exactly.
func checkMariaDBColumn(table schema.Name, name, definition, expression string) error {
	switch {
	case strings.HasSuffix(definition, "/* mariadb-5.3 */"):
		return fmt.Errorf("column %s has the time format of MariaDB 5.3, whose size the binlog leaves out: "+
			"with mysql56_temporal_format=ON, run ALTER TABLE %s FORCE", name, table.SQL())
	case definition == "year(2)":
		return fmt.Errorf("column %s is a YEAR(2), which reads differently from its binlog: change it to YEAR", name)
	case varying.MatchString(expression):
		return fmt.Errorf("the virtual column %s changes without a write: drop it, or leave the table out of source.tables", name)
	}
	return nil
}

// countHashKeys counts the unique keys that MariaDB keeps as a hash in a hidden column.
func countHashKeys(c *mysqlconn.Conn, t *schema.Table) (int, error) {
	if t.Engine == "memory" { // its hashes are the engine's own
		return 0, nil
	}
	rows, err := c.Query("SELECT 1 FROM information_schema.statistics" + t.Where() +
		" AND non_unique = 0 AND seq_in_index = 1 AND index_type = 'HASH'")
	return len(rows), err
}
