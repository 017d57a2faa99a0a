package integration

import (
	"testing"
)

// Each test here has a table whose rows tell when they were written:
//
//	1  with the table
//	2  before the start position
//	3  after the start position, before capture starts
//	4  while capture runs
//	5  between two runs of capture

// startupMode chooses source.startup between rows 2 and 3.
type startupMode struct {
	name    string
	sources []*source
	choose  func(*job) string
	ids     string
	ops     map[string]int
}

func TestStartupModes(t *testing.T) {
	t.Parallel()
	for _, mode := range []startupMode{
		{"initial", sources, func(*job) string { return "initial" }, "1,2,3,4,5", map[string]int{"r": 3, "c": 2}},
		{"latest", sources, func(*job) string { return "latest" }, "4,5", map[string]int{"c": 2}},
		{"gtid_set", []*source{gtid}, (*job).gtidSet, "3,4,5", map[string]int{"c": 3}},
		{"file_position", sources, (*job).filePosition, "3,4,5", map[string]int{"c": 3}},
		{"time", sources, (*job).nextSecond, "3,4,5", map[string]int{"c": 3}},
	} {
		for _, s := range mode.sources {
			t.Run(mode.name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				j := newJob(t, s)
				j.createItems("items", 1)
				mode.run(j)
			})
		}
	}
}

// The test runs alone, because it purges the binlog.
func TestStartupEarliest(t *testing.T) {
	mode := startupMode{ids: "2,3,4,5", ops: map[string]int{"c": 4}, choose: func(j *job) string {
		j.exec("FLUSH BINARY LOGS") // so that the earliest file is not the latest too
		return "earliest"
	}}
	for _, s := range sources {
		t.Run(s.name, func(t *testing.T) {
			j := newJob(t, s)
			j.createItems("items", 1)
			j.purgeBinlog()
			mode.run(j)
		})
	}
}

func (mode startupMode) run(j *job) {
	j.exec("INSERT INTO items VALUES (2, '')")
	j.capture.Source.Startup = mode.choose(j)
	j.exec("INSERT INTO items VALUES (3, '')")

	capture := j.startCapture()
	j.startApply()
	capture.awaitStreaming()
	if mode.ops["r"] > 0 {
		capture.awaitSnapshot("items")
	}
	j.exec("INSERT INTO items VALUES (4, '')")
	j.awaitRows("SELECT max(id) FROM st_items", "4")

	// The mode counts on the first start only.
	capture.stop()
	j.exec("INSERT INTO items VALUES (5, '')")
	j.startCapture()
	j.awaitRows("SELECT max(id) FROM st_items", "5")
	j.wantRows("SELECT string_agg(id::text, ',' ORDER BY id) FROM st_items", mode.ids)
	j.wantOps("items", mode.ops)
}

func TestStartupSnapshotOnly(t *testing.T) {
	t.Parallel()
	eachSource(t, func(j *job) {
		j.capture.Source.Startup = "snapshot_only"
		j.capture.Snapshot.ChunkRows = 100
		j.createItems("items", 350)
		j.startCapture().awaitExit(0)
		j.startApply()
		j.awaitEqual()

		// A second run finds nothing left to do.
		j.startCapture().awaitExit(0)
		j.wantOps("items", map[string]int{"r": 350})
	})
}
