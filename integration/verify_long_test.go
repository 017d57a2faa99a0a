//go:build long

package integration

import (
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
