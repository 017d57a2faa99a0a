package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// verdict restates what `apply verify --json` prints.
type verdict struct {
	Equal                             bool
	Rows, Differences, Left, Unjudged int
	Notes                             []string
	Tables                            []tableVerdict
}

type tableVerdict struct {
	Table, Skipped string
	Rows, Count    int
	Unjudged       int
	Cut            bool
	Uncompared     []string      `json:"uncompared_columns"`
	After          *tableVerdict `json:"after_repair"`
	Differences    []struct {
		Kind, Key string
		Columns   []string
		Copies    int
	}
}

func (j *job) verifyCommand(status int, args ...string) *service {
	j.t.Helper()
	return j.applyCommand(status, append([]string{"verify", "--source", configFile(j.t, yamlOf(j.t, j.capture))}, args...)...)
}

func (j *job) verify(status int, args ...string) verdict {
	j.t.Helper()
	return verdictOf(j.verifyCommand(status, append(args, "--json")...))
}

func verdictOf(s *service) (v verdict) {
	s.job.t.Helper()
	_, members, _ := strings.Cut(s.output(), "{") // lines of progress come first
	must(s.job.t, json.Unmarshal([]byte("{"+members), &v))
	return v
}

// awaitVerified returns once no snapshot is left. Any difference on the way is a false alarm.
func (j *job) awaitVerified() (v verdict) {
	j.t.Helper()
	j.await("verify to compare every table", func() error {
		s := j.start("apply", "verify", "--json", "--source", configFile(j.t, yamlOf(j.t, j.capture)), "--config", configFile(j.t, yamlOf(j.t, j.apply)))
		s.mayExit = true
		j.await("verify to exit", func() error { return unless(s.exited(), "still running") })
		if !strings.Contains(s.output(), "{") { // the services have only just started
			return errors.New(s.output())
		}
		v = verdictOf(s)
		if v.Differences > 0 || v.Unjudged > 0 {
			j.t.Fatalf("a false alarm, or %d rows unjudged: %q", v.Unjudged, v.lines())
		}
		return unless(v.Equal, "%+v", v.Tables)
	})
	return v
}

// lines returns a line for each difference, sorted.
func (v verdict) lines() (lines []string) {
	for _, t := range v.Tables {
		for _, d := range t.Differences {
			_, table, _ := strings.Cut(t.Table, ".")
			if d.Copies > 0 {
				d.Key = fmt.Sprint(d.Copies)
			}
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(table, " ", d.Kind, " ", d.Key, " ", strings.Join(d.Columns, ","))), " "))
		}
	}
	slices.Sort(lines)
	return lines
}

func (v verdict) mustList(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(want)
	if diff := cmp.Diff(want, v.lines()); diff != "" {
		t.Fatalf("the differences (-want +got):\n%s", diff)
	}
}

func (j *job) startVerified() (capture, apply *service) {
	j.t.Helper()
	capture, apply = j.startCapture(), j.startApply()
	capture.awaitStreaming()
	j.awaitVerified()
	return capture, apply
}

// createKeyed creates a table for each way of comparing: in ranges, by lookups, and in buckets with a key and without.
func (j *job) createKeyed(rows int) {
	j.t.Helper()
	for table, key := range map[string][2]string{
		"ranged":  {"k INT PRIMARY KEY", "n"},
		"pairs":   {"k BINARY(1), k2 BIGINT UNSIGNED, PRIMARY KEY (k, k2)", "CHAR(n % 2 * 200), n"},
		"texts":   {"k VARCHAR(20) COLLATE utf8mb4_general_ci PRIMARY KEY", "CONCAT(ELT(n % 3 + 1, 'a', 'B', 'é'), n)"},
		"dated":   {"k DATETIME, k2 INT, PRIMARY KEY (k, k2)", "'2020-01-01' + INTERVAL n % 2 DAY, n"},
		"floats":  {"k DOUBLE PRIMARY KEY", "n / 4"},
		"keyless": {"k INT", "n % 2"},
	} {
		j.exec("SET NAMES utf8mb4", fmt.Sprintf("CREATE TABLE %s (%s, n INT, note VARCHAR(20), price DECIMAL(8,2)) CHARSET utf8mb4", table, key[0]),
			fmt.Sprintf("INSERT INTO %s SELECT %s, n, 'secret', n / 100 FROM %s", table, key[1], numbers(rows)))
	}
}

var keyedTables = []string{"dated", "floats", "keyless", "pairs", "ranged", "texts"}

// damageKeyed changes the tables of createKeyed behind the binlog's back, and returns the differences that follow.
func (j *job) damageKeyed() []string {
	j.t.Helper()
	j.exec("SET sql_log_bin = 0")
	for _, table := range keyedTables {
		j.exec("DELETE FROM "+table+" WHERE n = 3", "UPDATE "+table+" SET note = NULL, price = price + 0.01 WHERE n = 4")
	}
	j.exec("INSERT INTO ranged (k) VALUES (-1)", "UPDATE texts SET k = 'A6' WHERE n = 6", "INSERT INTO keyless (k) VALUES (9), (9)", "SET sql_log_bin = 1")
	return []string{
		"ranged extra (k)=(3)", "ranged different (k)=(4) note,price", "ranged missing (k)=(-1)",
		"pairs extra (k, k2)=(0xc8, 3)", "pairs different (k, k2)=(0x00, 4) note,price",
		`texts extra (k)=("a3")`, `texts different (k)=("B4") note,price`, `texts missing (k)=("A6")`, `texts extra (k)=("a6")`,
		"dated extra (k, k2)=(2020-01-02 00:00:00, 3)", "dated different (k, k2)=(2020-01-01 00:00:00, 4) note,price",
		"floats extra (k)=(0.75)", "floats different (k)=(1) note,price",
		"keyless extra 1", "keyless extra 1", "keyless missing 1", "keyless missing 2",
	}
}

func TestVerifyFindsAndRepairs(t *testing.T) {
	t.Parallel()
	findAndRepair(newJob(t, plain))
}

func TestVerifyMySQLTarget(t *testing.T) {
	t.Parallel()
	findAndRepair(newMirroredJob(t, plain))
}

func findAndRepair(j *job) {
	t := j.t
	j.createKeyed(300)
	capture, _ := j.startVerified()
	j.apply.More["verify.rows_per_second"] = "400" // makes ranges of 100 rows
	if v := j.verify(0, j.name+".ranged", j.name+".texts"); v.Rows != 600 || len(v.Tables) != 2 {
		t.Fatalf("two tables of 300 rows gave %+v", v)
	}
	delete(j.apply.More, "verify.rows_per_second")

	want := j.damageKeyed()
	j.verify(1).mustList(t, want...)
	j.applyCommand(0, "status").mustPrint("17 differences in")
	text := j.verifyCommand(1)
	text.mustPrint(`(k)=("B4")`, "note, price", "The target differs from the source: 6 tables")
	text.mustNotPrint("secret")

	v := j.verify(0, "--repair")
	if v.mustList(t, want...); v.Left != 0 {
		t.Fatalf("%d differences are left", v.Left)
	}
	must(t, j.checkEqual())
	j.applyCommand(0, "status").mustPrint("repaired")
	for _, table := range []string{"ranged", "pairs", "texts", "dated"} {
		if !capture.logged("msg=repairing", "table="+j.name+"."+table) {
			t.Errorf("%s was not repaired by its keys", table)
		}
	}
}

func TestVerifySiftsALargeTableWithoutAKey(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE heap (n INT)", "INSERT INTO heap SELECT n FROM "+numbers(300_000))
	j.startVerified()
	j.execTarget("DELETE FROM st_heap WHERE n % 20 = 0")
	if heap := j.verify(1).Tables[0]; heap.Count != 15_000 || heap.Rows != 300_000 {
		t.Fatalf("got %d differences in %d rows", heap.Count, heap.Rows)
	}
}

func TestVerifyTablesThatAreFarOff(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("emptied", 50_000)
	for _, table := range []string{"narrowed", "dropped", "widened"} {
		j.createItems(table, 3)
	}
	j.startVerified()
	j.execTarget("TRUNCATE st_emptied", "ALTER TABLE st_narrowed DROP name", "DROP TABLE st_dropped")
	j.exec("SET sql_log_bin = 0", "ALTER TABLE widened ADD more INT", "CREATE TABLE unlogged (id INT)", "SET sql_log_bin = 1")
	j.verify(1, j.name+".narrowed", j.name+".dropped", j.name+".widened", j.name+".unlogged").
		mustList(t, "narrowed missing_column name", "dropped missing_table", "widened missing_column more", "unlogged missing_table")
	if emptied := j.verify(0, "--repair", j.name+".emptied").Tables[0]; !emptied.Cut || emptied.Count > 45_000 || emptied.After.Rows != 50_000 {
		t.Fatalf("an empty table gave %d differences, cut %v, and then %+v", emptied.Count, emptied.Cut, emptied.After)
	}
	j.verify(0, "--repair", j.name+".widened")
	must(t, j.checkEqual("emptied", "widened"))
}

func TestVerifyWithServicesStopped(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 10)
	capture, apply := j.startVerified()
	j.applyCommand(2, "verify").mustPrint("--source capture.yaml")
	j.verifyCommand(2, "itms").mustPrint(j.name + ".items")

	apply.stop()
	j.verify(0)
	j.exec("DELETE FROM items WHERE id = 1")
	j.verifyCommand(1).mustPrint("apply is not running, and the target lacks changes")
	j.startApply()
	j.awaitVerified()

	capture.stop()
	j.exec("DELETE FROM items WHERE id = 2")
	v := j.verify(1, "--repair")
	if v.mustList(t, "items extra (id)=(2)"); !strings.Contains(strings.Join(v.Notes, ""), "Capture was not running") {
		t.Fatalf("the notes are %q", v.Notes)
	}

	j.exec("CREATE TABLE slow (id INT PRIMARY KEY)", "INSERT INTO slow SELECT n FROM "+numbers(1000))
	j.capture.More["snapshot.rows_per_second"] = "1" // the binlog brings the new table, and a resync never ends
	j.startCapture().awaitStreaming()
	j.awaitVerified()
	j.captureCommand(0, "resync", j.name+".slow")
	if slow := j.verify(1).Tables[1]; slow.Count > 0 || slow.Skipped != "its snapshot is not finished" {
		t.Fatalf("a table in a resync gave %+v", slow)
	}
}
