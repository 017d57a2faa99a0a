package integration

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// In these tests every hidden value holds secret, and some published one holds overt. A hidden ENUM's members hold label.
const (
	secret = "CONFIDENTIAL"
	overt  = "FORALLTOREAD"
	label  = "MEMBEROFENUM"
)

// spellings returns the forms that text takes within raw bytes, hex and base64.
func spellings(text string) []string {
	forms := []string{text, strings.ToLower(text), fmt.Sprintf("%x", text), fmt.Sprintf("%X", text)}
	for skip := range 3 {
		part := text[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(part[:len(part)/3*3])))
	}
	return forms
}

// sightings returns where text shows: in any byte of the job's topics, or in what its services printed.
func (j *job) sightings(text string) (places []string) {
	j.t.Helper()
	forms := spellings(text)
	look := func(place string, content []byte) {
		for _, form := range forms {
			if at := bytes.Index(content, []byte(form)); at >= 0 {
				places = append(places, fmt.Sprintf("%s: %q", place, content[max(0, at-200):min(len(content), at+50)]))
			}
		}
	}
	topics, err := admin.ListTopics(j.t.Context())
	must(j.t, err)
	for _, topic := range topics.Names() {
		if topic == j.name || strings.HasPrefix(topic, j.name+".") || strings.HasPrefix(topic, j.name+"-") {
			j.eachRecord(topic, func(r *kgo.Record) {
				look(topic+", key", r.Key)
				look(topic+", value", r.Value)
				for _, h := range r.Headers {
					look(topic+", header "+h.Key, h.Value)
				}
			})
		}
	}
	for _, s := range j.services {
		look(s.name, []byte(s.output()))
	}
	return places
}

// mustKeepSecrets ends the job, and searches all that it has written.
func (j *job) mustKeepSecrets() {
	j.t.Helper()
	j.stopAll()
	if places := append(j.sightings(secret), j.sightings(salt)...); len(places) > 0 {
		j.t.Errorf("a secret shows in %d places:\n%s", len(places), strings.Join(places[:min(len(places), 5)], "\n"))
	}
	for _, place := range j.sightings(label) {
		if !strings.HasPrefix(place, j.name+"-millrace-state,") || !strings.Contains(place, "labels") {
			j.t.Errorf("a member shows outside the column's type in the state: %s", place)
		}
	}
	if len(j.sightings(overt)) == 0 {
		j.t.Error("the search does not find a published value either")
	}
}

// newSecretJob is a job that logs all it can. In its statements, $S, $O and $L stand for secret, overt and label.
func newSecretJob(t *testing.T, s *source) (j *job, exec func(statements ...string)) {
	j = newJob(t, s)
	j.capture.More["log.level"], j.apply.More["log.level"] = "debug", "debug"
	j.createFence()
	return j, func(statements ...string) {
		t.Helper()
		for _, statement := range statements {
			j.exec(strings.NewReplacer("$S", secret, "$O", overt, "$L", label).Replace(statement))
		}
	}
}

func TestRulesKeepHiddenValuesOutOfKafkaAndLogs(t *testing.T) {
	t.Parallel()
	for s, format := range map[*source]string{plain: formatAvro, gtid: formatJSON} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			j, exec := newSecretJob(t, s)
			j.capture.Kafka.Format, j.capture.Snapshot.ChunkRows = format, 20
			j.capture.More["kafka.debezium"] = "{schema_changes: true, transactions: true}"
			j.setRules("people", `drop: [ssn], mask: {login: hash, illness: redact}, set: {pin: 'len(pin)'}`,
				"orders", `mask: {login: hash}, set: {extra: '"blank"'}`, "bag", `keep: [n]`)
			exec(`CREATE TABLE people (login VARCHAR(30) PRIMARY KEY, ssn VARCHAR(30) DEFAULT '$S', illness ENUM('$L a', '$L b'), pin BLOB, name TEXT)`,
				"INSERT INTO people SELECT CONCAT('$S', n), '$S', 1, '$S', '$O' FROM "+numbers(200),
				"CREATE TABLE orders (id INT PRIMARY KEY, login VARCHAR(30), FOREIGN KEY (login) REFERENCES people (login) "+cascades+")",
				"INSERT INTO orders SELECT n, CONCAT('$S', n) FROM "+numbers(10),
				"CREATE TABLE bag (n INT, word TEXT)", "INSERT INTO bag VALUES (1, '$S'), (1, '$S too')", "SET binlog_rows_query_log_events = ON")
			capture, _ := j.startSynced("fence")
			j.awaitRows("SELECT count(*) FROM st_orders JOIN st_people USING (login)", "10")

			exec("UPDATE people SET ssn = '$S new', illness = 2 WHERE login = '$S20'", "DELETE FROM people WHERE login = '$S1'",
				"UPDATE people SET login = '$S moved' WHERE login = '$S2'", "DELETE FROM bag WHERE word = '$S'",
				"ALTER TABLE bag ADD later VARCHAR(20) NOT NULL DEFAULT '$S'", "ALTER TABLE bag ADD computed VARCHAR(20) DEFAULT (CONCAT('$S', n))",
				"ALTER TABLE people MODIFY illness ENUM('$L a', '$L b', '$L c') DEFAULT '$L c'",
				"ALTER TABLE people DROP ssn, ADD ssn VARCHAR(30) NOT NULL DEFAULT '$S' AFTER login", "ALTER TABLE orders ADD extra VARCHAR(30) DEFAULT '$S'",
				"SET binlog_format = STATEMENT", "INSERT INTO bag (n, word) VALUES (2, '$S')", "SET binlog_format = ROW")
			j.awaitRows("SELECT * FROM st_bag ORDER BY n", "1", "2")
			j.awaitRows("SELECT count(*) FROM st_orders JOIN st_people USING (login)", "9")

			xid := "'" + j.name + "'"
			prepared := j.connect(j.name)
			must(t, execAll(prepared, "XA START "+xid, fmt.Sprintf("INSERT INTO people VALUES ('%s xa', '%[1]s', 1, '%[1]s', 'xa')", secret), "XA END "+xid, "XA PREPARE "+xid))
			j.awaitFence()
			capture.kill()
			must(t, execAll(prepared, "XA COMMIT "+xid))
			j.startCapture()
			j.awaitRows("SELECT * FROM st_people WHERE name = 'xa'", hashed(secret+" xa")+"|***|12|xa")
			j.awaitRows("SELECT login, extra FROM st_orders WHERE id < 3", hashed(secret+" moved")+"|blank")
			j.captureCommand(0, "status", "--json")
			j.mustKeepSecrets()
		})
	}
}

func TestRulesKeepAHiddenKeyOutOfASnapshotsProgressAndOfErrors(t *testing.T) {
	t.Parallel()
	const rows = 6000
	j, exec := newSecretJob(t, gtid)
	j.setRules("people", `mask: {login: hash}, drop: [pin], set: {n: 'int(pin)'}`)
	exec("CREATE TABLE people (login VARCHAR(30) PRIMARY KEY, pin TEXT, name TEXT)", "INSERT INTO people SELECT CONCAT('$S', n), n, '$O' FROM "+numbers(rows))
	j.startSlowSnapshot("people").kill()
	exec("DELETE FROM people WHERE pin IN ('1', '999')")
	capture := j.startCapture()
	j.awaitLike("SELECT count(*), sum(n) FROM st_people", "SELECT count(*), CAST(sum(pin) AS SIGNED) FROM people")
	capture.mayExit = true
	exec("INSERT INTO people VALUES ('$S', '$S', '')")
	capture.awaitExit(1)
	capture.mustPrint("rules[0].set", "fails on a row of "+j.name+".people")
	j.mustKeepSecrets()
}

func TestRulesKeepTheKeysOfAnUncapturedParentOutOfKafka(t *testing.T) {
	t.Parallel()
	j, exec := newSecretJob(t, plain)
	j.capture.Source.Tables = []string{j.name + `\.(fence|child)`}
	j.setRules("child", `drop: [login]`)
	exec("CREATE TABLE parent (login VARCHAR(30) PRIMARY KEY)", "INSERT INTO parent VALUES ('$S1'), ('$S2')",
		"CREATE TABLE child (id INT PRIMARY KEY, name TEXT, login VARCHAR(30), FOREIGN KEY (login) REFERENCES parent (login) "+cascades+")",
		"INSERT INTO child VALUES (1, '$O', '$S1'), (2, '$O', '$S2')")
	j.startSynced("fence")
	j.awaitRows("SELECT count(*) FROM st_child", "2")
	exec("UPDATE parent SET login = '$S3' WHERE login = '$S2'", "DELETE FROM parent WHERE login = '$S1'")
	j.awaitRows("SELECT id FROM st_child", "2")
	j.mustKeepSecrets()
}

func TestRulesOutlastRenames(t *testing.T) {
	t.Parallel()
	const rule = `mask: {ssn: redact}, set: {note: 'note ?? ""'}`
	for name, c := range map[string]struct {
		statements  []string
		whileDown   bool
		table, rule string // what capture goes on with
	}{
		"column":            {[]string{"ALTER TABLE people RENAME COLUMN ssn TO tax"}, false, "people", `mask: {tax: redact}`},
		"column while down": {[]string{"ALTER TABLE people CHANGE ssn tax TEXT, ADD ssn TEXT"}, true, "people", `mask: {tax: redact}`},
		"swap":              {[]string{"ALTER TABLE people RENAME COLUMN ssn TO name, RENAME COLUMN name TO ssn"}, false, "people", `mask: {name: redact}`},
		"swap into a set":   {[]string{"ALTER TABLE people RENAME COLUMN ssn TO note, RENAME COLUMN note TO ssn"}, false, "people", `mask: {note: redact}`},
		"table":             {[]string{"RENAME TABLE people TO folk"}, false, "folk", rule},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, exec := newSecretJob(t, gtid)
			j.setRules("people", rule)
			exec("CREATE TABLE people (id INT PRIMARY KEY, ssn TEXT, name TEXT, note TEXT)", "INSERT INTO people VALUES (1, '$S', '$O', '')")
			capture, _ := j.startSynced("fence")
			j.awaitRows("SELECT ssn FROM st_people", "***")
			if c.whileDown {
				capture.stop()
			}
			capture.mayExit = true
			exec(append(c.statements, "UPDATE "+c.table+" SET id = 2")...)
			if c.whileDown {
				capture = j.startCapture()
			}
			capture.awaitExit(1)
			capture.mustPrint("was renamed to", j.name+".people")
			j.captureCommand(1) // a restart alone changes nothing

			j.setRules(c.table, c.rule)
			j.startCapture()
			j.awaitRows("SELECT id FROM st_"+c.table+" AS t WHERE t::text LIKE '%***%'", "2")
			j.mustKeepSecrets()
		})
	}
}

func TestRulesHiddenColumnsAreFollowedThroughAnUncapturedName(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("a", 1)
	j.createItems("b", 1)
	j.capture.Source.Tables, j.capture.More["rules"] = []string{j.name + `\.[ab]`}, `[{match: '.*\.a', drop: [name]}]`
	capture := j.startCapture()
	capture.awaitSnapshot("a")
	j.exec("RENAME TABLE a TO aside")
	capture.awaitOutput("table is gone")
	capture.stop()
	j.exec("RENAME TABLE b TO a, aside TO b")
	j.captureCommand(1).mustPrint("no rule hides its column name")
}
