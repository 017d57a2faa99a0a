package stack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const pollInterval = 50 * time.Millisecond

func cacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache folder: %w", err)
	}
	dir := filepath.Join(base, "millrace")
	return dir, os.MkdirAll(dir, 0o755)
}

// cacheDirFor returns a cache folder that as can enter: the user's, or else the system's, which only root can write to.
// Copying an installation out of a private home would not do: PostgreSQL finds its time zones by absolute path.
func cacheDirFor(ctx context.Context, as account) (string, error) {
	if own, err := cacheDir(); err != nil || as.canEnter(ctx, own) {
		return own, err
	}
	dir := "/var/cache/millrace"
	if runtime.GOOS == "darwin" {
		dir = "/var/db/millrace"
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// entryName changes with the packages asked for, so that a new version never reuses an old installation.
func entryName(name string, packages []string) string {
	sum := sha256.Sum256([]byte(strings.Join(packages, "\n")))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}

// installOnce calls install unless dir is complete, and clears what an interrupted call left there. A marker file
// stands in for an atomic rename because conda writes the folder's final path into the programs. Installations that
// share a download folder must share a lock.
func installOnce(ctx context.Context, lockPath, dir string, install func() error) error {
	marker := filepath.Join(dir, ".complete")
	if exists(marker) {
		return nil
	}
	lock, err := lockFile(ctx, lockPath)
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(marker) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := install(); err != nil {
		return err
	}
	return os.WriteFile(marker, nil, 0o644)
}

// lockFile holds an exclusive lock until the file is closed or this process dies.
func lockFile(ctx context.Context, path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return f, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = pause(ctx)
		}
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func announceDownload(what, dir string) {
	fmt.Fprintf(os.Stderr, "Installing %s into %s (first use only)\n", what, dir)
}
