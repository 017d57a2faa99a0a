package stack

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 3 * time.Minute // crash recovery on a busy machine is slow
	probeTimeout = 2 * time.Second
	stopGrace    = 10 * time.Second
)

// server is the life cycle that all servers share. Its methods are safe for concurrent use.
type server struct {
	name    string
	account account
	dir     *TempDir

	argv       []string
	probe      func(context.Context) error // nil once the server answers requests
	stopSignal syscall.Signal              // the quickest that leaks nothing; the data is not worth a clean shutdown

	mu      sync.Mutex // guards proc and stopped, and is held throughout a start
	proc    *Process
	stopped bool
}

func newServer(ctx context.Context, name string, as account) (*server, error) {
	parent := os.TempDir()
	if !as.canEnter(ctx, parent) {
		parent = "/tmp"
	}
	dir, err := newTempDirIn(parent, name)
	if err != nil {
		return nil, err
	}
	if err := as.own(dir.Path); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return &server{name: name, account: as, dir: dir, stopSignal: syscall.SIGKILL}, nil
}

func (s *server) path(name string) string { return filepath.Join(s.dir.Path, name) }

// write puts a file into the server's folder that only the server can read.
func (s *server) write(name string, content []byte) error {
	if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
		return err
	}
	return s.account.own(s.path(name))
}

// prepare runs a program that sets up the server's data.
func (s *server) prepare(ctx context.Context, program string, args ...string) error {
	_, err := run(ctx, s.account.command(s.dir.Path, program, args...))
	return err
}

// abandon cleans up after a failed first start.
func (s *server) abandon(cause error) error {
	return errors.Join(fmt.Errorf("start %s: %w", s.name, cause), s.Stop())
}

// LogPath returns the file that holds the server's output, until Stop.
func (s *server) LogPath() string { return s.path("server.log") }

// PID returns the id of the server's main process, or 0 while there is none.
func (s *server) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proc == nil || s.proc.Exited() {
		return 0
	}
	return s.proc.PID()
}

// Kill crashes the server with SIGKILL and keeps its data for Restart.
func (s *server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proc != nil {
		killTree(s.proc)
	}
}

// Restart starts the server again with the same port and data, and waits until it answers. A server that is still
// running is killed first.
func (s *server) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return fmt.Errorf("%s was stopped and its data is gone", s.name)
	}
	if s.proc != nil {
		killTree(s.proc)
	}
	log, err := os.OpenFile(s.LogPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.account.command(s.dir.Path, s.argv[0], s.argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	if s.proc, err = StartProcess(cmd); err != nil {
		return err
	}
	if err := s.awaitReady(ctx); err != nil {
		output, _ := os.ReadFile(s.LogPath()) // the cause is worth reporting without it
		return fmt.Errorf("%w; the log of %s ends:\n%s", err, s.name, lastLines(string(output)))
	}
	return nil
}

func (s *server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		probeCtx, cancelProbe := context.WithTimeout(ctx, probeTimeout)
		probeErr := s.probe(probeCtx)
		cancelProbe()
		if s.proc.Exited() {
			return fmt.Errorf("exited early (%s)", s.proc.cmd.ProcessState)
		}
		if probeErr == nil {
			return nil
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("%w (last attempt: %w)", err, probeErr)
		}
	}
}

// Stop ends the server and deletes its data. It may be called many times.
func (s *server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	if s.proc != nil {
		_ = s.proc.stopWith(s.stopSignal, stopGrace) // death by signal is the expected outcome
	}
	return s.dir.Remove()
}

// freePort picks from below the range of outgoing connections, or one of those could take the port between Kill and
// Restart.
func freePort() (int, error) {
	const first, count, attempts = 12000, 20000, 100
	var err error
	for range attempts {
		port := first + rand.IntN(count)
		var l net.Listener
		if l, err = net.Listen("tcp", address(port)); err == nil {
			return port, l.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	port, err := freePort()
	return address(port), err
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
