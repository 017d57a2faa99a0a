package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// Keyed returns the tables that have a primary key, or a unique one without NULLs that a snapshot can use.
func (s *Server) Keyed(conn *mysqlconn.Conn) (map[schema.Name]bool, error) {
	rows, err := conn.Query("SELECT table_schema, table_name FROM information_schema.statistics WHERE non_unique = 0" +
		" AND (index_name = 'PRIMARY' OR " + s.walkable("") + ")" +
		" GROUP BY table_schema, table_name, index_name HAVING NOT MAX(nullable = 'YES' OR column_name IS NULL)")
	keyed := map[schema.Name]bool{}
	for _, row := range rows {
		keyed[schema.Name{DB: row[0], Table: row[1]}] = true
	}
	return keyed, err
}

// Unique reports whether an index keeps any two rows of a table from having the same values in some columns, NULLs aside.
func Unique(conn *mysqlconn.Conn, table schema.Name, columns []string) (bool, error) {
	rows, err := conn.Query("SELECT index_name, column_name FROM information_schema.statistics" + table.Where() + " AND non_unique = 0")
	reachesOthers := map[string]bool{}
	for _, row := range rows {
		reachesOthers[row[0]] = reachesOthers[row[0]] || !slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, row[1]) })
	}
	return slices.Contains(slices.Collect(maps.Values(reachesOthers)), false), err
}

// readKey picks the primary key. Without one it takes a unique key that has no NULLs and no expression: the one in use, or else the shortest.
func (s *Server) readKey(c *mysqlconn.Conn, t *schema.Table, inUse string) error {
	rank := func(index string, key []schema.KeyPart) int {
		switch index {
		case "PRIMARY":
			return -1
		case inUse:
			return 0
		}
		return len(key)
	}
	rows, err := c.Query("SELECT index_name, column_name, collation FROM information_schema.statistics" +
		t.Where() + " AND non_unique = 0 AND " + s.walkable(t.Engine) + " ORDER BY index_name, seq_in_index")
	for len(rows) > 0 {
		index, usable := rows[0][0], true
		var key []schema.KeyPart
		for ; len(rows) > 0 && rows[0][0] == index; rows = rows[1:] {
			column := t.Find(rows[0][1])
			usable = usable && column >= 0 && !t.Columns[column].Nullable
			key = append(key, schema.KeyPart{Column: column, Descending: rows[0][2] == "D"})
		}
		if usable && (t.Keyless() || rank(index, key) < rank(t.KeyIndex, t.Key)) {
			t.Key, t.KeyIndex = key, index
		}
	}
	return err
}

// walkable returns the condition for an index along which a snapshot can read chunks. A query may not name one that is hidden from the optimizer.
func (s *Server) walkable(engine string) string {
	switch {
	case !s.MariaDB:
		return "is_visible = 'YES'"
	case engine == "memory": // its hashes are the engine's own
		return "ignored = 'NO'"
	default: // a hash of long values gives no order
		return "ignored = 'NO' AND index_type <> 'HASH'"
	}
}
