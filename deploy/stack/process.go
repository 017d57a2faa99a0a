package stack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// groupGuard kills its own process group when its parent dies. SIGQUIT comes first because it lets PostgreSQL end its
// backends, which leave the group, and free its shared memory.
const groupGuard = `trap '' QUIT HUP; read -r _; kill -s QUIT 0; sleep 1; kill -s KILL 0`

// A guard is a shell that blocks on a pipe which only this process can write to. The kernel closes the pipe however
// this process ends, so the rest of the script runs even after SIGKILL. Unlike Pdeathsig, this also works on macOS
// and reaches grandchildren.
type guard struct{ cmd *exec.Cmd }

func startGuard(script string, args ...string) (guard, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "millrace-guard"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// cmd keeps the pipe open until Wait.
	if _, err := cmd.StdinPipe(); err != nil {
		return guard{}, fmt.Errorf("start guard: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return guard{}, fmt.Errorf("start guard: %w", err)
	}
	return guard{cmd}, nil
}

// release kills the guard and whatever is left in its process group.
func (g guard) release() {
	_ = syscall.Kill(-g.cmd.Process.Pid, syscall.SIGKILL)
	_ = g.cmd.Wait()
}

// Process is a child process that cannot outlive this one.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

// StartProcess starts cmd in a process group of its own, so a terminal's Ctrl-C does not reach it. The group is killed
// when cmd exits or this process dies. The caller must not call cmd.Wait.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	g, err := startGuard(groupGuard)
	if err != nil {
		return nil, err
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pgid = g.cmd.Process.Pid
	if cmd.WaitDelay == 0 {
		// A grandchild that inherited the output pipe would otherwise block Wait for ever.
		cmd.WaitDelay = 5 * time.Second
	}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, fmt.Errorf("start %s: %w", filepath.Base(cmd.Path), err)
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		g.release()
		close(p.done)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to exit and returns what [exec.Cmd.Wait] returned. It may be called many times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited already
	<-p.done
}

// Stop sends SIGTERM, and SIGKILL after grace. It returns nil only if the process exited with status 0.
func (p *Process) Stop(grace time.Duration) error { return p.stopWith(syscall.SIGTERM, grace) }

func (p *Process) stopWith(sig os.Signal, grace time.Duration) error {
	_ = p.Signal(sig) // fails only if it has exited already
	select {
	case <-p.done:
		return p.err
	case <-time.After(grace):
		p.Kill()
		return fmt.Errorf("%s did not stop within %s and was killed", filepath.Base(p.cmd.Path), grace)
	}
}

// Exited reports whether the process has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// run runs cmd to its end and returns its output. An error carries the end of that output.
func run(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	p, err := StartProcess(cmd)
	if err != nil {
		return "", err
	}
	select {
	case <-ctx.Done():
		p.Kill()
		return "", ctx.Err()
	case <-p.done:
	}
	if p.err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), p.err, lastLines(out.String()))
	}
	return out.String(), nil
}

func lastLines(text string) string {
	const keep = 20
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
