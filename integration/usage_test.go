package integration

import (
	"strings"
	"testing"
)

var binaries = []string{"capture", "apply"}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	for _, binary := range binaries {
		for flag, want := range map[string]string{"--help": "--config", "--version": binary} {
			s := j.start(binary, flag)
			s.awaitExit(0)
			s.mustPrint(want)
		}
	}
}

func TestWrongUsageExitsTwo(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	for _, binary := range binaries {
		for want, args := range map[string][]string{
			"no-such-flag":    {"--no-such-flag"},
			"no-such-command": {"no-such-command"},
			"absent.yaml":     {"--config", t.TempDir() + "/absent.yaml"},
		} {
			s := j.start(binary, args...)
			s.awaitExit(2)
			s.mustPrint(want)
		}
	}
}

func TestWrongConfigurationExitsTwo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, binary, good, bad, want string }{
		{"misspelt key", "capture", `"brokers"`, `"brokerz"`, "kafka.brokers"},
		{"misspelt key", "apply", `"url"`, `"ulr"`, "target.url"},
		{"unknown format", "capture", `"avro"`, `"xml"`, "kafka.format"},
		{"unknown startup", "capture", `"initial"`, `"soon"`, "source.startup"},
		{"broken pattern", "capture", `.*"`, `(*"`, "source.tables"},
		{"unset variable", "capture", passwordVariable, "MILLRACE_TEST_UNSET", "MILLRACE_TEST_UNSET"},
		{"wrong scheme", "capture", "mysql://", "oracle://", "source.url"},
		{"broken URL", "capture", "@127.0.0.1:", "@127.0.0.1:port", "source.url"},
		{"broken URL", "apply", "@127.0.0.1:", "@127.0.0.1:port", "target.url"},
		{"not YAML", "apply", `"target": {`, `"target": [`, "config.yaml"},
	} {
		t.Run(c.binary+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.capture.Kafka.Format, j.capture.Source.Startup = formatAvro, "initial"
			text := map[string]string{"capture": yamlOf(t, j.capture), "apply": yamlOf(t, j.apply)}[c.binary]
			s := j.start(c.binary, "--config", configFile(t, strings.Replace(text, c.good, c.bad, 1)))
			s.awaitExit(2)
			s.mustPrint(c.want)
		})
	}
}

// Every test checks that the right passwords stay out of the output. A wrong one is often a right one mistyped.
func TestRejectedPasswordIsReportedButNotPrinted(t *testing.T) {
	t.Parallel()
	const wrong = "n0t-the-passw0rd"
	j := newJob(t, plain)
	j.createItems("items", 1)
	j.capture.Source.URL = strings.Replace(j.capture.Source.URL, "${env:"+passwordVariable+"}", wrong, 1)
	j.apply.Target.URL = strings.Replace(j.apply.Target.URL, postgres.SinkPassword, wrong, 1)
	for want, start := range map[string]func() *service{"source.url": j.startCapture, "target.url": j.startApply} {
		s := start()
		s.awaitExit(1)
		s.mustPrint(want)
		s.mustNotPrint(wrong)
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 1)
	j.startSynced()
	j.captureCommand(0, "savepoint", "friday")
	config := configFile(t, yamlOf(t, j.capture))
	for want, args := range map[string][]string{
		"savepoint":       {"__complete", "sa"},
		j.name + ".items": {"__complete", "tail", "--config", config, ""},
		"friday":          {"__complete", "--config", config, "--from-savepoint", ""},
		"compdef":         {"completion", "zsh"},
	} {
		s := j.start("capture", args...)
		s.awaitExit(0)
		s.mustPrint(want)
	}
}
