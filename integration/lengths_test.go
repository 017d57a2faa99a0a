package integration

import "testing"

// PostgreSQL itself cuts the spaces at the end of a string that is too long.
func TestTrailingSpacesThatDoNotFitMakeDeadLetters(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.execTarget("CREATE DOMAIN code AS varchar(3)")
	j.createOwned("st_made", "(k varchar(3) PRIMARY KEY, v varchar(3), d code)")
	j.apply.More["dead_letters.enabled"] = "true"
	j.apply.More["routes"] = `[{match: '.*chosen', types: {k: varchar(3), v: char(3), d: code}}, {match: '.*bag', types: {v: varchar(3)}}]`
	j.exec("SET NAMES utf8mb4", "CREATE TABLE bag (v TEXT)", "INSERT INTO bag VALUES ('a  '), ('a   ')")
	tables := []string{"made", "chosen"}
	for _, table := range tables {
		j.exec("CREATE TABLE "+table+" (k VARCHAR(9) PRIMARY KEY, v TEXT, d TEXT) COLLATE utf8mb4_0900_bin",
			"INSERT INTO "+table+" VALUES ('a  ', 'éé ', 'é  '), ('b   ', '', ''), ('c', 'c   ', ''), ('d', '', 'd   '), ('e', NULL, NULL)")
	}
	j.startCapture().awaitStreaming()
	j.startApply()
	j.awaitLetters(7)
	j.exec("UPDATE made SET v = 'e   ' WHERE k = 'e'")
	j.awaitLetters(8)
	j.awaitRows("SELECT v FROM st_bag", "a  ")
	for _, table := range tables {
		j.awaitRows("SELECT k, v, d FROM st_"+table+" ORDER BY 1", "a  |éé |é  ", "e||")
	}

	j.execTarget("ALTER TABLE st_made ALTER k TYPE varchar(4), ALTER v TYPE varchar(4), ALTER d TYPE text")
	j.applyCommand(0, "dlq", "replay", j.name+".made")
	j.wantRows("SELECT k, v, d FROM st_made ORDER BY 1", "a  |éé |é  ", "b   ||", "c|c   |", "d||d   ", "e|e   |")
}

func TestTrailingSpacesThatDoNotFitStopABarrier(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE parent (k VARCHAR(9) PRIMARY KEY)", "INSERT INTO parent VALUES ('a')",
		"CREATE TABLE child (id INT PRIMARY KEY, k VARCHAR(9), v TEXT, FOREIGN KEY (k) REFERENCES parent (k) "+cascades+")", "INSERT INTO child VALUES (1, 'a', '')")
	j.createOwned("st_child", "(id int PRIMARY KEY, k varchar(3), v varchar(3))")
	j.apply.More["routes"] = `[{match: '.*', types: {fits: varchar(3), later: varchar(3)}}]`
	j.startCaughtUp()
	refused := func() {
		t.Helper()
		j.applyCommand(1).mustPrint("too long for type character varying(3)")
	}

	j.exec("UPDATE parent SET k = 'b   '")
	refused()
	j.execTarget("ALTER TABLE st_child ALTER k TYPE varchar(4)")

	j.execUnlogged("UPDATE child SET v = 'v   '")
	j.resync(j.name + ".child")
	refused()
	j.execTarget("ALTER TABLE st_child ALTER v TYPE varchar(4)")
	j.change("ALTER TABLE child ADD fits VARCHAR(9) DEFAULT 'f  '")
	j.wantRows("SELECT k, v, fits FROM st_child", "b   |v   |f  ")

	j.exec("ALTER TABLE child ADD later VARCHAR(9) DEFAULT 'l   '")
	refused()
}

func TestTrailingSpacesThatDoNotFitStopAChangeOfColumns(t *testing.T) {
	t.Parallel()
	const narrow, merged = "[{match: '.*', types: {narrow: varchar(3)}}]", "[{match: '.*', table: st_a, merge: true, types: {narrow: varchar(3)}}]"
	for name, c := range map[string]struct{ routes, ddl string }{
		"converted":        {narrow, "RENAME COLUMN v TO narrow"},
		"added":            {narrow, "ADD narrow VARCHAR(9) DEFAULT 'n   '"},
		"moved in a shard": {merged, "RENAME COLUMN v TO narrow"},
		"added to a shard": {merged, "ADD narrow VARCHAR(9) DEFAULT 'n   '"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachTarget(t, func(j *job) {
				j.apply.More["routes"] = c.routes
				j.exec("CREATE TABLE a (id INT PRIMARY KEY, v TEXT)", "INSERT INTO a VALUES (1, 'v   ')")
				j.startCaughtUp()
				j.exec("ALTER TABLE a " + c.ddl)
				j.wantTooLong()
				j.wantRows("SELECT v FROM st_a", "v   ")
			})
		})
	}
}

func TestTrailingSpacesThatDoNotFitStopAConversionOfOtherRows(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.exec("CREATE TABLE a (id INT PRIMARY KEY, narrow TEXT)")
		j.createTheirs("st_a", "(id int PRIMARY KEY, narrow text)")
		j.execTarget("INSERT INTO st_a VALUES (1, 'n   ')")
		j.startCaughtUp()
		j.apply.More["routes"] = "[{match: '.*', types: {narrow: varchar(3)}}]"
		j.resync(j.name + ".a")
		j.wantTooLong()
		j.wantRows("SELECT narrow FROM st_a", "n   ")
	})
}

// wantTooLong runs apply, which must stop at a value for the column narrow, a varchar(3).
func (j *job) wantTooLong() {
	j.t.Helper()
	cause := "too long for type character varying(3)"
	if j.mirror != nil {
		cause = "'narrow'"
	}
	j.applyCommand(1, "--until-caught-up").mustPrint(cause)
}
