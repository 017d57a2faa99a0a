package stack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// killTree kills p and its children at once. PostgreSQL's backends leave the process group, and one
// that survived would go on serving its client and block the next start.
func killTree(p *Process) {
	// Frozen, the parent can neither fork nor reap, so the ids of its children stay valid.
	if p.Signal(syscall.SIGSTOP) != nil {
		p.Kill()
		return
	}
	pids := children(p.PID())
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	p.Kill()
	deadline := time.Now().Add(stopGrace)
	for _, pid := range pids {
		for alive(pid) && time.Now().Before(deadline) {
			time.Sleep(pollInterval)
		}
	}
}

func children(parent int) []int {
	// Linux lists a child under the thread that started it.
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent)) // fails only on a bad pattern
	var list []byte
	for _, path := range threads {
		own, _ := os.ReadFile(path) // the thread may have ended
		list = append(list, own...)
	}
	if len(threads) == 0 {
		list, _ = exec.Command("pgrep", "-P", strconv.Itoa(parent)).Output() // fails when there are none
	}
	var pids []int
	for field := range strings.FieldsSeq(string(list)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// alive counts zombies as dead, because a container's init may never reap them.
func alive(pid int) bool {
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return false
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || !strings.Contains(string(stat), ") Z ")
}
