package integration

import (
	"fmt"
	"testing"
)

func TestSaveModes(t *testing.T) {
	t.Parallel()
	const theirs = "(id integer PRIMARY KEY, name text, theirs text)"
	for _, c := range []struct {
		settings more
		// made is the table that the user made, which then has the rows 100 and 101.
		made          string
		rows, refusal string
	}{
		{settings: more{"schema_save_mode": "CREATE_SCHEMA_WHEN_NOT_EXIST", "data_save_mode": "APPEND_DATA"}, made: theirs, rows: "1,2,100,101"},
		{settings: more{"schema_save_mode": "RECREATE_SCHEMA"}, made: "(id text, name text, misfit int)", rows: "1,2"},
		{settings: more{"schema_save_mode": "ERROR_WHEN_SCHEMA_NOT_EXIST"}, refusal: "no such table"},
		{settings: more{"schema_save_mode": "ERROR_WHEN_SCHEMA_NOT_EXIST"}, made: theirs, rows: "1,2,100,101"},
		{settings: more{"schema_save_mode": "IGNORE"}, refusal: "no such table"},
		{settings: more{"schema_save_mode": "IGNORE"}, made: "(id integer, name text)", rows: "1,2,100,101"},
		{settings: more{"data_save_mode": "DROP_DATA"}, made: theirs, rows: "1,2"},
		{settings: more{"data_save_mode": "CUSTOM_PROCESSING", "custom_sql": "'DELETE FROM ${target_table} WHERE id >= 101'"}, made: theirs, rows: "1,2,100"},
		{settings: more{"data_save_mode": "ERROR_WHEN_DATA_EXISTS"}, made: theirs, refusal: "error_when_data_exists"},
		{settings: more{"data_save_mode": "ERROR_WHEN_DATA_EXISTS"}, rows: "1,2"},
	} {
		t.Run(fmt.Sprint(c.settings["schema_save_mode"], c.settings["data_save_mode"], "/", c.made != ""), func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.createItems("items", 2)
			for key, value := range c.settings {
				j.apply.More["target."+key] = value
			}
			if c.made != "" {
				j.createOwned("st_items", c.made)
				j.execTarget("INSERT INTO st_items VALUES (100, 'theirs'), (101, 'theirs')")
			}
			j.startCapture().awaitStreaming()
			if c.refusal != "" {
				j.applyCommand(1).mustPrint(c.refusal)
				return
			}
			j.awaitCaughtUp()
			const ids = "SELECT string_agg(id::text, ',' ORDER BY id) FROM st_items"
			j.wantRows(ids, c.rows)

			// Neither a restart nor a second member acts again.
			j.execTarget("INSERT INTO st_items VALUES (200, 'later')")
			j.startApply()
			j.change("UPDATE items SET name = 'x'")
			j.wantRows(ids, c.rows+",200")
		})
	}
}

func TestSaveModesActOnceForAMergedTable(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("s1", 2)
	j.createOwned("merged", "(_source_db text, _source_table text, id bigint, name varchar(30), PRIMARY KEY (id, _source_db, _source_table))")
	j.execTarget("INSERT INTO merged VALUES ('old', 'old', 1)")
	j.apply.More["routes"] = "[{match: '.*', table: merged, merge: true, data_save_mode: drop_data}]"
	j.startCaughtUp()
	j.createItems("s2", 3)
	j.resync("--all")
	j.awaitCaughtUp()
	j.wantRows("SELECT _source_table, count(*) FROM merged GROUP BY 1 ORDER BY 1", "s1|2", "s2|3")
	j.wantColumns("merged", "_source_db text, _source_table text, id bigint, name character varying(30)")
}

// Under append_data its own old rows would count as someone else's, and outlive the source's.
func TestAReturnToAFormerTargetNeedsASaveMode(t *testing.T) {
	t.Parallel()
	eachTarget(t, func(j *job) {
		j.createItems("items", 3)
		j.startCaughtUp()
		j.apply.More["routes"] = "[{match: '.*', table: moved}]"
		j.resync(j.name + ".items")
		j.change("DELETE FROM items WHERE id = 1")

		delete(j.apply.More, "routes")
		j.resync(j.name + ".items")
		j.applyCommand(1, "--until-caught-up").mustPrint("st_items", "has returned", "adopt_data")
		j.apply.More["target.data_save_mode"] = "adopt_data"
		j.awaitCaughtUp()
		j.wantRows("SELECT id FROM st_items ORDER BY id", "2", "3")
	})
}

func TestSaveModeAdoptsACopy(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 2)
	j.createOwned("st_items", "(id integer PRIMARY KEY, name text)")
	j.execTarget("INSERT INTO st_items VALUES (1, 'item 1'), (2, 'item 2'), (3, 'stale')")
	j.capture.Source.Startup, j.apply.More["target.data_save_mode"] = "latest", "adopt_data"
	j.startCaughtUp()
	j.wantRows("SELECT count(*) FROM st_items", "3")
	j.resync(j.name + ".items")
	j.awaitCaughtUp()
	must(t, j.checkEqual())
}
