//go:build ptosc

package integration

import (
	"fmt"
	"os/exec"
	"testing"
)

func TestOnlineSchemaChange(t *testing.T) {
	tool, err := exec.LookPath("pt-online-schema-change")
	if err != nil {
		t.Fatalf("%v; on Debian or Ubuntu: apt-get install percona-toolkit", err)
	}
	onEachSource(t, func(j *job) {
		const rows = 50_000
		// The pattern matches the tool's working copy too, as a careless one would.
		j.capture.Kafka.Partitions = 4
		j.createLedger(rows, "PRIMARY KEY")
		j.startSynced()
		writes := j.startLoad(func(round int) []string {
			return []string{pickWrite(round, rows)}
		})
		for _, alter := range []string{"ADD COLUMN size INT NOT NULL DEFAULT 7 AFTER id", "DROP COLUMN note, MODIFY amount DECIMAL(14,3)"} {
			writes.awaitCommits(20)
			out, err := exec.CommandContext(j.t.Context(), tool, "--execute", "--no-version-check", "--recursion-method=none",
				"--alter", alter, fmt.Sprintf("h=127.0.0.1,P=%d,u=root,D=%s,t=ledger", j.source.Port, j.name)).CombinedOutput()
			if err != nil {
				j.t.Fatalf("%v\n%s", err, out)
			}
		}
		writes.awaitCommits(20)
		writes.stop()
		j.settle()
		j.wantRows("SELECT DISTINCT size FROM st_ledger", "7")
		j.stopAll()
	})
}

// pickWrite changes one row, since a transaction of several can deadlock with the tool's copying.
func pickWrite(round, rows int) string {
	id := 1 + round*7919%rows
	return []string{
		fmt.Sprintf("UPDATE ledger SET version = version + 1 WHERE id = %d", id),
		fmt.Sprintf("DELETE FROM ledger WHERE id = %d", id),
		fmt.Sprintf("INSERT INTO ledger (id, version) VALUES (%d, 0)", rows+round),
	}[round%3]
}
