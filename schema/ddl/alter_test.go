package ddl

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/schema"
)

var (
	strictSession = Session{DB: "d", SQLMode: modeStrictTransTables, ExplicitDefaultsForTimestamp: true}
	laxSession    = Session{DB: "d", ExplicitDefaultsForTimestamp: true}
)

func sampleTable() *schema.Table {
	name := schema.Name{DB: "d", Table: "t"}
	return &schema.Table{
		Name: name,
		Columns: []schema.Column{
			{Name: "id", Type: schema.MediumInt},
			{Name: "a", Type: schema.Int, Nullable: true},
			{Name: "b", Type: schema.VarChar, Length: 5, Nullable: true, Charset: "latin1", Collation: "latin1_swedish_ci"},
			{Name: "up", Type: schema.MediumInt, Nullable: true},
		},
		Key: []schema.KeyPart{{Column: 0}}, KeyIndex: "PRIMARY", Collation: "latin1_swedish_ci", Engine: "innodb",
		ForeignKeys: []schema.ForeignKey{
			{Name: "fk", Columns: []string{"up"}, Parent: name, ParentColumns: []string{"id"}, OnDelete: schema.Cascade},
		},
	}
}

func alter(before *schema.Table, clauses string, s Session) (Altered, error) {
	return Parse("ALTER TABLE t "+clauses, s)[0].Alter(before)
}

// outline prints each column with its origin, then the key and the foreign keys.
func outline(a Altered) string {
	var parts []string
	for i, c := range a.Table.Columns {
		parts = append(parts, fmt.Sprintf("%s<%d", c.Name, a.From[i]))
	}
	parts = append(parts, fmt.Sprint(a.Table.KeyIndex, a.Table.KeyColumns()))
	for _, key := range a.Table.ForeignKeys {
		parts = append(parts, fmt.Sprint(key.Columns, key.ParentColumns))
	}
	return strings.Join(parts, " ")
}

var fastAlters = []struct{ clauses, want string }{
	{"ADD c INT FIRST, ADD COLUMN `d` INT AFTER c", "c<-1 d<-1 id<0 a<1 b<2 up<3 PRIMARY[2] [up] [id]"},
	{"ADD (c INT, INDEX (c), d POINT)", "id<0 a<1 b<2 up<3 c<-1 d<-1 PRIMARY[0] [up] [id]"},
	{"DROP a, ADD a INT", "id<0 b<2 up<3 a<-1 PRIMARY[0] [up] [id]"},
	{"CHANGE a b INT, CHANGE b a VARCHAR(5)", "id<0 b<1 a<2 up<3 PRIMARY[0] [up] [id]"},
	{"MODIFY id MEDIUMINT AFTER z, RENAME COLUMN b TO z", "a<1 z<2 id<0 up<3 PRIMARY[2] [up] [id]"},
	{"MODIFY A INT", "id<0 A<1 b<2 up<3 PRIMARY[0] [up] [id]"},
	{"RENAME COLUMN id TO k, RENAME COLUMN up TO p", "k<0 a<1 b<2 p<3 PRIMARY[0] [p] [k]"},
	{"DROP FOREIGN KEY FK, MODIFY id INT", "id<0 a<1 b<2 up<3 PRIMARY[0]"},
	{"DROP CONSTRAINT fk, DROP COLUMN up", "id<0 a<1 b<2 PRIMARY[0]"},
	{"ADD c INT REMOVE PARTITIONING", "id<0 a<1 b<2 up<3 c<-1 PRIMARY[0] [up] [id]"},
}

func TestAlterMovesColumns(t *testing.T) {
	for _, c := range fastAlters {
		if altered, err := alter(sampleTable(), c.clauses, strictSession); err != nil {
			t.Errorf("%s: %v", c.clauses, err)
		} else if got := outline(altered); got != c.want {
			t.Errorf("%s\n got: %s\nwant: %s", c.clauses, got, c.want)
		}
	}
}

func TestAlterKeepsShape(t *testing.T) {
	for _, clauses := range []string{
		"ADD UNIQUE KEY u (a), ADD INDEX ((a + 1)), DROP INDEX i, RENAME INDEX j TO k, ALTER INDEX l INVISIBLE",
		"ADD CONSTRAINT c CHECK (a IN (1, 2)), DROP CHECK d",
		"ADD CONSTRAINT FOREIGN KEY (a) REFERENCES e.p (id) ON DELETE RESTRICT ON UPDATE NO ACTION",
		"ALTER a SET DEFAULT (1 + 1), ALTER COLUMN b SET INVISIBLE",
		"MODIFY id MEDIUMINT COMMENT 'x', MODIFY a INT DEFAULT (id * 2) INVISIBLE",
		"AUTO_INCREMENT = 5 ROW_FORMAT=COMPACT, ENGINE 'InnoDB', FORCE, ALGORITHM=COPY, LOCK=SHARED",
		"ORDER BY a, b DESC",
		"REBUILD PARTITION p, q",
		"PARTITION BY HASH (id) PARTITIONS 4",
	} {
		if altered, err := alter(sampleTable(), clauses, strictSession); err != nil || !altered.Table.Equal(sampleTable()) {
			t.Errorf("%s: %v, %v", clauses, altered, err)
		}
	}
}

func TestAlterChangesEncoding(t *testing.T) {
	legacy := strictSession
	legacy.DefaultUTF8MB4Collation = "utf8mb4_general_ci"
	for _, c := range []struct {
		session Session
		clauses string
		want    []string // of the table, then of each text column
	}{
		{strictSession, "ADD c TEXT, DEFAULT CHARSET = utf8", []string{"utf8mb3_general_ci", "latin1_swedish_ci", "utf8mb3_general_ci"}},
		{strictSession, "COLLATE utf8mb4_bin, MODIFY b VARCHAR(5)", []string{"utf8mb4_bin", "utf8mb4_bin"}},
		{strictSession, "CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", []string{"utf8mb4_bin", "utf8mb4_bin"}},
		{legacy, "CONVERT TO CHARACTER SET utf8mb4", []string{"utf8mb4_general_ci", "utf8mb4_general_ci"}},
	} {
		altered, err := alter(sampleTable(), c.clauses, c.session)
		if err != nil {
			t.Fatalf("%s: %v", c.clauses, err)
		}
		got := []string{altered.Table.Collation}
		for _, column := range altered.Table.Columns {
			if column.Collation != "" {
				got = append(got, column.Collation)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.clauses, got, c.want)
		}
	}
}

func TestAlterRenamesKeyIndex(t *testing.T) {
	before := sampleTable()
	before.KeyIndex = "u"
	altered, err := alter(before, "RENAME INDEX U TO v, RENAME INDEX v TO u", strictSession)
	if err != nil || altered.Table.KeyIndex != "v" {
		t.Errorf("got %v, %v", altered, err)
	}
}

func TestAlterRefuses(t *testing.T) {
	plain := func(*schema.Table) {}
	unique := func(t *schema.Table) { t.KeyIndex = "u" }
	keyless := func(t *schema.Table) { t.Key, t.KeyIndex = nil, "" }
	textKey := func(t *schema.Table) { t.Key[0].Column, t.Columns[2].Nullable = 2, false }
	generated := func(t *schema.Table) { t.Columns[2].Generated = true }
	myISAM := func(t *schema.Table) { t.Engine = "myisam" }
	dateKey := func(t *schema.Table) { t.Engine, t.Columns[0].Type = "myisam", schema.Date }
	for _, c := range []struct {
		edit            func(*schema.Table)
		clauses, reason string
	}{
		{plain, "DROP PARTITION p", "may have changed rows"},
		{plain, "ENGINE = MyISAM", "engine changes"},
		{plain, "DROP missing", "column missing does not match"},
		{plain, "ADD a INT", "column a does not match"},
		{plain, "ADD c INT AFTER missing", "column missing does not match"},
		{plain, "ADD c INT DEFAULT 1, ALTER c SET DEFAULT 2", "column c does not match"},
		{plain, "DROP id", "leave the key"},
		{plain, "ADD id INT FIRST, RENAME COLUMN id TO old", "leave the key"},
		{plain, "MODIFY id BIGINT", "changes its form"},
		{plain, "DROP PRIMARY KEY", "key is dropped"},
		{plain, "DROP INDEX `PRIMARY`", "key is dropped"},
		{plain, "MODIFY up INT", "in a foreign key"},
		{plain, "MODIFY id INT", "in a foreign key"},
		{plain, "ADD FOREIGN KEY (a) REFERENCES p (id) ON UPDATE SET NULL", "changes child rows"},
		{plain, "ADD c INT REFERENCES p (id) ON DELETE CASCADE", "changes child rows"},
		{plain, "CHARACTER SET DEFAULT", "character set"},
		{plain, "CONVERT TO CHARACTER SET utf8mb4, COLLATE utf8mb4_bin", "character set"},
		{plain, "CONVERT TO CHARACTER SET utf8mb4, ADD c TEXT", "character set"},
		{plain, "CONVERT TO CHARACTER SET ascii", "may lack its characters"},
		{unique, "MODIFY id MEDIUMINT", "leave the key"},
		{unique, "DROP CONSTRAINT u", "key is dropped"},
		{unique, "ADD PRIMARY KEY (a)", "primary key is added"},
		{keyless, "MODIFY id MEDIUMINT NOT NULL UNIQUE", "may become the key"},
		{keyless, "MODIFY a INT NOT NULL", "unique index"},
		{keyless, "DROP a", "unique index"},
		{textKey, "MODIFY b VARCHAR(5) COLLATE latin1_bin", "form or order"},
		{generated, "MODIFY a DECIMAL(12,2)", "may feed a generated column"},
		{generated, "MODIFY b VARCHAR(5) AS (a)", "is generated"},
		{myISAM, "MODIFY a INT NOT NULL", "NULLs replaced"},
		{dateKey, "FORCE", "impossible dates"},
	} {
		before := sampleTable()
		c.edit(before)
		if _, err := alter(before, c.clauses, strictSession); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: got %v, want %q", c.clauses, err, c.reason)
		}
	}
}
