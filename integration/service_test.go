package integration

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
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
	return j.launchCapture()
}

func (j *job) startApply() *service {
	j.t.Helper()
	return j.launchApply()
}

// launchCapture starts "capture args…" with the job's configuration.
func (j *job) launchCapture(args ...string) *service {
	j.t.Helper()
	return j.start("capture", append(args, "--config", configFile(j.t, yamlOf(j.t, j.capture)))...)
}

// launchApply is the same for apply.
func (j *job) launchApply(args ...string) *service {
	j.t.Helper()
	return j.start("apply", append(args, "--config", configFile(j.t, yamlOf(j.t, j.apply)))...)
}

// captureCommand runs "capture args…" to its end, which must be with that exit status.
func (j *job) captureCommand(status int, args ...string) *service {
	j.t.Helper()
	s := j.launchCapture(args...)
	s.awaitExit(status)
	return s
}

// applyCommand is the same for apply.
func (j *job) applyCommand(status int, args ...string) *service {
	j.t.Helper()
	s := j.launchApply(args...)
	s.awaitExit(status)
	return s
}

// resync asks for one of a table, or with "--all" of every table. It does not wait for it.
func (j *job) resync(what string) {
	j.t.Helper()
	j.captureCommand(0, "resync", what)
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

func (s *service) exited() bool { return s.process.Exited() }

// kill is kill -9.
func (s *service) kill() {
	s.mayExit = true
	s.process.Kill()
}

// stop sends SIGTERM, which must end the service with status 0.
func (s *service) stop() {
	s.job.t.Helper()
	s.terminate(0)
}

func (s *service) terminate(status int) {
	s.job.t.Helper()
	s.job.checkServices()
	must(s.job.t, s.process.Signal(syscall.SIGTERM))
	s.awaitExit(status)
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
