package ddl

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-cdc/millrace/schema"
)

var mariaDBSession = Session{DB: "d", SQLMode: ModeMariaDB | modeStrictTransTables}

func TestParseMariaDB(t *testing.T) {
	for sql, want := range map[string]string{
		"/*M!100100DROP TABLE t*/":                                 "drop d.t",
		"/*M 999999 DROP TABLE t */":                               "",
		"TRUNCATE t WAIT 1.5":                                      "truncate d.t",
		"ALTER TABLE t NOWAIT RENAME u":                            "rename d.t to d.u",
		"RENAME TABLE IF EXISTS t WAIT 1 TO u":                     "rename d.t to d.u",
		"ANALYZE TABLE t PERSISTENT FOR ALL":                       "",
		"ANALYZE FORMAT=JSON DELETE FROM t":                        "write",
		"CREATE TABLE t SELECT f()":                                "rewrite d.t; write",
		"CREATE OR REPLACE TEMPORARY TABLE t SELECT f()":           "write",
		"CREATE TEMPORARY TABLE t (a INT)":                         "",
		"CREATE SEQUENCE s":                                        "",
		"CREATE OR REPLACE SEQUENCE t":                             "drop d.t",
		"ALTER TABLE t ADD SYSTEM VERSIONING":                      "rewrite d.t",
		"ALTER TABLE t CONVERT TABLE u TO PARTITION p":             "rewrite d.t; rewrite d.u",
		"SET STATEMENT max_statement_time = 1 FOR TRUNCATE t":      "truncate d.t",
		"SET STATEMENT sql_mode = '' FOR ALTER TABLE t ADD c REAL": "rewrite d.t",
	} {
		if got := describeChanges(Parse(sql, mariaDBSession)); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
	}
}

func TestDroppedIndexesAreMarked(t *testing.T) {
	const sql = "ALTER TABLE t DROP KEY k"
	if c := Parse(sql, mariaDBSession)[0]; !c.DropsIndex || c.Kind != Alter {
		t.Errorf("got %+v", c)
	}
	if c := Parse(sql, Session{DB: "d", SQLMode: ModeMariaDB | ModeUnchecked})[0]; !c.DropsIndex || c.Kind != Rewrite {
		t.Errorf("without foreign_key_checks, got %+v", c)
	}
	if Parse(sql, strictSession)[0].DropsIndex || Parse("ALTER TABLE t DROP k", mariaDBSession)[0].DropsIndex {
		t.Error("a statement is marked that leaves foreign keys their indexes")
	}
}

func TestForeignKeysOfShowCreateTable(t *testing.T) {
	got, err := ForeignKeys("CREATE TABLE `t` (\n  `CONSTRAINT` int COMMENT 'CONSTRAINT `x` FOREIGN KEY',\n"+
		"  CONSTRAINT `z` FOREIGN KEY (`a`, `b``c`) REFERENCES `e`.`p` (`x`, `y`) ON DELETE NO ACTION ON UPDATE SET NULL,\n"+
		"  CONSTRAINT `idle` FOREIGN KEY (`a`) REFERENCES `p` (`x`),\n"+
		"  CONSTRAINT `up` FOREIGN KEY (`a`) REFERENCES `t` (`id`) ON DELETE CASCADE,\n"+
		"  CONSTRAINT `positive` CHECK (`a` > 0)\n) ENGINE=InnoDB", "d")
	want := []schema.ForeignKey{
		{Name: "up", Columns: []string{"a"}, Parent: schema.Name{DB: "d", Table: "t"}, ParentColumns: []string{"id"}, OnDelete: schema.Cascade},
		{Name: "z", Columns: []string{"a", "b`c"}, Parent: schema.Name{DB: "e", Table: "p"}, ParentColumns: []string{"x", "y"}, OnUpdate: schema.SetNull},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
