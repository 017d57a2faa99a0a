package integration

import (
	"slices"
	"strings"
	"testing"
)

func TestVerifyKnowsRules(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.capture.More["rules"] = `[
		{match: '.*\.people', drop: [ssn], mask: {phone: redact}, where: 'country != "XX"', set: {credit: 'credit ?? 0', twice: 'id * 2'}, cast: {credit: string}},
		{match: '.*\.accounts', mask: {email: hash}, salt: pepper-and-more-pepper},
		{match: '.*\.events', key: [serial]}]`
	j.exec("CREATE TABLE people (id INT PRIMARY KEY, ssn CHAR(9), phone VARCHAR(12), country CHAR(2), credit DECIMAL(8,2))",
		"INSERT INTO people SELECT n, n, n, IF(n % 2, 'XX', 'NZ'), NULLIF(n, 2) FROM "+numbers(10),
		"CREATE TABLE accounts (email VARCHAR(30) PRIMARY KEY, n INT)", "INSERT INTO accounts VALUES ('hidden@example.com', 1), ('other@example.com', 2)",
		"CREATE TABLE events (serial INT, n INT)", "INSERT INTO events VALUES (1, 1), (2, 2)")
	j.startVerified()

	j.exec("SET sql_log_bin = 0", "UPDATE people SET ssn = 'unseen'", "UPDATE people SET country = 'XX' WHERE id = 4", "UPDATE people SET country = 'NZ' WHERE id = 5",
		"UPDATE people SET credit = NULL WHERE id = 6", "UPDATE accounts SET n = 3 WHERE n = 1", "UPDATE events SET n = 3 WHERE serial = 2")
	hashed, err := j.targetRows("SELECT email FROM st_accounts WHERE n = 1")
	must(t, err)
	j.verify(0, "--repair").mustList(t, "people extra (id)=(4)", "people missing (id)=(5)", "people different (id)=(6) credit",
		`accounts different (email)=("`+hashed[0]+`") n`, "events different (serial)=(2) n")

	delete(j.capture.More, "rules")
	stale := j.verifyCommand(1, "--repair", j.name+".accounts")
	stale.mustPrint("capture masks its key")
	stale.mustNotPrint("example.com")
}

func TestVerifyKnowsRoutes(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.apply.More["routes"] = `[
		{match: '.*\.shard\d', table: public.merged, merge: true, soft_delete: true, extra_columns: [op, commit_time]},
		{match: '.*\.typed', name_case: upper, types: {id: uuid, raw: uuid, flag: boolean, doc: jsonb, price: 'numeric(6,1)', rough: real, digits: integer,
			at: 'timestamp(0)', day: date, n: text, code: 'char(5)', address: inet}}]`
	j.createItems("shard1", 5)
	j.createItems("shard2", 3)
	j.createItems("shared", 3)
	j.exec("CREATE TABLE typed (id CHAR(36) PRIMARY KEY, raw BINARY(16), flag TINYINT(1), doc TEXT, price DECIMAL(6,2), rough DOUBLE, digits VARCHAR(5),"+
		" at DATETIME(3), day DATETIME, n INT, code VARCHAR(5), address VARCHAR(20))",
		`INSERT INTO typed VALUES ('123E4567-E89B-12D3-A456-426614174000', UNHEX(REPEAT('a1', 16)), 2, '{"b":1e2, "a":"\\u00e9"}', -1.25, 0.1, '007',
			'1999-12-31 23:59:59.500', '1969-12-31 23:00', 7, 'ab', '10.0.0.1/32')`,
		"CREATE TABLE heap (n INT)", "INSERT INTO heap VALUES (1), (2)")
	j.execTarget("CREATE TABLE st_shared (id bigint PRIMARY KEY, name varchar(30), own int)", "INSERT INTO st_shared VALUES (100, 'theirs')",
		"CREATE TABLE st_heap (n int)", "INSERT INTO st_heap VALUES (1), (100)",
		"ALTER TABLE st_shared OWNER TO st_user_sink", "ALTER TABLE st_heap OWNER TO st_user_sink")
	j.startVerified()
	j.exec("DELETE FROM shard1 WHERE id = 1")
	if typed := j.awaitVerified().Tables[4]; !slices.Equal(typed.Uncompared, []string{"address"}) {
		t.Fatalf("the columns of %s that were not compared are %q", typed.Table, typed.Uncompared)
	}

	j.exec("SET sql_log_bin = 0", "DELETE FROM shard2 WHERE id = 2", "DELETE FROM shared WHERE id = 3", "INSERT INTO heap VALUES (3)",
		`UPDATE typed SET raw = NULL, flag = 0, doc = '{"b":10, "a":"é"}', price = -1.24, rough = 0.2, digits = '8', at = '1999-12-31 23:59:59.501', day = '1970-01-01', n = 8, code = 'b'`)
	j.verify(0, "--repair").mustList(t, "shard2 extra (id)=(2)", "shared extra (id)=(3)", "heap missing 1",
		"typed different (id)=(0x123e4567e89b12d3a456426614174000) raw,flag,doc,price,rough,digits,at,day,n,code")
	must(t, j.checkRows("SELECT name FROM st_shared WHERE id > 2", "theirs"))
	must(t, j.checkRows("SELECT _deleted, name <> '' FROM merged WHERE _source_table = 'shard2' AND id = 2", "t|t"))
}

func TestVerifyTellsOfDeadLetters(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.apply.More["dead_letters.enabled"] = "true"
	j.createItems("items", 3)
	j.startVerified()
	j.execTarget("ALTER TABLE st_items ADD CHECK (id < 4)")
	j.exec("INSERT INTO items VALUES (4, 'refused')")
	v := j.verify(1)
	if v.mustList(t, "items missing (id)=(4)"); !strings.Contains(strings.Join(v.Notes, ""), "apply dlq list") {
		t.Fatalf("the notes are %q", v.Notes)
	}
}
