package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A program is a set of executables that comes from conda-forge unless the user has their own.
type program struct {
	name        string
	packages    []string
	executables []string // what the user's own folder must hold
	binEnv      string   // names the user's own folder; empty if the caller looks for it
	alternative string   // how to do without conda
}

// binDir returns the folder of the program's executables, readable by as.
func (p program) binDir(ctx context.Context, as account) (string, error) {
	if own := os.Getenv(p.binEnv); own != "" {
		return p.ownBinDir(ctx, as, own)
	}
	prefix, err := p.install(ctx, as)
	if err != nil {
		return "", fmt.Errorf("install %s: %w", p.name, err)
	}
	return filepath.Join(prefix, "bin"), nil
}

func (p program) ownBinDir(ctx context.Context, as account, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, name := range p.executables {
		if !exists(filepath.Join(dir, name)) {
			return "", fmt.Errorf("%s is %s, which holds no %s", p.binEnv, dir, name)
		}
	}
	if !as.canEnter(ctx, dir) {
		return "", fmt.Errorf("%s is %s, which the user nobody cannot enter: move it, or do not run as root", p.binEnv, dir)
	}
	return dir, nil
}

func (p program) install(ctx context.Context, as account) (prefix string, err error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	parent, err := cacheDirFor(ctx, as)
	if err != nil {
		return "", err
	}
	prefix = filepath.Join(parent, entryName(p.name, p.packages))
	return prefix, installOnce(ctx, filepath.Join(parent, "conda.lock"), prefix, func() error {
		conda, ok := findConda()
		if !ok {
			return fmt.Errorf("found no micromamba, mamba or conda: install one of them "+
				"(see https://mamba.readthedocs.io), or %s", p.alternative)
		}
		announceDownload(strings.Join(p.packages, " "), prefix)
		// A strict umask would hide the files from the account that runs them.
		args := []string{
			"-c", `umask 022; exec "$@"`, "sh",
			conda, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		}
		cmd := exec.Command("/bin/sh", append(args, p.packages...)...)
		cmd.Env = append(os.Environ(), "CONDA_PKGS_DIRS="+filepath.Join(cache, "conda-packages"))
		_, err := run(ctx, cmd)
		return err
	})
}

func findConda() (path string, ok bool) {
	// The shell hooks define these commands as functions, and name the real file in a variable.
	for _, name := range []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	return "", false
}
