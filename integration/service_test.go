package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// service is one run of capture or apply.
type service struct {
	job     *job
	name    string
	cmd     *exec.Cmd
	process *stack.Process
	// mayExit is false while an exit would be a fault.
	mayExit bool

	mu      sync.Mutex // guards written
	written bytes.Buffer
}

func (j *job) startCapture() *service {
	j.t.Helper()
	return j.start("capture", "--config", configFile(j.t, yamlOf(j.t, j.capture)))
}

func (j *job) startApply() *service {
	j.t.Helper()
	return j.start("apply", "--config", configFile(j.t, yamlOf(j.t, j.apply)))
}

// captureCommand runs "capture args…" with the job's configuration to its end, which must be with that exit status.
func (j *job) captureCommand(status int, args ...string) *service {
	j.t.Helper()
	s := j.start("capture", append(args, "--config", configFile(j.t, yamlOf(j.t, j.capture)))...)
	s.awaitExit(status)
	return s
}

// applyCommand is the same for apply.
func (j *job) applyCommand(status int, args ...string) *service {
	j.t.Helper()
	s := j.start("apply", append(args, "--config", configFile(j.t, yamlOf(j.t, j.apply)))...)
	s.awaitExit(status)
	return s
}

// start runs a binary until the test ends. Whatever else the test is about, the binary must print no password.
func (j *job) start(binary string, args ...string) *service {
	j.t.Helper()
	s := &service{job: j, name: binary, cmd: exec.CommandContext(j.t.Context(), filepath.Join(binDir, binary), args...)}
	s.cmd.Env = append(os.Environ(), "TZ="+serviceZone, passwordVariable+"="+j.source.SourcePassword)
	s.cmd.Stdout, s.cmd.Stderr = s, s
	var err error
	s.process, err = stack.StartProcess(s.cmd)
	must(j.t, err)
	j.services = append(j.services, s)
	j.t.Cleanup(func() {
		s.kill()
		s.mustNotPrint(j.source.SourcePassword)
		s.mustNotPrint(j.target.SinkPassword)
		if j.t.Failed() {
			j.t.Logf("%s (%s):\n%s", s.name, s.cmd.ProcessState, lastLines(s.output()))
		}
	})
	return s
}

func lastLines(text string) string {
	const keep, width = 40, 1000
	lines := strings.Split(strings.TrimSpace(text), "\n")
	lines = lines[max(0, len(lines)-keep):]
	for i, line := range lines {
		lines[i] = line[:min(len(line), width)]
	}
	return strings.Join(lines, "\n")
}

func (s *service) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written.Write(p)
}

func (s *service) output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written.String()
}

// logged reports whether one line has all the attributes, each written as key=value.
func (s *service) logged(attributes ...string) bool {
	for line := range strings.Lines(s.output()) {
		padded := " " + strings.TrimSpace(line) + " "
		if !slices.ContainsFunc(attributes, func(a string) bool { return !strings.Contains(padded, " "+a+" ") }) {
			return true
		}
	}
	return false
}

func (s *service) finishedSnapshot(table string) bool {
	return s.logged(`msg="snapshot finished"`, "table="+s.job.name+"."+table)
}

func (s *service) awaitSnapshot(table string) {
	s.job.t.Helper()
	s.job.await("the snapshot of "+table, func() error { return unless(s.finishedSnapshot(table), "not finished") })
}

func (s *service) awaitStreaming() {
	s.job.t.Helper()
	s.job.await("capture to follow the binlog", func() error { return unless(s.logged("msg=streaming"), "not logged") })
}

func (s *service) mustPrint(texts ...string) {
	s.job.t.Helper()
	for _, text := range texts {
		if !strings.Contains(s.output(), text) {
			s.job.t.Errorf("%s did not print %q", s.name, text)
		}
	}
}

func (s *service) mustNotPrint(secret string) {
	s.job.t.Helper()
	if strings.Contains(s.output(), secret) {
		s.job.t.Errorf("%s printed a password", s.name)
	}
}

func (s *service) exited() bool {
	select {
	case <-s.process.Done():
		return true
	default:
		return false
	}
}

// kill is kill -9.
func (s *service) kill() {
	s.mayExit = true
	s.process.Kill()
}

// stop sends SIGTERM, which must end the service with status 0.
func (s *service) stop() {
	s.job.t.Helper()
	s.job.checkServices()
	must(s.job.t, s.process.Signal(syscall.SIGTERM))
	s.awaitExit(0)
}

func (s *service) awaitExit(status int) {
	s.job.t.Helper()
	s.mayExit = true
	s.job.await(s.name+" to exit", func() error { return unless(s.exited(), "still running") })
	if s.cmd.ProcessState.ExitCode() != status {
		s.job.t.Fatalf("%s ended with %s, want exit status %d", s.name, s.cmd.ProcessState, status)
	}
}

// stopAll stops the services that still run.
func (j *job) stopAll() {
	j.t.Helper()
	for _, s := range j.services {
		if !s.mayExit {
			s.stop()
		}
	}
}

func (j *job) checkServices() {
	j.t.Helper()
	for _, s := range j.services {
		if s.exited() && !s.mayExit {
			j.t.Fatalf("%s ended unexpectedly with %s", s.name, s.cmd.ProcessState)
		}
	}
}

// unless returns an error with the given text, unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
