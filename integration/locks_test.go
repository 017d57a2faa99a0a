package integration

import (
	"bytes"
	"testing"
	"time"
)

func TestACaptureThatGoesSilentLeavesNoLockInTheSource(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 3)
	silent := make(chan struct{}, 1)
	p := j.proxySource()
	p.trap.Store(&trap{request: func(request []byte) bool {
		if bytes.HasSuffix(request, []byte("ROLLBACK")) && p.trap.Swap(nil) != nil {
			silent <- struct{}{}
			<-t.Context().Done()
		}
		return false
	}})
	capture := j.startCapture()
	select {
	case <-silent:
	case <-time.After(patience):
		t.Fatal("capture never read a table's columns")
	}
	capture.kill()
	j.exec("SET lock_wait_timeout = 60", "ALTER TABLE items ADD n INT")
}
