//go:build mariadb

package integration

import "testing"

func TestMariaDBForeignKeyThatLosesItsIndex(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createFence()
	j.exec("CREATE TABLE parent (id INT PRIMARY KEY, v INT)", "CREATE TABLE child (id INT PRIMARY KEY REFERENCES parent (id) ON DELETE CASCADE)",
		"INSERT INTO parent VALUES (1, 1), (2, 2)", "INSERT INTO child VALUES (1), (2)")
	capture := j.startCapture()
	j.startApply()
	capture.awaitSnapshot("child")
	j.exec("SET STATEMENT foreign_key_checks = 0 FOR ALTER TABLE parent DROP PRIMARY KEY, ADD PRIMARY KEY (v)", "DELETE FROM parent WHERE id = 1")
	capture.awaitExit(1)
	capture.mustPrint("no index on (id)")

	j.exec("ALTER TABLE parent ADD INDEX (id)")
	j.startCapture()
	j.awaitFence()
	j.awaitEqual()
	must(t, j.checkRows("SELECT count(*) FROM st_child", "2"))
}
