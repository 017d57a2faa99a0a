package ddl

import (
	"strings"
	"testing"
)

func TestRenamesThatMayRebuild(t *testing.T) {
	for clauses, want := range map[string]string{
		"RENAME COLUMN a TO b":                          "",
		"RENAME COLUMN a TO b, ALGORITHM=INPLACE":       "",
		"CHANGE a a INT NOT NULL, ADD x INT":            "",
		"FORCE, RENAME COLUMN a TO b":                   "a",
		"CHANGE COLUMN `a` b INT NOT NULL":              "a",
		"RENAME COLUMN a TO b, RENAME COLUMN b TO a":    "a b",
		"SOMETHING NEW, RENAME COLUMN a TO b, DROP `c`": "a",
	} {
		if got := strings.Join(Parse("ALTER TABLE t "+clauses, strictSession)[0].RenamedInRebuild(), " "); got != want {
			t.Errorf("%s: got %q, want %q", clauses, got, want)
		}
	}
}
