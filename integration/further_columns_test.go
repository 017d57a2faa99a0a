package integration

import (
	"strings"
	"testing"
)

// addTheirs adds columns of the user's to a target, one of them generated from another.
func (j *job) addTheirs(table string) {
	j.t.Helper()
	j.execTarget("ALTER TABLE "+table+" ADD note varchar(9) DEFAULT 'default'",
		"ALTER TABLE "+table+" ADD shout varchar(9) GENERATED ALWAYS AS (upper(note)) STORED", "UPDATE "+table+" SET note = concat('mine', id)")
}

func TestResyncThatChangesColumnsKeepsTheUsersValues(t *testing.T) {
	t.Parallel()
	for _, consistency := range []string{"key", "transaction"} {
		t.Run(consistency, func(t *testing.T) {
			t.Parallel()
			eachTarget(t, func(j *job) {
				j.apply.More["target.consistency"] = consistency
				j.apply.More["routes"] = `[{match: '.*\.soft', soft_delete: true}, {match: '.*\.merged.*', merge: true, table: st_merged}]`
				tables := []string{"plain", "soft", "merged", "shared"}
				j.createTheirs("st_shared", "(id int PRIMARY KEY, v varchar(9))")
				j.execTarget("INSERT INTO st_shared (id) VALUES (100)")
				j.exec("CREATE TABLE merged_other (id INT PRIMARY KEY, extra INT)", "INSERT INTO merged_other VALUES (100, 7)")
				for _, table := range tables {
					j.exec("CREATE TABLE "+table+" (id INT PRIMARY KEY, v VARCHAR(9))", "INSERT INTO "+table+" VALUES (1, '10'), (2, 'junk')")
				}
				j.startCaughtUp()
				for _, table := range tables {
					j.addTheirs("st_" + table)
					j.execUnlogged("DELETE FROM "+table+" WHERE id = 2", "INSERT INTO "+table+" VALUES (3, '30')")
					j.exec("ALTER TABLE " + table + " MODIFY id BIGINT, MODIFY v INT, ADD extra INT DEFAULT (id + 1)")
				}
				j.awaitCaughtUp()
				const query, kept, added = "SELECT id, v, extra, note, shout FROM st_", "1|10|2|mine1|MINE1", "3|30|4|default|DEFAULT"
				j.wantRows(query+"plain ORDER BY id", kept, added)
				j.wantRows(query+"soft WHERE NOT _deleted ORDER BY id", kept, added)
				j.wantRows(query+"merged ORDER BY id", kept, added, "100||7|mine100|MINE100")
				j.wantRows(query+"shared ORDER BY id", kept, added, "100|||mine100|MINE100")

				j.change("ALTER TABLE plain DROP extra, MODIFY id VARCHAR(20)")
				j.wantRows("SELECT id, note FROM st_plain ORDER BY id", "1|mine1", "3|default")
				j.mustLeaveNoCopy()
			})
		})
	}
}

func TestTheUsersValuesFollowAKeyToAnotherType(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		const digits = "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'"
		cases := []struct{ table, typ, value, change string }{
			{"days", "DATE", "'2020-01-02'", "MODIFY k DATETIME"},
			{"times", "DATETIME", "'2020-01-02 03:04:05'", "MODIFY k DATETIME(3), ADD n INT"},
			{"labels", "ENUM('é') COLLATE utf8mb4_general_ci", "'é'", "MODIFY k ENUM('é') COLLATE utf8mb4_unicode_ci, ADD n INT DEFAULT (id)"},
			{"bytes", "VARCHAR(9)", "'abc'", "MODIFY k VARBINARY(9)"},
			{"turned", "INT", "2", "DROP PRIMARY KEY, ADD PRIMARY KEY (k, id)"},
			{"uuid_bytes", "BINARY(16)", "UNHEX(" + digits + ")", "ADD n INT DEFAULT (id)"},
			{"uuid_text", "CHAR(32)", digits, "ADD n INT DEFAULT (id)"},
		}
		for _, c := range cases {
			j.exec("CREATE TABLE "+c.table+" (id INT, k "+c.typ+", PRIMARY KEY (id, k))", "INSERT INTO "+c.table+" VALUES (1, "+c.value+")")
		}
		j.startCaughtUp()
		if j.mirror == nil {
			j.apply.More["routes"] = `[{match: '.*\.uuid.*', types: {k: uuid}}]`
		}
		for _, c := range cases {
			j.addTheirs("st_" + c.table)
			j.exec("ALTER TABLE " + c.table + " " + c.change)
		}
		j.awaitCaughtUp()
		for _, c := range cases {
			j.wantRows("SELECT note FROM st_"+c.table, "mine1")
		}
	})
}

// MySQL has emptied the table by the time that it refuses the row.
func TestTheUsersValuesOutlastARefusedResync(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.createItems("items", 2)
		j.startCaughtUp()
		j.addTheirs("st_items")
		j.execTarget("ALTER TABLE st_items ADD CHECK (id < 3)")
		j.execUnlogged("INSERT INTO items VALUES (3, 'refused')")
		j.exec("ALTER TABLE items ADD n INT DEFAULT (id)")
		j.applyCommand(1, "--until-caught-up").mustPrint("capture resync --all")
		j.exec("DELETE FROM items WHERE id = 3")
		j.resync("--all")
		j.startApply()
		j.awaitRows("SELECT id, n, note FROM st_items ORDER BY id", "1|1|mine1", "2|2|mine2")
	})
}

func TestKeepDataKeepsNoValueThatARuleDrops(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.apply.Target.OnDDL = "keep_data"
	j.createItems("items", 2)
	capture, _ := j.startSynced()
	capture.stop()
	j.capture.More["rules"] = "[{match: '.*', drop: [name]}]"
	j.startCapture()
	j.awaitRows("SELECT id, name FROM st_items ORDER BY id", "1|", "2|")
}

func TestKeepDataLetsAShardDropAColumnThatAnotherHas(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.apply.Target.OnDDL, j.apply.More["routes"] = "keep_data", "[{match: '.*', merge: true, table: st_all}]"
		j.exec("CREATE TABLE a (id INT PRIMARY KEY, v TEXT, own INT)", "CREATE TABLE b (id INT PRIMARY KEY, v INT)", "INSERT INTO a VALUES (1, 'text', 5)", "INSERT INTO b VALUES (2, 7)")
		j.startCaughtUp()
		j.change("ALTER TABLE a DROP v, DROP own, MODIFY id BIGINT")
		j.wantRows("SELECT id, v, own FROM st_all ORDER BY id", "1||5", "2|7|")
	})
}

func TestResyncKeepsAnIdentityColumnOfTheUsers(t *testing.T) {
	t.Parallel()
	j := newJobOn(t, plain, postgres)
	j.createItems("items", 2)
	j.startSynced()
	j.execTarget("ALTER TABLE st_items ADD serial bigint GENERATED ALWAYS AS IDENTITY UNIQUE")
	const query = "SELECT id, serial FROM st_items WHERE id < 3 ORDER BY id"
	before, err := j.targetRows(query)
	must(t, err)
	j.exec("ALTER TABLE items MODIFY id BIGINT", "INSERT INTO items VALUES (3000000000, 'large')")
	j.awaitRows("SELECT max(id) FROM st_items", "3000000000")
	j.wantRows(query, before...)
}

func TestKeepDataKeepsColumnsThroughAResync(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.apply.Target.OnDDL = "keep_data"
		j.exec("CREATE TABLE items (id INT PRIMARY KEY, gone INT NOT NULL, going INT NOT NULL)", "INSERT INTO items VALUES (1, 5, 6)")
		j.startCaughtUp()
		j.change("ALTER TABLE items DROP gone", "ALTER TABLE items DROP going, MODIFY id BIGINT", "INSERT INTO items VALUES (2)")
		j.wantRows("SELECT * FROM st_items ORDER BY id", "1|5|6", "2||")

		j.change("ALTER TABLE items ADD gone INT DEFAULT (id + 10)")
		schema := "public"
		if j.mirror != nil {
			schema = j.mirror.db
		}
		aside, err := j.targetRows("SELECT column_name FROM information_schema.columns WHERE table_schema = '" + schema + "' AND column_name LIKE 'gone_before_%'")
		must(j.t, err)
		j.wantRows("SELECT id, gone, going, "+strings.Join(aside, ", ")+" FROM st_items ORDER BY id", "1|11|6|5", "2|12||")
	})
}

// mustLeaveNoCopy fails if the target still has a table that a resync made for itself.
func (j *job) mustLeaveNoCopy() {
	j.t.Helper()
	tables, err := j.targetTables()
	must(j.t, err)
	for _, name := range tables {
		if strings.HasPrefix(name, "millrace_stage") || strings.HasPrefix(name, "millrace_stash") {
			j.t.Errorf("a resync has left %s", name)
		}
	}
}
