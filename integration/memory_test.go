package integration

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

// watchMemory returns a function that fails the test if the service has ever held more than that many megabytes.
// The exit status's figure would not do: it starts from the size of the parent. Only Linux has the one used here.
func (s *service) watchMemory(limit int64) (check func()) {
	var peak atomic.Int64
	sample := func() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.PID())) // gone once the process is
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		var kilobytes int64
		if _, err := fmt.Sscan(line, &kilobytes); err == nil {
			peak.Store(kilobytes >> 10)
		}
	}
	sample()
	go func() {
		for ; !s.exited(); time.Sleep(20 * time.Millisecond) {
			sample()
		}
	}()
	return func() {
		t := s.job.t
		t.Helper()
		t.Logf("%s held %d MB at most", s.name, peak.Load())
		if peak.Load() > limit || peak.Load() == 0 && runtime.GOOS == "linux" {
			t.Errorf("the memory of %s is not between 1 and %d MB", s.name, limit)
		}
	}
}
