package integration

import (
	"errors"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/integration/compare"
)

// The other tests are worth only as much as their judge, so it is tried on targets that are written by hand.

func TestComparerJudgesValues(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("SET SESSION sql_mode = 'ALLOW_INVALID_DATES'")
	for _, c := range []struct{ mysqlType, value, postgresType, equal, different string }{
		{"BIGINT UNSIGNED", "18446744073709551615", "numeric(20,0)", "18446744073709551615", "18446744073709551614"},
		{"INT(6) ZEROFILL", "42", "bigint", "42", "NULL"},
		{"DECIMAL(6,2) ZEROFILL", "0.5", "numeric(6,2)", "0.5", "0.51"},
		{"YEAR", "0", "smallint", "0", "1900"},
		{"FLOAT", "1.2345678", "real", "1.2345678", "1.23457"},
		{"DOUBLE", "0.1e0 + 0.2e0", "float8", "0.30000000000000004", "0.3"},
		{"BIT(1)", "1", "boolean", "true", "false"},
		{"BIT(11)", "b'00100000011'", "bit(11)", "B'00100000011'", "B'11000000100'"},
		{"DATE", "'1582-10-10'", "date", "'1582-10-10'", "'1582-10-20'"},
		{"DATE", "'2021-02-30'", "date", "NULL", "'2021-03-02'"},
		{"DATE PRIMARY KEY", "'0000-01-02'", "date PRIMARY KEY", "DATE '10000-01-01' + 34", "'10000-01-01'"},
		{"DATETIME(2)", "'0001-02-03 04:05:06.07'", "timestamp", "'0001-02-03 04:05:06.07'", "'0001-02-03 04:05:06.000007'"},
		{"TIMESTAMP(6)", "'2023-11-05 04:00:00.000001+00:00'", "timestamptz", "'2023-11-05 04:00:00.000001Z'", "'2023-11-05 05:00:00.000001Z'"},
		{"TIMESTAMP", "0", "timestamptz", "NULL", "'epoch'"},
		{"TIMESTAMP PRIMARY KEY", "0", "timestamptz PRIMARY KEY", "'epoch'", "'1970-01-01 00:00:01Z'"},
		{"TIME(1)", "'-838:00:00.5'", "interval", "'-838:00:00.5'", "'-837:59:59.5'"},
		{"TEXT CHARACTER SET latin1", "x'80'", "text", "'€'", "chr(128)"},
		{"TEXT", "''", "text", "''", "NULL"},
		{"TEXT", "NULL", "text", "NULL", "''"},
		{"VARCHAR(3)", "x'6100'", "text", "'a' || chr(65533)", "'a'"},
		{"VARCHAR(3) PRIMARY KEY", "x'00'", "text PRIMARY KEY", "chr(65533) || chr(64976)", "chr(65533)"},
		{"BINARY(2)", "x'FF'", "bytea", `'\xff00'`, `'\xff'`},
		{"LONGBLOB", "REPEAT('a', 9999)", "bytea", "repeat('a', 9999)::bytea", "(repeat('a', 9998) || 'b')::bytea"},
		{"JSON", `'{"b": 1.5e-7, "a": [1e20, "\\u0000"]}'`, "jsonb", `'{"a": [1e20, "\ufffd"], "b": 0.00000015}'`, `'{"a": [1e20, "\ufffd"], "b": -0.00000015}'`},
		{"JSON", "'9007199254740993'", "jsonb", "'9007199254740993'", "'9007199254740992'"},
		{"JSON", "'null'", "jsonb", "'null'", "NULL"},
	} {
		j.exec("DROP TABLE IF EXISTS one", "CREATE TABLE one (v "+c.mysqlType+")", "INSERT INTO one VALUES ("+c.value+")")
		j.execTarget("DROP TABLE IF EXISTS st_one", "CREATE TABLE st_one (v "+c.postgresType+")", "INSERT INTO st_one VALUES ("+c.equal+")")
		if err := j.checkEqual("one"); err != nil {
			t.Errorf("%s %s against %s: %v", c.mysqlType, c.value, c.equal, err)
		}
		j.execTarget("UPDATE st_one SET v = " + c.different)
		if err := j.checkEqual("one"); !errors.Is(err, compare.ErrDifferent) {
			t.Errorf("%s %s against %s: got %v, want a difference", c.mysqlType, c.value, c.different, err)
		}
	}
}

func TestComparerNamesDifferences(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.createItems("items", 5000)
	j.execTarget("CREATE TABLE st_items AS SELECT 'item ' || n AS name, n AS id FROM generate_series(5000, 1, -1) AS n")
	must(t, j.checkEqual("items"))
	for damage, want := range map[string]string{
		"DELETE FROM st_items WHERE id = 7":                                                     `1 more in the source: id="7" name="item 7"`,
		"INSERT INTO st_items VALUES ('item 7', 7), ('item 7', 7)":                              `2 more in the target: id="7" name="item 7"`,
		"UPDATE st_items SET id = 15 - id WHERE id IN (7, 8)":                                   "5000 rows in the source, 5000 in the target",
		"ALTER TABLE st_items ADD PRIMARY KEY (id); UPDATE st_items SET name = '' WHERE id = 7": `id="7": name is "item 7" in the source and "" in the target`,
		"ALTER TABLE st_items RENAME name TO title":                                             `the target lacks column "name"`,
		"ALTER TABLE st_items ADD extra int":                                                    `the source lacks column "extra"`,
	} {
		j.execTarget("BEGIN", damage)
		if err := j.checkEqual("items"); !errors.Is(err, compare.ErrDifferent) || !strings.Contains(err.Error(), want) {
			t.Errorf("after %s: got %v, want %s", damage, err, want)
		}
		j.execTarget("ROLLBACK")
	}
}
