package integration

import (
	"encoding/json"
	"slices"
	"strings"
)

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

func lastLines(text string) string {
	const keep, width = 40, 1000
	lines := strings.Split(strings.TrimSpace(text), "\n")
	lines = lines[max(0, len(lines)-keep):]
	for i, line := range lines {
		lines[i] = line[:min(len(line), width)]
	}
	return strings.Join(lines, "\n")
}

// decodeOutput reads what a command has printed with --json.
func decodeOutput[T any](s *service) (result T) {
	s.job.t.Helper()
	must(s.job.t, json.Unmarshal([]byte(s.output()), &result))
	return result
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

func (s *service) awaitOutput(text string) {
	s.job.t.Helper()
	s.job.await(s.name+" to print "+text, func() error { return unless(strings.Contains(s.output(), text), "not printed") })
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

func (s *service) awaitStreaming() {
	s.job.t.Helper()
	s.job.await("capture to follow the binlog", func() error { return unless(s.logged("msg=streaming"), "not logged") })
}

func (s *service) finishedSnapshot(table string) bool {
	return s.logged(`msg="snapshot finished"`, "table="+s.job.name+"."+table)
}

func (s *service) awaitSnapshot(table string) {
	s.job.t.Helper()
	s.job.await("the snapshot of "+table, func() error { return unless(s.finishedSnapshot(table), "not finished") })
}

func (s *service) mustStillSnapshot(table string) {
	s.job.t.Helper()
	if s.finishedSnapshot(table) {
		s.job.t.Fatalf("the snapshot of %s has ended: the table is too small for this test", table)
	}
}

func (s *service) killMidSnapshot(table string) {
	s.job.t.Helper()
	s.kill()
	s.mustStillSnapshot(table)
}

func (s *service) resynced(table string) bool {
	name := "table=" + s.job.name + "." + table
	return s.logged("msg=resyncing", name) || s.logged(`msg="resyncing after the current snapshot"`, name)
}

// mustNotResync fails if this run of capture has begun to snapshot one of the tables again.
func (s *service) mustNotResync(tables ...string) {
	s.job.t.Helper()
	for _, table := range tables {
		if s.resynced(table) {
			s.job.t.Errorf("%s was resynced", table)
		}
	}
}
