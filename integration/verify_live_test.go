package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// churn writes to the tables of createKeyed until its end is called. Rows 1 and 2 are hot, and 3 to 9 are left alone.
func (j *job) churn(rows int) (end func()) {
	ctx, cancel := context.WithCancel(j.t.Context())
	conn, random := j.connect(j.name), rand.New(rand.NewPCG(7, 7))
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for err == nil && ctx.Err() == nil {
			table, n := keyedTables[random.IntN(len(keyedTables))], 10+random.IntN(rows-9)
			err = execAll(conn,
				fmt.Sprintf("UPDATE %s SET price = price + 0.01 WHERE n IN (1, %d)", table, n),
				fmt.Sprintf("UPDATE %s SET note = IF(note = 'on', 'off', 'on') WHERE n = 2", table),
				fmt.Sprintf("REPLACE INTO ranged (k) VALUES (%d)", rows+n), fmt.Sprintf("DELETE FROM ranged WHERE k = %d", rows+10+random.IntN(rows-9)),
				fmt.Sprintf("UPDATE texts SET k = IF(BINARY k = BINARY UPPER(k), LOWER(k), UPPER(k)) WHERE n = %d", n),
				"INSERT IGNORE INTO parents VALUES (1)", "REPLACE INTO children VALUES (1, 1)", "DELETE FROM parents WHERE id = 1")
		}
		return err
	})
	return func() {
		cancel()
		must(j.t, writer.Wait())
	}
}

func TestVerifyWhileWritesGoOn(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createKeyed(300)
	j.exec("CREATE TABLE parents (id INT PRIMARY KEY)", "INSERT INTO parents VALUES (2)",
		"CREATE TABLE children (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE)", "INSERT INTO children VALUES (2, 2)")
	j.startVerified()
	end := j.churn(300)
	defer end()
	for range 3 {
		for _, table := range j.verify(0).Tables {
			if table.Unjudged > 0 && !strings.HasSuffix(table.Table, ".keyless") {
				t.Errorf("%d hot rows of %s were not judged", table.Unjudged, table.Table)
			}
		}
	}
	j.execTarget("DELETE FROM st_children WHERE id = 2")
	want := append(j.damageKeyed(), "children missing (id)=(2)")
	j.verify(0, "--repair").mustList(t, want...)
}

func TestVerifyWhileDDLGoesOn(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 200)
	j.startVerified()
	j.apply.More["verify.rows_per_second"] = "400" // so that the DDL falls into the comparison
	for _, ddl := range []string{"ADD more INT DEFAULT 5", "MODIFY name VARCHAR(6)", "MODIFY more VARCHAR(5)", "RENAME COLUMN name TO label"} {
		conn := j.connect(j.name)
		var altering errgroup.Group
		altering.Go(func() error { return execAll(conn, "SET sql_mode = ''", "DO SLEEP(0.3)", "ALTER TABLE items "+ddl) })
		j.awaitVerified()
		must(t, altering.Wait())
	}
}

func TestVerifyOnASchedule(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 10)
	j.startCapture()
	first := j.startApply()
	j.awaitEqual()
	first.stop()
	j.execTarget("UPDATE st_items SET name = 'wrong' WHERE id = 5")

	j.apply.More["verify"] = fmt.Sprintf("{source: %q, every: 4s, repair: true}", configFile(t, yamlOf(t, j.capture)))
	members := []*service{j.startApply(), j.startApply()}
	runs := func(s *service) int { return strings.Count(s.output(), "msg=verified") }
	j.await("two runs", func() error { return unless(runs(members[0])+runs(members[1]) >= 2, "fewer") })
	if runs(members[0]) == 0 {
		members[0], members[1] = members[1], members[0]
	}
	if !members[0].logged("msg=verified", "differences=1", "repaired=true") || members[1].logged("msg=verifying") {
		t.Fatal("not just one member verified and repaired")
	}
	must(t, j.checkEqual())

	members[0].stop()
	j.await("the other member to take over", func() error { return unless(runs(members[1]) > 0, "no run") })
	j.applyCommand(0, "status").mustPrint("0 differences in 10 rows of 1 table")
}

// TestVerifyCatchesFaultyConversions builds both binaries with a fault each. The same apply then verifies.
func TestVerifyCatchesFaultyConversions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	replaced := map[string]string{}
	for path, fault := range map[string][2]string{
		"../capture/internal/decode/selected.go": {"micros = -micros", "micros = +micros"},
		"../apply/internal/postgres/encode.go":   {"epochDays   = 10_957", "epochDays   = 10_956"},
	} {
		text, err := os.ReadFile(path)
		if must(t, err); !strings.Contains(string(text), fault[0]) {
			t.Fatalf("%s no longer has %q", path, fault[0])
		}
		replaced[path] = filepath.Join(dir, filepath.Base(path))
		must(t, os.WriteFile(replaced[path], []byte(strings.Replace(string(text), fault[0], fault[1], 1)), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	must(t, err)
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-overlay", configFile(t, string(overlay)), "-o", dir, "../capture", "../apply").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	faulty, err := filepath.Rel(binDir, dir)
	must(t, err)

	j := newJob(t, plain)
	j.exec("CREATE TABLE shifts (id INT PRIMARY KEY, span TIME, day DATE)", "INSERT INTO shifts VALUES (1, '-01:30', NULL), (2, NULL, '2024-02-29'), (3, '01:30', NULL)")
	source, settings := configFile(t, yamlOf(t, j.capture)), configFile(t, yamlOf(t, j.apply))
	j.start(filepath.Join(faulty, "capture"), "--config", source).awaitSnapshot("shifts")
	j.start(filepath.Join(faulty, "apply"), "--config", settings)
	j.awaitRows("SELECT span, day FROM st_shifts ORDER BY id", "01:30:00|", "|2024-03-01", "01:30:00|")
	s := j.start(filepath.Join(faulty, "apply"), "verify", "--json", "--repair", "--source", source, "--config", settings)
	s.awaitExit(1)
	v := verdictOf(s)
	if v.mustList(t, "shifts different (id)=(1) span", "shifts different (id)=(2) day"); v.Left != 2 {
		t.Fatalf("a repair through the same faults left %d differences", v.Left)
	}
}

func TestVerifyFindsARowBesideSteadyCascades(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("parent", 2)
	j.createChild("child", "parent", cascades, 4, 2)
	j.exec("ALTER TABLE child ADD note INT")
	j.startVerified()
	j.execTarget("UPDATE st_child SET note = 1 WHERE id = 1")
	j.startLoad(func(int) []string { return []string{"UPDATE parent SET id = -id WHERE ABS(id) = 1"} })
	j.verify(1, j.name+".child").mustList(t, "child different (id)=(1) note")
}
