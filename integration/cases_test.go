package integration

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// sqlCase is a file of testdata/cases.
type sqlCase struct {
	name          string
	product       string   // "mysql" or "mariadb" if only that one can run it
	needs         version  // the oldest MySQL that can run it
	streams       []string // tables that may not be resynced
	before, after []string
	expectations  []expectation
}

type expectation struct {
	query string
	rows  []string
}

// loadCases returns the cases whose names match a pattern, but for those that the shared sources cannot run.
func loadCases(t *testing.T, pattern string) (cases []sqlCase) {
	t.Helper()
	paths, err := filepath.Glob("testdata/cases/" + pattern + ".sql")
	if must(t, err); len(paths) == 0 {
		t.Fatalf("no case matches %s", pattern)
	}
	server := plain.version(t)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		c, err := parseCase(string(text), product())
		c.name = strings.TrimSuffix(filepath.Base(path), ".sql")
		switch {
		case err != nil:
			t.Fatalf("%s: %v", path, err)
		case c.product != "" && c.product != product():
			t.Logf("%s is for %s", c.name, c.product)
		case slices.Compare(server[:], c.needs[:]) < 0:
			t.Logf("%s is for MySQL %d.%d and later", c.name, c.needs[0], c.needs[1])
		default:
			cases = append(cases, c)
		}
	}
	return cases
}

func TestCases(t *testing.T) {
	t.Parallel()
	for _, c := range loadCases(t, "*") {
		for i, s := range sources {
			// The format follows from the name, so that a new case does not move the others to another.
			format := formats[(int(crc32.ChecksumIEEE([]byte(c.name))>>1)+i)%len(formats)]
			t.Run(c.name+"/"+s.name+"/"+format, func(t *testing.T) {
				t.Parallel()
				c.run(newJob(t, c.sourceFor(t, s)), format)
			})
		}
	}
}

// sourceFor returns a server of its own for a case that logs statements on MariaDB, which can resync the tables of every job there.
func (c sqlCase) sourceFor(t *testing.T, shared *source) *source {
	t.Helper()
	if product() == "mariadb" && slices.ContainsFunc(c.after, func(line string) bool { return strings.Contains(line, "binlog_format") }) {
		return ownSource(t)
	}
	return shared
}

func (c sqlCase) run(j *job, format string) {
	j.capture.Kafka.Format = format
	j.capture.Snapshot.ChunkRows = 100
	j.createFence()
	must(j.t, execAll(j.connect(j.name), c.before...))

	capture := j.startCapture()
	j.startApply()
	capture.awaitStreaming()
	// An empty table equals its target before it has been read, so equality alone does not end the snapshot.
	j.await("the snapshot", func() error {
		finished, tables := strings.Count(capture.output(), `msg="snapshot finished"`), len(j.sourceTables())
		return unless(finished >= tables, "%d of %d tables finished", finished, tables)
	})
	j.awaitEqual()

	must(j.t, execAll(j.connect(j.name), c.after...))
	j.awaitFence()
	j.await("the expected rows", func() error { return c.check(j) })
	j.awaitEqual()

	// What apply still held may not undo it.
	j.stopAll()
	must(j.t, errors.Join(c.check(j), j.checkEqual()))
	capture.mustNotResync(c.streams...)
}

func (c sqlCase) check(j *job) error {
	var faults []error
	for _, e := range c.expectations {
		faults = append(faults, j.checkRows(e.query, e.rows...))
	}
	return errors.Join(faults...)
}

var productLine = regexp.MustCompile(`^-- @(mysql|mariadb) (.*)`)

// parseCase reads a case as the product runs it.
func parseCase(text, product string) (sqlCase, error) {
	const needsMySQL = "-- @needs mysql "
	var c sqlCase
	var section string
	for i, line := range strings.Split(text, "\n") {
		if only := productLine.FindStringSubmatch(line); only != nil {
			if line = only[2]; only[1] != product {
				continue
			}
		}
		switch {
		case section == "" && (line == "-- @needs mysql" || line == "-- @needs mariadb"):
			c.product = strings.TrimPrefix(line, "-- @needs ")
		case section == "" && strings.HasPrefix(line, "-- @streams "):
			c.streams = strings.Fields(line)[2:]
		case line == "-- @before", line == "-- @after", line == "-- @expect":
			section = strings.TrimPrefix(line, "-- @")
		case section == "" && strings.HasPrefix(line, needsMySQL):
			c.product = "mysql"
			var err error
			if c.needs, err = parseVersion(strings.TrimPrefix(line, needsMySQL)); err != nil {
				return c, fmt.Errorf("line %d: %w", i+1, err)
			}
		case section == "expect" && strings.HasPrefix(line, "-- ? "):
			c.expectations = append(c.expectations, expectation{query: strings.TrimPrefix(line, "-- ? ")})
		case len(c.expectations) > 0 && strings.HasPrefix(line, "-- = "):
			last := &c.expectations[len(c.expectations)-1]
			last.rows = append(last.rows, strings.TrimPrefix(line, "-- = "))
		case strings.HasPrefix(line, "-- @"), strings.HasPrefix(line, "-- ?"), strings.HasPrefix(line, "-- ="):
			return c, fmt.Errorf("line %d: misplaced or unknown directive", i+1)
		case line == "", strings.HasPrefix(line, "--"):
		case section == "before":
			c.before = append(c.before, line)
		case section == "after":
			c.after = append(c.after, line)
		default:
			return c, fmt.Errorf("line %d: a statement outside @before and @after", i+1)
		}
	}
	return c, unless(len(c.expectations) > 0, "the case expects nothing")
}
