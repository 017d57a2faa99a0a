package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// verifyCases matches the cases that verify runs over. The tag long makes it all of them.
var verifyCases = []string{
	"key-nul", "key-set-enum-bit", "key-zero-dates", "value-charsets", "value-json", "value-number-ranges", "value-target-types", "value-zero-dates",
}

// verifyInRanges has the cases of keys compared in ranges of 200 rows, which takes a throttle.
var verifyInRanges bool

// TestVerifyCases requires no false alarm over awkward keys and values, nor while their changes are on the way.
func TestVerifyCases(t *testing.T) {
	t.Parallel()
	server := plain.version(t)
	for _, pattern := range verifyCases {
		paths, err := filepath.Glob("testdata/cases/" + pattern + ".sql")
		if must(t, err); len(paths) == 0 {
			t.Fatalf("no case %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			c, err := parseCase(string(text), product())
			if must(t, err); slices.Compare(server[:], c.needs[:]) < 0 || c.product != "" && c.product != product() {
				continue
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(t *testing.T) {
				t.Parallel()
				j := newJob(t, plain)
				if verifyInRanges && strings.Contains(path, "/key-") {
					j.apply.More["verify.rows_per_second"] = "800"
				}
				c.verify(j)
			})
		}
	}
}

func (c sqlCase) verify(j *job) {
	j.createFence()
	must(j.t, execAll(j.connect(j.name), c.before...))
	j.startVerified()
	must(j.t, execAll(j.connect(j.name), c.after...))
	v, rows := j.awaitVerified(), 0
	for _, table := range j.sourceTables() {
		rows += int(j.sourceInt("SELECT COUNT(*) FROM `" + strings.ReplaceAll(table, "`", "``") + "`"))
	}
	if v.Rows != rows {
		j.t.Fatalf("verify compared %d rows of %d", v.Rows, rows)
	}
}
