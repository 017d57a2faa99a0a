//go:build mariadb

package integration

import "testing"

// The test has a server of its own, because such a statement resyncs the tables of every job on MariaDB.
func TestMariaDBWritesInsideOtherStatementsArrive(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t)
	j.exec("CREATE TABLE items (id INT PRIMARY KEY, n INT)", "INSERT INTO items VALUES (1, 10), (2, 20)",
		"CREATE FUNCTION note(id INT) RETURNS INT DETERMINISTIC BEGIN INSERT INTO items VALUES (id, 0); RETURN id; END")
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("items")
	j.exec("SET SESSION binlog_format = 'STATEMENT'")
	for _, step := range []struct{ statement, want string }{
		{"ANALYZE UPDATE items SET n = n + 1", "1:11 2:21"},
		{"ANALYZE FORMAT=JSON DELETE FROM items WHERE id = 1", "2:21"},
		{"CREATE TEMPORARY TABLE passing SELECT note(3) AS id", "2:21 3:0"},
		{"CREATE TABLE made SELECT note(4) AS id", "2:21 3:0 4:0"},
	} {
		j.exec(step.statement)
		j.awaitRows("SELECT string_agg(id || ':' || n, ' ' ORDER BY id) FROM st_items", step.want)
	}
}
