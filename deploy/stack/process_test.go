package stack

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

const parentEnv = "STACK_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentEnv) != "" {
		fmt.Fprintln(os.Stderr, beParent())
		os.Exit(1)
	}
	m.Run()
}

// beParent starts a server and a process that ignores polite signals, names them, and waits to be killed.
func beParent() error {
	p, err := StartPostgres(context.Background(), PostgresOptions{})
	if err != nil {
		return err
	}
	stubborn, err := StartProcess(exec.Command("/bin/sh", "-c", "trap '' QUIT TERM HUP; sleep 600"))
	if err != nil {
		return err
	}
	fmt.Printf("%d %d %q\n", p.PID(), stubborn.PID(), p.dir.Path)
	return stubborn.Wait()
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), parentEnv+"=1")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	check(t, err)
	parent, err := StartProcess(cmd)
	check(t, err)
	defer parent.Kill()
	var postgres, stubborn int
	var dir string
	_, err = fmt.Fscanf(out, "%d %d %q\n", &postgres, &stubborn, &dir)
	check(t, err)
	pids := slices.Concat(children(parent.PID()), children(postgres), children(stubborn))
	if !slices.Contains(pids, postgres) || !exists(dir) {
		t.Fatalf("server %d is not among %v, or %s is missing", postgres, pids, dir)
	}

	parent.Kill()

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for slices.ContainsFunc(pids, alive) || exists(dir) {
		if pause(ctx) != nil {
			t.Fatalf("one of the processes %v or the folder %s is still there", pids, dir)
		}
	}
}

func TestStopKillsAProcessThatIgnoresIt(t *testing.T) {
	cmd := exec.Command("/bin/sh", "-c", "trap '' TERM; echo ready; sleep 600")
	out, err := cmd.StdoutPipe()
	check(t, err)
	p, err := StartProcess(cmd)
	check(t, err)
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)

	if p.Stop(10*time.Millisecond) == nil {
		t.Error("Stop reported a clean exit")
	}
	if sig := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); sig != syscall.SIGKILL {
		t.Errorf("ended by %v, want SIGKILL", sig)
	}
}

func TestStartProcessReportsAMissingProgram(t *testing.T) {
	if _, err := StartProcess(exec.Command(filepath.Join(t.TempDir(), "missing"))); err == nil {
		t.Error("no error")
	}
}
