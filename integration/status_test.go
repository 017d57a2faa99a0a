package integration

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// summary is what status --json prints.
type summary struct {
	Name, State, Cause, Position string
	Started, Stopped             time.Time
	LagSeconds                   float64 `json:"lag_seconds"`
	LagRows                      int64   `json:"lag_rows"`
	LagNote                      string  `json:"lag_note"`
	Processes, Notes             []string
	Tables                       []struct {
		Name, Topic, Target, Phase string
		Rows, Estimate             int64
		SecondsLeft                int64 `json:"seconds_left"`
		LagRows                    int64 `json:"lag_rows"`
	}
}

func (j *job) captureStatus() summary {
	j.t.Helper()
	return decodeOutput[summary](j.captureCommand(0, "status", "--json"))
}

func (j *job) applyStatus() summary {
	j.t.Helper()
	return decodeOutput[summary](j.applyCommand(0, "status", "--json"))
}

func (j *job) awaitStatus(read func() summary, what string, holds func(summary) bool) {
	j.t.Helper()
	j.await("a status that is "+what, func() error {
		s := read()
		return unless(holds(s), "it is %+v", s)
	})
}

func current(s summary) bool { return s.State == "streaming" && s.LagRows == 0 && s.LagSeconds == 0 }

func TestStatusTellsTheTruthAboutLag(t *testing.T) {
	t.Parallel()
	onEachSource(t, func(j *job) {
		j.captureCommand(1, "status").mustPrint("has never run")
		j.createItems("items", 10)
		capture, apply := j.startSynced()
		j.awaitStatus(j.captureStatus, "current", current)
		j.awaitStatus(j.applyStatus, "current", current)
		j.captureCommand(0, "status").mustPrint("streaming", j.topic("items"), "0.0 s, 0 rows")

		// Changes to other tables are no lag, even for a capture that is dead.
		capture.kill()
		j.exec("CREATE DATABASE "+j.name+"x", "CREATE TABLE "+j.name+"x.t SELECT 1 AS n")
		j.awaitStatus(j.captureStatus, "failed", func(s summary) bool { return s.State == "failed" && !s.Stopped.IsZero() && s.LagSeconds == 0 })
		j.exec("UPDATE items SET name = 'x' WHERE id <= 7", "DELETE FROM items WHERE id = 10")
		j.awaitStatus(j.captureStatus, "behind", func(s summary) bool { return s.LagRows == 8 && s.Tables[1].LagRows == 8 && s.LagSeconds > 1 })
		j.awaitStatus(j.applyStatus, "behind with capture", func(s summary) bool { return s.LagSeconds > 1 && strings.Contains(s.LagNote, "capture is not") })

		apply.stop()
		capture = j.startCapture()
		j.awaitStatus(j.captureStatus, "current", current)
		j.awaitStatus(j.applyStatus, "stopped and behind", func(s summary) bool {
			return s.State == "stopped" && s.LagRows == 8 && s.LagSeconds > 1 && s.Tables[1].Target == "public.st_items"
		})
		capture.stop()
		j.awaitStatus(j.captureStatus, "stopped", func(s summary) bool { return s.State == "stopped" && s.Stopped.After(s.Started) && s.Position != "" })
	})
}

func TestJobsAreListed(t *testing.T) {
	t.Parallel()
	running, stopped := newJob(t, plain), newJob(t, plain)
	running.startCapture().awaitStreaming()
	capture := stopped.startCapture()
	capture.awaitStreaming()
	capture.stop()
	running.await("both jobs", func() error {
		states := map[string]string{}
		for _, s := range decodeOutput[[]summary](running.captureCommand(0, "jobs", "--json")) {
			states[s.Name] = s.State
		}
		return unless(states[running.name] == "streaming" && states[stopped.name] == "stopped", "they are %v", states)
	})
}

// reload rewrites a running capture's file from the job's configuration, and sends SIGHUP.
func (s *service) reload() {
	s.job.t.Helper()
	must(s.job.t, os.WriteFile(s.cmd.Args[2], []byte(yamlOf(s.job.t, s.job.capture)), 0o600))
	must(s.job.t, s.process.Signal(syscall.SIGHUP))
}

func TestThrottleHoldsASnapshotBackUntilItIsReloaded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ key, limit, index string }{{"rows_per_second", "40", "PRIMARY KEY"}, {"bytes_per_second", "4000", "PRIMARY KEY"}, {"rows_per_second", "40", "KEY"}} {
		t.Run(c.key+"/"+c.index, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.createLedger(20_000, c.index)
			j.capture.More["snapshot."+c.key] = c.limit
			began := time.Now()
			capture := j.startCapture()
			j.startApply()
			capture.awaitStreaming()
			j.awaitStatus(j.captureStatus, "snapshotting", func(s summary) bool {
				if s.State != "snapshotting" || s.Tables[0].Rows < 40 || s.Tables[0].SecondsLeft == 0 {
					return false
				}
				// A row has more than 50 bytes. A slow machine only reads fewer.
				if most := 80 * (time.Since(began).Seconds() + 1); float64(s.Tables[0].Rows) > most {
					t.Fatalf("%d rows were read, and the throttle allows %.0f", s.Tables[0].Rows, most)
				}
				return s.Tables[0].Estimate > 10_000
			})
			j.awaitStatus(j.applyStatus, "snapshotting", func(s summary) bool { return s.State == "snapshotting" })
			clear(j.capture.More)
			capture.reload()
			j.awaitEqual()
		})
	}
}

func TestReloadChangesTheTables(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createFence()
	for _, table := range []string{"stays", "goes", "comes"} {
		j.createItems(table, 5)
	}
	j.capture.Source.Tables = []string{j.name + `\.(fence|stays|goes)`}
	capture, _ := j.startSynced("stays", "goes")

	j.capture.Source.Tables = []string{"("}
	capture.reload()
	capture.awaitOutput("not reloaded")
	j.capture.Source.Tables, j.capture.More["rules"] = []string{j.name + `\..*`}, `[{match: '.*\.comes', drop: [name]}]`
	capture.reload()
	capture.awaitOutput("rules have changed")

	clear(j.capture.More)
	j.capture.Source.Tables = []string{j.name + `\.(fence|stays|comes)`}
	capture.reload()
	capture.awaitSnapshot("comes")
	j.exec("DELETE FROM goes", "DELETE FROM comes WHERE id = 1", "DELETE FROM stays WHERE id = 1")
	j.settle("stays", "comes")
	j.wantRows("SELECT count(*) FROM st_goes", "5")
	j.wantOps("stays", map[string]int{"r": 5, "d": 1})

	j.capture.Source.Tables = []string{j.name + `\..*`}
	capture.reload()
	j.awaitEqual()
}

func TestTailPrintsEnvelopes(t *testing.T) {
	t.Parallel()
	eachFormat(t, func(j *job) {
		j.createItems("items", 12)
		j.startSynced()
		j.exec("ALTER TABLE items ADD note TEXT", "UPDATE items SET note = 'é\\n' WHERE id = 2", "DELETE FROM items WHERE id = 3")
		j.awaitEqual()
		table := j.name + ".items"
		ops := func(s *service) (all string) {
			for line := range strings.Lines(s.output()) {
				var e envelope
				must(j.t, json.Unmarshal([]byte(line), &e))
				if all += e.Op; e.Op == "u" && string(e.After["note"]) != `"é\n"` {
					j.t.Errorf("the update is %s", line)
				}
			}
			return all
		}
		if all, last := ops(j.captureCommand(0, "tail", table, "--from-beginning", "--follow=false")), ops(j.captureCommand(0, "tail", table, "-n", "3", "--follow=false")); all != "rrrrrrrrrrrrud" || last != "rud" {
			j.t.Errorf("tail printed %s, and with -n 3 %s", all, last)
		}
		following := j.launchCapture("tail", table, "-n", "1")
		following.awaitOutput(`"op":"d"`)
		j.exec("ALTER TABLE items ADD later INT", "INSERT INTO items (id, name, later) VALUES (99, 'new', 4242)")
		following.awaitOutput(`"later":4242`)
		following.stop()
		j.captureCommand(2, "tail", j.name+".itmes").mustPrint(table)
	})
}
