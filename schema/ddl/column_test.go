package ddl

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/millrace-cdc/millrace/schema"
)

func describeColumn(c schema.Column) string {
	text := fmt.Sprintf("%s(%d,%d) %s %s", c.Type, c.Length, c.Scale, c.Charset, c.Collation)
	if c.Labels != nil {
		text += fmt.Sprintf(" %q", c.Labels)
	}
	if c.Unsigned {
		text += " unsigned"
	}
	if c.Nullable {
		text += " null"
	}
	return strings.Join(strings.Fields(text), " ")
}

func bytesOf(s string) schema.Value { return schema.Value{Bytes: []byte(s)} }

var null = schema.Value{Null: true}

var addedColumns = []struct {
	definition, want string
	fill             schema.Value
}{
	{"INT", "int(0,0) null", null},
	{"BOOL NOT NULL DEFAULT TRUE", "tinyint(0,0)", schema.Value{Int: 1}},
	{"INT(5) ZEROFILL DEFAULT '007' INVISIBLE", "int(0,0) unsigned null", schema.Value{Int: 7}},
	{"BIGINT DEFAULT -9223372036854775808", "bigint(0,0) null", schema.Value{Int: math.MinInt64}},
	{"BIGINT UNSIGNED NOT NULL", "bigint(0,0) unsigned", bytesOf("\x00")},
	{"NUMERIC(6,2) DEFAULT -.5", "decimal(6,2) null", bytesOf("\xce")},
	{"DECIMAL UNSIGNED", "decimal(10,0) null", null},
	{"FLOAT DEFAULT 0.1", "float(0,0) null", schema.Value{Int: int64(math.Float32bits(0.1))}},
	{"FLOAT(30) DEFAULT 1e2", "double(0,0) null", schema.Value{Int: int64(math.Float64bits(100))}},
	{"BIT DEFAULT 1", "bit(1,0) null", schema.Value{Int: 1}},
	{"BIT(9) DEFAULT b'100000010'", "bit(9,0) null", bytesOf("\x02\x01")},
	{"YEAR NOT NULL DEFAULT 2024", "year(0,0)", schema.Value{Int: 2024}},
	{"DATE NOT NULL", "date(0,0)", null},
	{"DATE DEFAULT '1970-01-03'", "date(0,0) null", schema.Value{Int: 2}},
	{"DATETIME(2) DEFAULT '1969-12-31 23:59:59.25'", "datetime(0,2) null", schema.Value{Int: -750_000}},
	{"TIMESTAMP NOT NULL DEFAULT '0000-00-00 00:00:00' ON UPDATE NOW()", "timestamp(0,0)", null},
	{"TIME(1) DEFAULT '-00:00:01.5'", "time(0,1) null", schema.Value{Int: -1_500_000}},
	{"CHAR(4) BINARY DEFAULT 'é '", "char(4,0) latin1 latin1_bin null", bytesOf("é")},
	{"NCHAR NOT NULL", "char(1,0) utf8mb3 utf8mb3_general_ci", bytesOf("")},
	{`VARCHAR(9) DEFAULT "a'\n" 'b' COLLATE utf8_polish_ci`, "varchar(9,0) utf8mb3 utf8mb3_polish_ci null", bytesOf("a'\nb")},
	{"VARCHAR(3) CHARSET koi8r DEFAULT 12", "varchar(3,0) koi8r koi8r_general_ci null", bytesOf("12")},
	{"TEXT(64) CHARSET utf8mb4 DEFAULT ('x')", "text(65535,0) utf8mb4 utf8mb4_0900_ai_ci null", bytesOf("x")},
	{"BINARY(3) DEFAULT x'61'", "binary(3,0) null", bytesOf("a\x00\x00")},
	{"VARCHAR(3) CHARACTER SET binary", "varbinary(3,0) null", null},
	{"LONG VARBINARY NOT NULL", "blob(16777215,0)", bytesOf("")},
	{"ENUM('a ', 'b') NOT NULL", `enum(0,0) latin1 latin1_swedish_ci ["a" "b"]`, bytesOf("a")},
	{"SET('x', 'y') CHARSET binary DEFAULT 'y,x'", `set(0,0) binary ["x" "y"] null`, bytesOf("x,y")},
	{"JSON NOT NULL", "json(0,0)", bytesOf("null")},
	{"POLYGON SRID 4326", "geometry(0,0) null", null},
	{"VECTOR(3)", "vector(0,0) null", null},
	{"INT CONSTRAINT c CHECK (z > 0) NOT ENFORCED NOT NULL", "int(0,0)", schema.Value{}},
}

func TestAddColumn(t *testing.T) {
	for _, c := range addedColumns {
		altered, err := alter(sampleTable(), "ADD z "+c.definition+" FIRST", strictSession)
		if err != nil {
			t.Errorf("%s: %v", c.definition, err)
			continue
		}
		if got := describeColumn(altered.Table.Columns[0]); got != c.want {
			t.Errorf("%s: got %s, want %s", c.definition, got, c.want)
		}
		if diff := cmp.Diff(c.fill, altered.Fill[0], cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: old rows (-want +got):\n%s", c.definition, diff)
		}
	}
}

func TestAddColumnRefuses(t *testing.T) {
	for _, definition := range []string{
		"SERIAL", "INT AS (a + 1)", "INT DEFAULT (a)", "INT DEFAULT 1.5", "DECIMAL(4,1) DEFAULT 1.25", "FLOAT(5,1) DEFAULT 1.25",
		"YEAR DEFAULT '0'", "DATETIME DEFAULT NOW()", "DATETIME DEFAULT '2020-01-01 00:00:00.5'",
		"DATETIME DEFAULT '2020-01-01 00:00:00+02:00'", "TIMESTAMP DEFAULT '2020-01-01 00:00:00'", "TIMESTAMP",
		"CHAR(9) DEFAULT _latin1'é'", "CHAR(9) DEFAULT 'secret😀'", "VARBINARY(9) DEFAULT 'é'", "TEXT DEFAULT ''", "TEXT(0)",
		"VARCHAR(20000) CHARSET utf8mb4", "ENUM('a') DEFAULT 'A'", "ENUM('2', '1') DEFAULT 1", "ENUM(x'61')",
		"ENUM('secret😀')", "ENUM('a ') CHARSET binary", "POINT NOT NULL",
	} {
		_, err := alter(sampleTable(), "ADD z "+definition, Session{DB: "d"})
		if err == nil || !strings.HasPrefix(err.Error(), "column z ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", definition, err)
		}
	}
}

func TestModifyColumn(t *testing.T) {
	const never, ifStrict, always = 0, 1, 2
	for _, c := range []struct {
		from, to string
		fast     int
	}{
		{"INT NOT NULL", "BIGINT", always},
		{"INT UNSIGNED", "BIGINT", always},
		{"INT UNSIGNED", "INT", never},
		{"TINYINT", "BIGINT UNSIGNED", never},
		{"INT", "DECIMAL(12,2)", always},
		{"INT", "DECIMAL(11,2)", never},
		{"INT", "DOUBLE", never},
		{"INT", "INT NOT NULL", ifStrict},
		{"INT NOT NULL", "INT AUTO_INCREMENT", never},
		{"DECIMAL(6,2)", "DECIMAL(7,3)", always},
		{"DECIMAL(6,2)", "DECIMAL(6,3)", never},
		{"DECIMAL(6,2)", "DECIMAL(6,2) UNSIGNED", ifStrict},
		{"FLOAT", "DOUBLE", always},
		{"FLOAT", "FLOAT(9,2)", never},
		{"DOUBLE", "FLOAT", never},
		{"DATETIME", "DATETIME(3)", always},
		{"TIME(3)", "TIME", never},
		{"TIMESTAMP", "TIMESTAMP NOT NULL", never},
		{"CHAR(3)", "VARCHAR(3) CHARSET utf8mb4", always},
		{"VARCHAR(3)", "CHAR(9)", never},
		{"VARCHAR(3)", "VARCHAR(2)", never},
		{"VARCHAR(3) CHARSET utf8mb4", "VARCHAR(3)", never},
		{"VARCHAR(63) CHARSET utf8mb4", "TINYTEXT CHARSET utf8mb4", always},
		{"VARCHAR(64) CHARSET utf8mb4", "TINYTEXT CHARSET utf8mb4", never},
		{"TEXT", "TEXT CHARSET utf8mb4", never},
		{"TEXT", "MEDIUMTEXT CHARSET utf8mb4", always},
		{"TEXT CHARSET utf8", "TEXT CHARSET utf8mb4", always},
		{"VARBINARY(255)", "TINYBLOB", always},
		{"BINARY(2)", "BINARY(3)", never},
		{"BIT(2)", "BIT(3)", never},
		{"ENUM('a','b')", "ENUM('c','b','a')", always},
		{"ENUM('a','b')", "ENUM('A','b')", never},
		{"ENUM('e')", "ENUM('é','e')", ifStrict},
		{"SET('a','b')", "SET('a','c','b')", always},
		{"SET('a','b')", "SET('b','a')", never},
		{"JSON", "LONGTEXT", never},
	} {
		before, err := alter(sampleTable(), "ADD z "+c.from, strictSession)
		if err != nil {
			t.Fatalf("%s: %v", c.from, err)
		}
		for session, want := range map[Session]bool{strictSession: c.fast != never, laxSession: c.fast == always} {
			if _, err := alter(before.Table, "MODIFY z "+c.to, session); (err == nil) != want {
				t.Errorf("%s to %s, sql_mode %#x: fast should be %v, got %v", c.from, c.to, session.SQLMode, want, err)
			}
		}
	}
}
