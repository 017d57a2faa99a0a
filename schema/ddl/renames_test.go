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

func TestRenamedColumns(t *testing.T) {
	for _, c := range []struct {
		statement string
		mode      uint64
		want      string
	}{
		{"ALTER TABLE t SOMETHING NEW, RENAME COLUMN a TO b, CHANGE `c``` `to` INT", 0, "a>b c`>to "},
		{"ALTER TABLE db.change CHANGE COLUMN IF EXISTS a b INT", 0, "a>b "},
		{"ALTER TABLE t ADD x INT COMMENT 'CHANGE a b' /* CHANGE c d */ /*!80000 , CHANGE e f INT */", 0, "e>f "},
		{`ALTER TABLE t ADD x TEXT COMMENT '\', CHANGE "a" b INT COMMENT ''`, modeNoBackslashEscapes | modeANSIQuotes, "a>b "},
	} {
		got := ""
		for from, to := range RenamedColumns(c.statement, Session{SQLMode: c.mode}) {
			got += from + ">" + to + " "
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.statement, got, c.want)
		}
	}
}
