//go:build dist

package dist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const version = "v1.2.0-rc1-3-gabc1234"

func TestInstalledBinariesRunTheRecipe(t *testing.T) {
	top, err := filepath.Abs(checkout)
	must(t, err)
	dist, demo := t.TempDir(), filepath.Join(t.TempDir(), "demo")
	run(t, top, "make", "dist", "DIST="+dist, "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH)
	run(t, top, "go", "build", "-trimpath", "-o", demo, "./deploy/demo")
	if checked := run(t, dist, "sha256sum", "--check", "SHA256SUMS"); strings.Count(checked, ": OK") != 2 {
		t.Errorf("want the sums of an archive and a .deb, got:\n%s", checked)
	}
	recipe := func(t *testing.T, prefix, examples, version string) {
		t.Helper()
		bin := filepath.Join(prefix, "bin")
		for _, name := range []string{"capture", "apply"} {
			mustContain(t, run(t, prefix, filepath.Join(bin, name), "--version"), name+" "+version)
		}
		mustContain(t, run(t, t.TempDir(), demo, "--bin", bin, "--examples", examples), "Both sides are equal")
	}

	t.Run("archive", func(t *testing.T) {
		dir := t.TempDir()
		run(t, dir, "tar", "-xzf", only(t, dist, "millrace_"+version[1:]+"_linux_*.tar.gz"), "--strip-components=1")
		checkCompletions(t, dir, "site-functions")
		recipe(t, dir, filepath.Join(dir, "examples"), version)
	})
	t.Run("deb", func(t *testing.T) {
		dir, deb := t.TempDir(), only(t, dist, "*.deb")
		number := run(t, dir, "dpkg-deb", "--field", deb, "Version")
		run(t, dir, "dpkg", "--compare-versions", number, "gt", "1.2.0~rc1")
		run(t, dir, "dpkg", "--compare-versions", number, "lt", "1.2.0")
		run(t, dir, "dpkg-deb", "--extract", deb, dir)
		for _, name := range []string{"capture", "apply"} {
			info, err := os.Stat(filepath.Join(dir, "etc/millrace", name+".env"))
			if must(t, err); info.Mode().Perm() != 0o600 {
				t.Errorf("the file for passwords has the mode %s", info.Mode())
			}
			checkUnit(t, dir, "millrace-"+name+".service")
		}
		checkCompletions(t, filepath.Join(dir, "usr"), "vendor-completions")
		recipe(t, filepath.Join(dir, "usr"), filepath.Join(dir, "etc/millrace"), version)
	})
	t.Run("clone", func(t *testing.T) {
		prefix, clone := t.TempDir(), filepath.Join(t.TempDir(), "millrace")
		run(t, prefix, "git", "clone", "--quiet", "file://"+top, clone)
		run(t, clone, "make", "install", "PREFIX="+prefix)
		described := run(t, clone, "git", "describe", "--tags", "--always")
		run(t, clone, "cp", "deploy/capture.yaml", "deploy/apply.yaml", prefix)
		must(t, os.RemoveAll(clone))
		recipe(t, prefix, prefix, described)
	})
}

func checkCompletions(t *testing.T, prefix, zsh string) {
	t.Helper()
	for _, name := range []string{"capture", "apply"} {
		mustContain(t, run(t, prefix, "bash", "-c", `. "share/bash-completion/completions/$0" && complete -p "$0"`, name), "__start_"+name)
		mustContain(t, read(t, prefix, "share/zsh", zsh, "_"+name), "#compdef "+name)
		mustContain(t, read(t, prefix, "share/fish/vendor_completions.d", name+".fish"), "complete -c "+name)
	}
}

// checkUnit points a unit at the unpacked files. For a key that it does not know, systemd only prints a warning.
func checkUnit(t *testing.T, root, name string) {
	t.Helper()
	need(t, "systemd-analyze", "install the package systemd")
	unit := filepath.Join(t.TempDir(), name)
	text := strings.ReplaceAll(read(t, root, "usr/lib/systemd/system", name), "=/usr/bin/", "="+root+"/usr/bin/")
	must(t, os.WriteFile(unit, []byte(text), 0o644))
	out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", unit).CombinedOutput()
	if err != nil || strings.Contains(string(out), name) {
		t.Errorf("verify %s: %v\n%s", name, err, out)
	}
}
