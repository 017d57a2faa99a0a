package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const minJavaVersion = 17

var (
	javaProgram  = program{name: "java", packages: []string{"openjdk=21"}, alternative: "install Java 17 or later"}
	mavenProgram = program{name: "maven", packages: []string{"maven=3", "openjdk=21"}, alternative: "install Maven"}

	javaVersion = regexp.MustCompile(`version "(\d+)`)
	coordinate  = regexp.MustCompile(`^([\w.-]+):([\w.-]+):([\w.+-]+)$`)
)

// Java returns a java executable of version 17 or later: from JAVA_HOME, from PATH, or else from conda-forge.
func Java(ctx context.Context) (string, error) {
	candidates := []string{"java"}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		candidates = []string{filepath.Join(home, "bin", "java"), "java"}
	}
	for _, name := range candidates {
		if path, err := exec.LookPath(name); err == nil && isRecentJava(ctx, path) {
			return path, nil
		}
	}
	bin, err := javaProgram.binDir(ctx, account{})
	if err != nil {
		return "", err
	}
	return filepath.Join(bin, "java"), nil
}

func isRecentJava(ctx context.Context, path string) bool {
	out, err := run(ctx, exec.Command(path, "-version"))
	match := javaVersion.FindStringSubmatch(out)
	if err != nil || match == nil {
		return false
	}
	major, err := strconv.Atoi(match[1])
	return err == nil && major >= minJavaVersion
}

// MavenJars returns a cached folder with the jars of coords ("group:artifact:version") and of all they need to run.
func MavenJars(ctx context.Context, name string, coords ...string) (dir string, err error) {
	pom, err := pomFor(coords)
	if err != nil {
		return "", err
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(cache, entryName(name, coords))
	err = installOnce(ctx, filepath.Join(cache, "maven.lock"), dir, func() error {
		cmd, err := mavenCommand(ctx, "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DincludeScope=runtime",
			"-DoutputDirectory="+dir, "-Dmaven.repo.local="+filepath.Join(cache, "maven-repository"))
		if err != nil {
			return err
		}
		announceDownload(strings.Join(coords, " "), dir)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644); err != nil {
			return err
		}
		cmd.Dir = dir
		_, err = run(ctx, cmd)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, nil
}

func mavenCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	java, err := Java(ctx)
	if err != nil {
		return nil, err
	}
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		bin, err := mavenProgram.binDir(ctx, account{})
		if err != nil {
			return nil, err
		}
		mvn = filepath.Join(bin, "mvn")
	}
	// Without JAVA_HOME, Maven runs the first java on PATH.
	cmd := exec.Command(mvn, args...)
	cmd.Env = append(os.Environ(), "JAVA_HOME=", "PATH="+filepath.Dir(java)+":"+os.Getenv("PATH"))
	return cmd, nil
}

func pomFor(coords []string) (string, error) {
	var pom strings.Builder
	pom.WriteString(`<project><modelVersion>4.0.0</modelVersion>
<groupId>millrace</groupId><artifactId>jars</artifactId><version>1</version>
<dependencies>
`)
	for _, coord := range coords {
		m := coordinate.FindStringSubmatch(coord)
		if m == nil {
			return "", fmt.Errorf("coordinate %q is not group:artifact:version", coord)
		}
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			m[1], m[2], m[3])
	}
	pom.WriteString("</dependencies></project>\n")
	return pom.String(), nil
}
