package stack

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestConcurrentInstallsRedoAnInterruptedOneOnce(t *testing.T) {
	lock, dir := filepath.Join(t.TempDir(), "lock"), filepath.Join(t.TempDir(), "tool")
	interrupted := errors.New("interrupted")
	err := installOnce(t.Context(), lock, dir, func() error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, "half"), 0o755), interrupted)
	})
	if !errors.Is(err, interrupted) {
		t.Fatalf("got %v, want %v", err, interrupted)
	}

	var installs atomic.Int32
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			return installOnce(t.Context(), lock, dir, func() error {
				installs.Add(1)
				return errors.Join(pause(t.Context()), os.Mkdir(dir, 0o755))
			})
		})
	}
	check(t, group.Wait())
	if n := installs.Load(); n != 1 || exists(filepath.Join(dir, "half")) {
		t.Errorf("%d installations, want 1 and nothing left of the interrupted one", n)
	}
}

func TestMissingProgramsNameTheFix(t *testing.T) {
	for _, name := range []string{"PATH", "MAMBA_EXE", "CONDA_EXE", mysqlProgram.binEnv} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	wantError := func(parts ...string) {
		t.Helper()
		_, err := mysqlProgram.binDir(t.Context(), account{})
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("got %v, want an error with %q", err, part)
			}
		}
	}
	wantError("micromamba", "MILLRACE_MYSQL_BIN")

	t.Setenv(mysqlProgram.binEnv, t.TempDir())
	wantError("MILLRACE_MYSQL_BIN", "holds no mysqld")
}

func TestUnknownBrokerIsRefused(t *testing.T) {
	t.Setenv("BROKER", "kafak")
	if _, err := StartKafka(t.Context(), KafkaOptions{Embedded: true}); err == nil {
		t.Error("no error")
	}
}
