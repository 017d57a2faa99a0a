//go:build dist

package dist_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var pinned = regexp.MustCompile(`:v?\d+\.\d+`)

func TestComposeIsValidPinnedAndOnLoopback(t *testing.T) {
	compose := []string{"docker", "compose"}
	if exec.CommandContext(t.Context(), "docker", "compose", "version").Run() != nil {
		compose = []string{"docker-compose"}
		need(t, compose[0], "install Docker, or docker-compose from conda-forge")
	}
	var project struct {
		Services map[string]struct {
			Image       string
			Build       *struct{ Context, Dockerfile string }
			Healthcheck struct{ Test []string }
			Volumes     []struct{ Type, Source string }
			Name        string `json:"container_name"`
			Ports       []struct {
				Host      string `json:"host_ip"`
				Published string
			}
		}
	}
	must(t, json.Unmarshal([]byte(run(t, "..", compose[0], append(compose[1:], "config", "--format", "json")...)), &project))
	if len(project.Services) != 6 {
		t.Fatalf("got %d services, want 6", len(project.Services))
	}
	for name, s := range project.Services {
		if s.Build != nil {
			mustContain(t, read(t, s.Build.Context, s.Build.Dockerfile), "\nUSER 65532")
		} else if !pinned.MatchString(s.Image) {
			t.Errorf("%s: the image %s is not pinned", name, s.Image)
		}
		if len(s.Healthcheck.Test) == 0 {
			t.Errorf("%s has no health check", name)
		}
		for _, port := range s.Ports {
			if port.Host != "127.0.0.1" {
				t.Errorf("%s is published on %q", name, port.Host)
			}
			if name == "apply" && (port.Published != "" || s.Name != "") {
				t.Error("a fixed port or name keeps apply from scaling")
			}
		}
		for _, volume := range s.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestKubernetesManifestsFitTheSchemas(t *testing.T) {
	need(t, "kubectl", "install kubernetes-client from conda-forge")
	need(t, "kubernetes-validate", "pip install kubernetes-validate")
	rendered := filepath.Join(t.TempDir(), "all.yaml")
	must(t, os.WriteFile(rendered, []byte(run(t, "..", "kubectl", "kustomize", "kubernetes")), 0o600))
	if report := run(t, "..", "kubernetes-validate", "--strict", rendered); strings.Count(report, " passed ") != 5 {
		t.Errorf("want two ConfigMaps, two Deployments and a Service to pass:\n%s", report)
	}
}

// The files for Kubernetes name hosts that do not exist here, so they are only loaded: health does that first.
func TestKubernetesConfigurationLoads(t *testing.T) {
	t.Setenv("MYSQL_PASSWORD", "unused")
	t.Setenv("PG_PASSWORD", "unused")
	for _, name := range []string{"capture", "apply"} {
		file := filepath.Join(t.TempDir(), name+".yaml")
		text := strings.ReplaceAll(read(t, "../kubernetes/config", name+".yaml"), "0.0.0.0:8080", "127.0.0.1:0")
		must(t, os.WriteFile(file, []byte(text), 0o600))
		out, _ := exec.CommandContext(t.Context(), "go", "run", "-trimpath", filepath.Join(checkout, name), "health", "--config", file).CombinedOutput()
		mustContain(t, string(out), "health needs http.listen with a fixed port")
	}
}
