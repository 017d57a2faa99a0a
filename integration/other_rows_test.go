package integration

import "testing"

// eachTarget runs a test with PostgreSQL as the target, and with MySQL.
func eachTarget(t *testing.T, test func(j *job)) {
	t.Helper()
	t.Run("into PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(newJobOn(t, plain, postgres))
	})
	t.Run("into MySQL", func(t *testing.T) {
		t.Parallel()
		test(newMirroredJob(t, plain))
	})
}

// createTheirs creates a table of the user's in either kind of target.
func (j *job) createTheirs(table, definition string) {
	j.t.Helper()
	if j.mirror == nil {
		j.createOwned(table, definition)
	} else {
		j.execTarget("CREATE TABLE " + table + " " + definition + " COLLATE utf8mb4_0900_bin")
	}
}

// Cut to the column's length, the refused value would be the one that fits.
func TestDeleteOfARefusedRowLeavesTheOthers(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		type narrowed struct{ table, column, override, fits, refused string }
		cases := []narrowed{
			{"chosen", "TEXT", "varchar(3)", "'101'", "'1011'"},
			{"spaces", "TEXT", "varchar(3)", "'101'", "'101 '"},
			{"fixed", "TEXT", "char(4)", "'101'", "'101 1'"},
			{"digits", "INT", "varchar(3)", "101", "1011"},
			{"made", "TEXT", "", "'101'", "'1011'"},
			{"made_digits", "INT", "", "101", "1011"},
			{"chosen_key", "VARCHAR(9) PRIMARY KEY", "varchar(3)", "'101'", "'1011'"},
			{"made_key", "VARCHAR(9) PRIMARY KEY", "", "'101'", "'101 '"},
		}
		j.createTheirs("st_made", "(v varchar(3))")
		j.createTheirs("st_made_digits", "(v varchar(3))")
		j.createTheirs("st_made_key", "(v varchar(3) PRIMARY KEY)")
		if j.mirror == nil {
			j.execTarget("CREATE DOMAIN code AS varchar(3)")
			cases = append(cases, narrowed{"coded", "TEXT", "code", "'101'", "'1011'"}, narrowed{"padded", "TEXT", "char(3)", "'101'", "'101 '"},
				narrowed{"bits", "TEXT", "bit(3)", "'101'", "'1011'"}, narrowed{"few_bits", "TEXT", "varbit(3)", "'101'", "'1011'"})
		} else {
			cases = append(cases, narrowed{"bytes", "BLOB", "binary(3)", "'101'", "'1011'"})
		}
		routes := ""
		for _, c := range cases {
			j.exec("CREATE TABLE "+c.table+" (v "+c.column+") COLLATE utf8mb4_0900_bin", "INSERT INTO "+c.table+" VALUES ("+c.fits+"), ("+c.refused+")")
			if c.override != "" {
				routes += `{match: '.*\.` + c.table + `', types: {v: '` + c.override + `'}},`
			}
		}
		j.apply.More["routes"], j.apply.More["dead_letters.enabled"] = "["+routes+"]", "true"
		j.startCaughtUp()
		j.awaitLetters(len(cases))
		deleteAndWant := func(value func(narrowed) string, want ...string) {
			for _, c := range cases {
				j.exec("DELETE FROM " + c.table + " WHERE v = " + value(c))
			}
			j.awaitCaughtUp()
			for _, c := range cases {
				if err := j.checkRows("SELECT rtrim(concat(v)) FROM st_"+c.table, want...); err != nil {
					j.t.Error(err)
				}
			}
		}
		deleteAndWant(func(c narrowed) string { return c.refused }, "101")
		deleteAndWant(func(c narrowed) string { return c.fits })
	})
}

func TestKeylessDeleteFindsRoundedAndWidenedValues(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.apply.More["routes"] = "[{match: '.*', types: {v: varchar(3), n: 'decimal(3,1)', at: timestamp(0)}}]"
		j.exec("CREATE TABLE bag (v TEXT, n DECIMAL(5,3) DEFAULT 1.26, at DATETIME(3) DEFAULT '2020-01-01 00:00:00.7')")
		j.startCaughtUp()
		if j.mirror == nil {
			j.execTarget("ALTER TABLE st_bag ALTER v TYPE text")
		} else {
			j.execTarget("ALTER TABLE st_bag MODIFY v text")
		}
		j.change("INSERT INTO bag (v) VALUES ('abc1'), ('abc2'), ('abc3')")
		j.change("DELETE FROM bag WHERE v = 'abc2'")
		j.wantRows("SELECT v, n FROM st_bag ORDER BY v", "abc1|1.3", "abc3|1.3")
	})
}

// A repair reaches every group, also one in whose table the key is somebody else's.
func TestRepairRemovesOnlyRowsThatApplyWrote(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.createItems("items", 2)
		j.createTheirs("hard", "(id int PRIMARY KEY, name text)")
		j.createTheirs("soft", "(id int PRIMARY KEY, name text, _deleted boolean NOT NULL DEFAULT false)")
		j.execTarget("INSERT INTO hard VALUES (9, 'theirs')", "INSERT INTO soft (id, name) VALUES (9, 'theirs')")
		own := j.apply
		catchUpOthers := func() {
			for table, more := range map[string]more{"hard": {"target.table": "hard"}, "soft": {"target.table": "soft", "target.soft_delete": "true"}} {
				j.apply.Kafka.Group, j.apply.More = j.name+"-"+table, more
				j.awaitCaughtUp()
			}
			j.apply = own
		}
		capture, _ := j.startSynced()
		catchUpOthers()
		j.execUnlogged("DELETE FROM items WHERE id = 2")
		j.execTarget("INSERT INTO st_items VALUES (9, 'stray')")
		j.verify(0, "--repair").mustList(j.t, "items extra (id)=(2)", "items extra (id)=(9)")
		catchUpOthers()
		for _, rows := range []string{"hard", "soft WHERE NOT _deleted"} {
			if err := j.checkRows("SELECT name FROM "+rows+" ORDER BY id", "item 1", "theirs"); err != nil {
				j.t.Error(err)
			}
		}
		capture.mustNotResync("items")
	})
}

func TestKeylessRepairTellsRowsApartByAConvertedColumn(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.exec("CREATE TABLE bag (v INT)", "INSERT INTO bag VALUES (1)")
		j.createTheirs("st_bag", "(v text)")
		j.execTarget("INSERT INTO st_bag VALUES ('100')")
		j.startVerified()
		j.execUnlogged("INSERT INTO bag VALUES (2)")
		j.verify(0, "--repair").mustList(j.t, "bag missing 1")
		j.wantRows("SELECT v FROM st_bag ORDER BY v", "1", "100", "2")
	})
}
