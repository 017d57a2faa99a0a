package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type letter struct{ Key, Cause, Target string }

func (j *job) awaitLetters(count int) (letters []letter) {
	j.t.Helper()
	j.await("dead letters", func() error {
		letters = decodeOutput[[]letter](j.applyCommand(0, "dlq", "list", "--json"))
		return unless(len(letters) == count, "there are %v", letters)
	})
	return letters
}

func TestDeadLettersAreKeptAndReplayed(t *testing.T) {
	t.Parallel()
	eachFormat(t, func(j *job) {
		j.createFence()
		j.createItems("items", 10)
		j.apply.More["dead_letters.enabled"] = "true"
		capture, apply := j.startSynced()
		j.execTarget("ALTER TABLE st_items ADD CONSTRAINT no_lemons CHECK (name <> 'lemon')")
		j.exec("INSERT INTO items SELECT 1000 + n, IF(n % 250 = 0, 'lemon', 'plum') FROM " + numbers(1000))
		letters := j.awaitLetters(4)
		if !slices.ContainsFunc(letters, func(l letter) bool { return l.Key == "(id)=(1250)" && strings.Contains(l.Cause, "no_lemons") }) {
			j.t.Errorf("the letters are %v", letters)
		}
		j.awaitRows("SELECT count(*) FROM st_items", "1006")
		j.applyCommand(0, "status").mustPrint("4 rows are dead letters")
		apply.kill()
		j.startApply()

		// Newer changes must outlive the replay.
		j.exec("UPDATE items SET name = 'newer' WHERE id = 1250", "DELETE FROM items WHERE id = 1500")
		j.applyCommand(1, "dlq", "replay").mustPrint("refuses 2 rows still")
		j.execTarget("ALTER TABLE st_items DROP CONSTRAINT no_lemons")
		capture.stop()
		j.applyCommand(1, "dlq", "replay").mustPrint("capture is not running", "letters stay")
		j.exec("ALTER TABLE items ADD n INT DEFAULT 5")
		capture = j.startCapture()
		capture.awaitStreaming()
		j.applyCommand(0, "dlq", "replay")
		must(j.t, j.checkEqual())
		j.awaitLetters(0)
		capture.mustNotResync("items")
	})
}

func TestDeadLettersStopPastTheLimit(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createBag("bag")
	j.apply.More["dead_letters"] = "{enabled: true, limit: 2}"
	_, apply := j.startSynced()
	j.execTarget("ALTER TABLE st_bag ADD CHECK (b < 7)")
	j.exec("INSERT INTO bag VALUES (1, 7), (1, 1), (1, 7)")
	j.awaitLetters(2)
	j.exec("INSERT INTO bag VALUES (2, 8)")
	apply.awaitExit(1)
	apply.mustPrint("dead_letters.limit")
	if s := j.applyStatus(); s.State != "failed" || !strings.Contains(s.Cause, "dead_letters.limit") || s.LagRows != 1 {
		t.Errorf("status is %+v", s)
	}

	j.execTarget("ALTER TABLE st_bag DROP CONSTRAINT st_bag_b_check")
	j.startApply().awaitOutput("msg=applying")
	j.applyCommand(0, "dlq", "replay")
	must(t, j.checkEqual())
}

// A replay finds rows by their keys. One that it failed to find would be deleted.
func TestReplayFindsEveryKindOfKey(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.apply.More["dead_letters.enabled"] = "true"
	keys := [][2]string{
		{"BIGINT UNSIGNED", "18446744073709551615"}, {"DECIMAL(30,10)", "-12345678901234567890.0123456789"}, {"DOUBLE", "0.1"}, {"YEAR", "0"},
		{"VARCHAR(9) CHARSET utf8mb4", "'É😀 \\0'"}, {"CHAR(9) CHARSET latin1", "'é'"}, {"VARCHAR(9) CHARSET utf16", "'a''b'"}, {"BINARY(4)", "x'0100'"},
		{"DATE", "'0000-00-00'"}, {"DATETIME(6)", "'1000-01-01 00:00:00.000001'"}, {"TIMESTAMP(3)", "'2021-11-07 01:30:00.5'"}, {"ENUM('b','a')", "'a'"}, {"BIT(1)", "1"},
	}
	for i, key := range keys {
		j.exec(fmt.Sprintf("CREATE TABLE t%d (k %s NOT NULL, n INT NOT NULL, v INT, PRIMARY KEY (k, n))", i, key[0]))
	}
	j.startSynced()
	j.exec("SET NAMES utf8mb4, sql_mode = ''")
	for i, key := range keys {
		j.execTarget(fmt.Sprintf("ALTER TABLE st_t%d ADD CONSTRAINT no CHECK (v = 0)", i))
		j.exec(fmt.Sprintf("INSERT INTO t%d VALUES (%s, 1, 1)", i, key[1]))
	}
	j.awaitLetters(len(keys))
	for i := range keys {
		j.execTarget(fmt.Sprintf("ALTER TABLE st_t%d DROP CONSTRAINT no", i))
	}
	j.applyCommand(0, "dlq", "replay")
	for i, key := range keys {
		if err := j.checkRows(fmt.Sprintf("SELECT v FROM st_t%d", i), "1"); err != nil {
			t.Errorf("%s: %v", key[0], err)
		}
	}
}
