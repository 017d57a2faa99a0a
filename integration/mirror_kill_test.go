package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var (
	// committing are the requests after which MySQL keeps a part of a barrier, and changing all those that change anything.
	committing = regexp.MustCompile(`(?s)^.{0,8}SET lock_wait_timeout = 2;`)
	changing   = regexp.MustCompile(`(?s)^.{0,8}(SET lock_wait_timeout = 2;|INSERT|UPDATE|DELETE|COMMIT)`)
	digits     = regexp.MustCompile(`\d+`)
)

// catchUpDying runs apply until it has caught up. Each statement that is new kills it, and then still reaches the server.
func (j *job) catchUpDying(p *proxy, fatal *regexp.Regexp) (kills int) {
	j.t.Helper()
	seen := map[string]bool{}
	for {
		apply := j.start("apply", "--until-caught-up", "--config", configFile(j.t, yamlOf(j.t, j.apply)))
		apply.mayExit = true
		p.trap.Store(&trap{request: func(request []byte) bool {
			if !fatal.Match(request) {
				return false
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			statement := digits.ReplaceAllString(string(request[4:min(len(request), 150)]), "") // times differ from run to run
			if seen[statement] || apply.exited() {
				return false
			}
			seen[statement] = true
			apply.process.Kill()
			return true
		}})
		j.await("apply to catch up or die", func() error { return unless(apply.exited(), "still running") })
		switch p.trap.Store(nil); apply.cmd.ProcessState.ExitCode() {
		case 0:
			return kills
		case -1:
			kills++
		default:
			j.t.Fatalf("apply ended with %s after %d kills", apply.cmd.ProcessState, kills)
		}
	}
}

// killedForm is a way to write the table t, whose own rows then meet a condition.
type killedForm struct {
	name, key, route string
	// made is a table that the user made. Its row with the id 100 must stay.
	made, own string
}

const theirColumns = "(id int NOT NULL, a int, b int, c varchar(9), parent int"

var killedForms = []killedForm{
	{name: "plain", key: "PRIMARY KEY", own: "TRUE"},
	{name: "keyless", own: "TRUE"},
	{name: "soft", key: "PRIMARY KEY", route: ", soft_delete: true, extra_columns: [op]", own: "NOT _deleted"},
	{name: "merged", key: "PRIMARY KEY", route: ", merge: true, table: st_t", own: "_source_table = 't'"},
	{name: "keyless merged", route: ", merge: true, table: st_t", own: "_source_table = 't'"},
	{name: "shared", key: "PRIMARY KEY", made: theirColumns + ", PRIMARY KEY (id)) COMMENT 'theirs'", own: "id <> 100"},
	{name: "keyless shared", made: theirColumns + ") COMMENT 'theirs'", own: "id <> 100"},
}

func TestMySQLTargetBarriersSurviveAKillAtAnyStatement(t *testing.T) {
	t.Parallel()
	fatal, forms := committing, killedForms[5:6]
	if targetIsMySQL() {
		fatal, forms = changing, killedForms
	}
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			t.Parallel()
			form.run(newMirroredJob(t, plain), fatal)
		})
	}
}

func (f killedForm) run(j *job, fatal *regexp.Regexp) {
	j.capture.Source.Tables, j.apply.More["routes"] = []string{j.name + `\.(?i:t|u)`}, "[{match: '.*'"+f.route+"}]"
	j.createItems("parents", 3)
	j.exec("CREATE TABLE t (id INT NOT NULL "+f.key+", a INT, b INT, c VARCHAR(9), parent INT, CONSTRAINT up FOREIGN KEY (parent) REFERENCES parents (id) "+cascades+")",
		"INSERT INTO t SELECT n, 10 * n, 100 * n, 7, 1 + n % 3 FROM "+numbers(9))
	merged := strings.Contains(f.route, "merge")
	if merged {
		j.exec("CREATE TABLE u (id INT NOT NULL "+f.key+", a INT, b INT)", "INSERT INTO u VALUES (100, 1, 2)")
	} else if f.made != "" {
		j.execTarget("CREATE TABLE st_t "+f.made, "INSERT INTO st_t (id, a, b) VALUES (100, 1, 2)")
	}
	j.startCapture().awaitStreaming()
	p, table, total := j.proxyMirror(), "t", 0
	step := func(columns string, statements ...string) {
		j.t.Helper()
		j.exec(statements...)
		kills := j.catchUpDying(p, fatal)
		if total += kills; kills == 0 {
			j.t.Errorf("no kill at %q", statements)
		}
		want, err := textRows(j.src, "SELECT "+columns+" FROM "+table+" ORDER BY id")
		must(j.t, err)
		j.wantRows("SELECT "+columns+" FROM st_t WHERE "+f.own+" ORDER BY id", want...)
		if merged || f.made != "" {
			j.wantRows("SELECT id, a + b FROM st_t WHERE NOT ("+f.own+")", "100|3")
		}
	}
	step("id, a, b, c, parent")
	step("id, a, b, d, e", "ALTER TABLE t CHANGE a b INT, CHANGE b a INT, ADD d INT NOT NULL DEFAULT 5, ADD e TEXT NOT NULL", "UPDATE t SET d = 6 WHERE id = 1")
	step("id, d", "ALTER TABLE t DROP d, DROP e, ADD d INT DEFAULT 8")
	step("id, parent", "DELETE FROM parents WHERE id = 1", "UPDATE parents SET id = 4 WHERE id = 2")
	j.execUnlogged("DELETE FROM t WHERE id = 1")
	j.resync(j.name + ".t")
	step("id, a, b, c")
	j.execTarget("ALTER TABLE st_t ADD mine int, ADD f int", "UPDATE st_t SET mine = id, f = 1")
	step("id, a, b, c, f", "ALTER TABLE t MODIFY c INT, DROP d, ADD f INT DEFAULT (a + 1), ADD g INT", "DELETE FROM t WHERE id = 2")
	if f.key != "" {
		j.wantRows("SELECT count(*) FROM st_t WHERE NOT (mine <=> id)", "0")
	}
	if targetIsMySQL() && !merged {
		// The new name has the same target, which it takes over.
		table = "T"
		j.execUnlogged("DELETE FROM t WHERE id = 4")
		step("id, a, b, z", "ALTER TABLE t RENAME T, ADD z INT DEFAULT 3")
		step("id, a", "DROP TABLE T", "CREATE TABLE T (id BIGINT NOT NULL "+f.key+", b INT, a INT)", "INSERT INTO T VALUES (1, 2, 3)", "TRUNCATE T", "INSERT INTO T VALUES (2, 3, 4)")
	}
	j.mustLeaveNoCopy()
	if f.made != "" {
		j.wantRows(fmt.Sprintf("SELECT LEFT(table_comment, 16) FROM information_schema.tables WHERE table_schema = '%s' AND table_name = 'st_t'", j.mirror.db), "theirs [millrace")
	}
	j.t.Logf("%d kills", total)
}

func TestMySQLTargetWaitsForAReadersLock(t *testing.T) {
	t.Parallel()
	j := newMirroredJob(t, plain)
	j.createFence()
	j.createItems("items", 3)
	_, apply := j.startSynced()
	j.execTarget("BEGIN", "SELECT * FROM st_items")
	j.exec("ALTER TABLE items ADD n INT DEFAULT 1")
	apply.awaitOutput("waits for a lock")
	j.execTarget("COMMIT")
	j.settle()
}
