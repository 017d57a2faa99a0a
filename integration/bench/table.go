package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	sourceDB = "bench"
	// otherTable shares the binlog with the measured tables, and no contender captures it.
	otherTable = "uncaptured.other"
	// numbersTable holds 0 to numbersRows-1. MySQL makes all rows from it, far faster than a client could send them.
	numbersTable = "uncaptured.numbers"
	numbersRows  = 10_000
	// counterColumn is in every table. An update adds one to it.
	counterColumn = "k"
)

type column struct {
	name     string
	mysql    string
	value    string // an SQL expression of the row number n
	postgres string // needed only where the limits are measured
}

type table struct {
	name    string
	columns []column
	// The first keyColumns columns identify a row. They are the primary key, unless the table is keyless.
	keyColumns int
	keyless    bool
	index      string
}

func (t table) named(name string) table {
	t.name = name
	return t
}

func (t table) target() string { return "st_" + t.name }

func columnName(c column) string { return c.name }

func list(columns []column, separator string, render func(column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = render(c)
	}
	return strings.Join(parts, separator)
}

func (t table) key() []column { return t.columns[:t.keyColumns] }

func (t table) create() string {
	columns := list(t.columns, ", ", func(c column) string { return c.name + " " + c.mysql })
	kind := "PRIMARY KEY"
	if t.keyless {
		kind = "KEY"
	}
	indexes := fmt.Sprintf("%s (%s)", kind, list(t.key(), ", ", columnName))
	if t.index != "" {
		indexes += ", KEY (" + t.index + ")"
	}
	return fmt.Sprintf("CREATE TABLE %s (%s, %s)", t.name, columns, indexes)
}

// insert adds the rows whose numbers the derived table rows lists.
func (t table) insert(rows string) string {
	return fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", t.name, list(t.columns, ", ", func(c column) string { return c.value }), rows)
}

// matches is the condition that joins the table, as t, to row numbers.
func (t table) matches() string {
	return list(t.key(), " AND ", func(c column) string { return "t." + c.name + " = " + c.value })
}

// series is a derived table with one column, n: the expression number, for each i from first to first+count-1.
func series(first, count int, number string) string {
	ordinals := fmt.Sprintf("SELECT %d + v AS i FROM %s WHERE v < %d", first, numbersTable, count)
	if count > numbersRows {
		ordinals = fmt.Sprintf("SELECT %[1]d + a.v * %[2]d + b.v AS i FROM %[3]s a STRAIGHT_JOIN %[3]s b "+
			"WHERE a.v <= %[4]d AND a.v * %[2]d + b.v < %[5]d", first, numbersRows, numbersTable, count/numbersRows, count)
	}
	return fmt.Sprintf("(SELECT %s AS n FROM (%s) o) s", number, ordinals)
}

var (
	idColumn = column{"id", "BIGINT NOT NULL", "n + 1", "bigint"}
	counter  = column{counterColumn, "INT NOT NULL", "CRC32(n) % 1000000", "integer"}
)

// orders has ten mixed columns, about 185 bytes a row as text.
func orders() table {
	return table{name: "orders", keyColumns: 1, columns: []column{
		idColumn,
		counter,
		{"reference", "CHAR(32) NOT NULL", "MD5(n)", "text"},
		{"email", "VARCHAR(100) NOT NULL", "CONCAT('user', CRC32(n + 1) % 1000000, '@example.com')", "text"},
		{"status", "VARCHAR(16) NOT NULL", "ELT(1 + n % 4, 'new', 'paid', 'shipped', 'returned')", "text"},
		{"amount", "DECIMAL(12,2) NOT NULL", "CRC32(n + 2) % 10000000 / 100", "numeric(12,2)"},
		{"weight", "DOUBLE NOT NULL", "CRC32(n + 3) % 100000 / 8e0", "double precision"},
		{"due", "DATE", "DATE '2024-01-01' + INTERVAL n % 1000 DAY", "date"},
		{"created", "DATETIME(6) NOT NULL", "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n * 1000003 MICROSECOND", "timestamp"},
		{"note", "VARCHAR(200)", "IF(n % 10 = 0, NULL, CONCAT('leave with neighbour ', SHA1(n)))", "text"},
	}}
}

func narrow() table {
	return table{name: "narrow", keyColumns: 1, columns: orders().columns[:3]}
}

func keyedBy(key ...column) table {
	return table{name: "keyed", keyColumns: len(key), columns: slices.Concat(key, orders().columns[1:])}
}

func uuidKeys() table {
	return keyedBy(column{name: "id", mysql: "CHAR(36) NOT NULL", value: "BIN_TO_UUID(UNHEX(MD5(n)))"})
}

func textKeys() table {
	return keyedBy(
		column{name: "tenant", mysql: "VARCHAR(40) NOT NULL", value: "CONCAT('tenant-', n % 50)"},
		column{name: "region", mysql: "VARCHAR(20) NOT NULL", value: "ELT(1 + n % 3, 'Zürich', 'oslo', 'Lima')"},
		column{name: "code", mysql: "VARCHAR(60) NOT NULL", value: "SHA1(n)"})
}

func keyless() table {
	t := orders()
	t.keyless = true
	return t
}

// sysbench is the table of sysbench's OLTP tests.
func sysbench() table {
	digits := func(groups int) string {
		parts := make([]string, groups)
		for i := range parts {
			parts[i] = fmt.Sprintf("LPAD(CRC32(n * 16 + %d) * 23, 11, '0')", groups+i)
		}
		return "CONCAT_WS('-', " + strings.Join(parts, ", ") + ")"
	}
	return table{name: "sbtest", keyColumns: 1, index: counterColumn, columns: []column{
		{name: "id", mysql: "INT NOT NULL", value: "n + 1"},
		counter,
		{name: "c", mysql: "CHAR(120) NOT NULL", value: digits(10)},
		{name: "pad", mysql: "CHAR(60) NOT NULL", value: digits(5)},
	}}
}

func manyColumns() table {
	kinds := []column{
		{mysql: "INT", value: "CRC32(n + %d) DIV 2"},
		{mysql: "VARCHAR(16)", value: "HEX(CRC32(n + %d))"},
		{mysql: "DECIMAL(12,2)", value: "CRC32(n + %d) / 100"},
		{mysql: "DATETIME", value: "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n * %d SECOND"},
	}
	t := table{name: "wide", keyColumns: 1, columns: []column{idColumn, counter}}
	for i := len(t.columns); i < 200; i++ {
		kind := kinds[i%len(kinds)]
		t.columns = append(t.columns, column{name: fmt.Sprintf("c%d", i), mysql: kind.mysql, value: fmt.Sprintf(kind.value, i)})
	}
	return t
}

// largeValues has 64 KB of JSON and a blob of 64 KB in each row. Both are random, so compression cannot hide their size.
func largeValues() table {
	const parts = 64
	fields, chunks := make([]string, parts), make([]string, parts)
	for i := range parts {
		fields[i] = fmt.Sprintf("'field%02d', JSON_ARRAY(n, HEX(RANDOM_BYTES(500)))", i)
		chunks[i] = "RANDOM_BYTES(1024)"
	}
	return table{name: "documents", keyColumns: 1, columns: []column{
		idColumn,
		counter,
		{name: "document", mysql: "JSON", value: "JSON_OBJECT(" + strings.Join(fields, ", ") + ")", postgres: "jsonb"},
		{name: "image", mysql: "MEDIUMBLOB", value: "CONCAT(" + strings.Join(chunks, ", ") + ")", postgres: "bytea"},
	}}
}

func copies(t table, count int) []table {
	tables := make([]table, count)
	for i := range tables {
		tables[i] = t.named(fmt.Sprintf("%s%d", t.name, i+1))
	}
	return tables
}
