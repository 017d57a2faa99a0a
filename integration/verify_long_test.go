//go:build long

package integration

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func init() { verifyCases, verifyInRanges = []string{"*"}, true }

// A commit that waits for a semi-synchronous replica reaches the target before the source shows it.
func TestVerifyWhileTheTargetIsAhead(t *testing.T) {
	t.Parallel()
	server, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{})
	must(t, stopLater(t, server, err))
	j := newJob(t, &source{MySQL: server})
	j.createItems("items", 3)
	j.startVerified()
	j.exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'", "SET GLOBAL rpl_semi_sync_source_timeout = 8000, GLOBAL rpl_semi_sync_source_enabled = ON")
	conn := j.connect(j.name)
	var committing errgroup.Group
	committing.Go(func() error { return execAll(conn, "DELETE FROM items WHERE id = 1") })
	j.awaitRows("SELECT count(*) FROM st_items", "2")
	if v := j.verify(0); v.Rows != 3 || v.Unjudged > 0 {
		t.Fatalf("verify read %d rows, and left %d unjudged", v.Rows, v.Unjudged)
	}
	must(t, committing.Wait())
}

func TestVerifyOutlastsARestartOfCapture(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 300)
	capture, _ := j.startVerified()
	j.execTarget("DELETE FROM st_items WHERE id = 1")
	j.apply.More["verify.rows_per_second"], j.apply.More["log.status_interval"] = "60", "50ms"
	s := j.start("apply", "verify", "--json", "--source", configFile(t, yamlOf(t, j.capture)), "--config", configFile(t, yamlOf(t, j.apply)))
	j.await("verify to begin", func() error { return unless(strings.Contains(s.output(), "0 of 1 tables"), "no progress") })
	capture.stop()
	j.exec("UPDATE items SET name = 'on its way' WHERE id = 300")
	const waiting = "0 of 1 tables; waiting for the target"
	j.await("verify to miss capture for some seconds", func() error { return unless(strings.Count(s.output(), waiting) > 80, "not yet") })
	j.startCapture()
	s.awaitExit(1)
	verdictOf(s).mustList(t, "items missing (id)=(1)")
}
