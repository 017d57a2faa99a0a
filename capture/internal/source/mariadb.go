package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

var mariaDB = dialect{
	// MariaDB has no UUID. A server that is renamed counts as another, and its GTIDs carry the position over.
	identity: "SELECT CONCAT(@@global.server_id, '@', @@hostname, ':', @@port)",
	settings: sessionSettings + `, tx_isolation = 'READ-COMMITTED', max_statement_time = 0, max_recursive_iterations = 1000,
		query_cache_type = OFF, sql_quote_show_create = 1, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0`,
	status: "SHOW MASTER STATUS",
	// Only this view has the ids of the uca1400 collations.
	collations: "SELECT id, full_collation_name, character_set_name FROM information_schema.collation_character_set_applicability",
	set:        "run SET GLOBAL %s = %s, and put that in the server's option file",
}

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
		"1, since a power cut can otherwise undo published transactions", fmt.Sprintf(s.set, "sync_binlog", "1"))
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

// readShownForeignKeys reads SHOW CREATE TABLE, because information_schema hides constraints from a user who may only SELECT.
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
	for _, row := range rows {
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

// countHashKeys counts the unique keys that MariaDB keeps as a hash in a hidden column.
func countHashKeys(c *mysqlconn.Conn, t *schema.Table) (int, error) {
	rows, err := c.Query("SELECT 1 FROM information_schema.statistics" + t.Where() +
		" AND non_unique = 0 AND seq_in_index = 1 AND index_type = 'HASH'")
	if t.Engine == "memory" { // its hashes are the engine's own
		rows = nil
	}
	return len(rows), err
}
