package integration

import (
	"strings"
	"testing"
	"time"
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
			j.exec("FLUSH BINARY LOGS")
			j.await("the old binlog files to go", func() error {
				j.exec("PURGE BINARY LOGS TO '" + j.binlogEnd()[0] + "'")
				return unless(len(j.sourceRows("SHOW BINARY LOGS")) == 1, "some are still in use")
			})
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
	must(j.t, j.checkRows("SELECT string_agg(id::text, ',' ORDER BY id) FROM st_items", mode.ids))
	j.wantOps("items", mode.ops)
}

func (j *job) gtidSet() string {
	return j.sourceRows(dialect("SELECT @@gtid_executed", "SELECT @@gtid_binlog_pos"))[0][0]
}

func (j *job) filePosition() string {
	return strings.Join(j.binlogEnd(), ":")
}

// binlogEnd returns a file and an offset.
func (j *job) binlogEnd() []string {
	return j.sourceRows(dialect("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"))[0][:2]
}

// nextSecond returns the start of the source's next second once it has come: an event's time has no fraction.
func (j *job) nextSecond() string {
	next := j.sourceInt("SELECT UNIX_TIMESTAMP()") + 1
	j.await("the next second", func() error { return unless(j.sourceInt("SELECT UNIX_TIMESTAMP()") >= next, "not yet") })
	return time.Unix(next, 0).In(time.FixedZone("", 2*60*60)).Format(time.RFC3339)
}

func TestStartupSnapshotOnly(t *testing.T) {
	t.Parallel()
	for _, s := range sources {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, s)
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
}
