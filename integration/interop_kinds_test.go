//go:build interop

package integration

import (
	"fmt"
	"slices"
	"strings"
)

// kind is a column with two values. Its name is that of its type.
type kind struct{ name, mysqlType, low, high string }

var everyKind = []kind{
	{"tiny", "TINYINT", "-128", "127"},
	{"utiny", "TINYINT UNSIGNED", "0", "255"},
	{"flag", "BOOLEAN", "0", "1"},
	{"small", "SMALLINT", "-32768", "32767"},
	{"usmall", "SMALLINT UNSIGNED", "0", "65535"},
	{"medium", "MEDIUMINT", "-8388608", "8388607"},
	{"umedium", "MEDIUMINT UNSIGNED", "0", "16777215"},
	{"sint", "INT", "-2147483648", "2147483647"},
	{"uint", "INT UNSIGNED", "0", "4294967295"},
	{"big", "BIGINT", "-9223372036854775808", "9223372036854775807"},
	{"ubig", "BIGINT UNSIGNED", "0", "18446744073709551615"},
	{"price", "DECIMAL(5,2)", "-0.01", "128.00"},
	{"huge", "DECIMAL(65,30)", "-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "0.000000000000000000000000000001"},
	{"single", "FLOAT", "-0.1", "1.5e20"},
	{"dbl", "DOUBLE", "-0.1", "1.7976931348623157e308"},
	{"bit1", "BIT(1)", "0", "1"},
	{"bit11", "BIT(11)", "1", "0x0502"},
	{"bit64", "BIT(64)", "0", "0xFF02030405060708"},
	{"chars", "CHAR(4)", "''", "'ab'"},
	{"vchars", "VARCHAR(20)", `'a "b" \\ \n'`, "'é🌊库'"},
	{"latin", "VARCHAR(9) CHARACTER SET latin1", "'a'", "'é€'"},
	{"txt", "TEXT", "''", "REPEAT('x', 300)"},
	{"longtxt", "LONGTEXT", "''", "'y'"},
	{"bin", "BINARY(3)", "0x01", "0xFF0001"},
	{"vbin", "VARBINARY(3)", "''", "0xCAFE00"},
	{"blb", "MEDIUMBLOB", "''", "0x00FF"},
	{"doc", "JSON", `'"a"'`, `'{"a": [1, 2.5, null], "b": "é"}'`},
	{"choice", "ENUM('a', 'b c')", "'a'", "'b c'"},
	{"choices", "SET('a', 'b')", "''", "'a,b'"},
	{"yr", "YEAR", "1901", "2155"},
	{"dt", "DATE", "'1969-12-31'", "'9999-12-31'"},
	{"tm", "TIME", "'-838:59:59'", "'838:59:59'"},
	{"tm6", "TIME(6)", "'00:00:00.000001'", "'25:00:01.5'"},
	{"dtm", "DATETIME", "'1900-01-01 00:00:01'", "'9999-12-31 23:59:59'"},
	{"dtm3", "DATETIME(3)", "'1969-12-31 23:59:59.999'", "'2020-02-29 01:02:03.450'"},
	{"dtm6", "DATETIME(6)", "'1969-12-31 23:59:59.999999'", "'2020-02-29 01:02:03.000004'"},
	{"ts", "TIMESTAMP", "'1970-01-02 00:00:01+00:00'", "'2038-01-18 03:14:07+00:00'"},
	{"ts6", "TIMESTAMP(6)", "'2001-02-03 04:05:06+00:00'", "'2020-07-01 01:02:03.450+00:00'"},
	{"pt", "POINT", "POINT(1, 2.5)", "ST_GeomFromText('POINT(3 4)', 4326)"},
	{"geo", "GEOMETRY", "POINT(1, 2)", "ST_GeomFromText('LINESTRING(0 0, 1 1)', 3857)"},
}

func kindsWithout(names ...string) []kind {
	return slices.DeleteFunc(slices.Clone(everyKind), func(k kind) bool { return slices.Contains(names, k.name) })
}

// createKinds creates the table kinds, with the rows 1 to 3.
func (j *job) createKinds(kinds []kind) {
	j.t.Helper()
	var columns []string
	for _, k := range kinds {
		columns = append(columns, k.name+" "+k.mysqlType)
	}
	j.exec("SET NAMES utf8mb4", "CREATE TABLE kinds (id INT PRIMARY KEY, "+strings.Join(columns, ", ")+") CHARACTER SET utf8mb4")
	j.insertKinds(kinds, 1)
}

// insertKinds inserts the low values, the high values and NULLs.
func (j *job) insertKinds(kinds []kind, id int) {
	j.t.Helper()
	var low, high []string
	for _, k := range kinds {
		low, high = append(low, k.low), append(high, k.high)
	}
	j.exec(fmt.Sprintf("INSERT INTO kinds VALUES (%d, %s), (%d, %s), (%d%s)",
		id, strings.Join(low, ", "), id+1, strings.Join(high, ", "), id+2, strings.Repeat(", NULL", len(kinds))))
}

// kindsRecords is the number of records that createKinds and changeKinds make.
const kindsRecords = 3 + 3 + 2 + 2 + 3

// changeKinds runs every operation on the table kinds.
func (j *job) changeKinds(kinds []kind) {
	j.t.Helper()
	j.insertKinds(kinds, 4)
	j.exec("BEGIN", "UPDATE kinds SET sint = 7 WHERE id IN (1, 2)", "DELETE FROM kinds WHERE id = 3", "COMMIT", "UPDATE kinds SET id = 9 WHERE id = 2")
}
