package integration

import (
	"fmt"
	"slices"
	"strings"
)

type driftTable struct {
	name    string
	columns []driftColumn
}

type driftColumn struct {
	name, sqlType    string
	indexed, derived bool
}

// loose reports whether the table is free of foreign keys, so that any DDL may hit it.
func (t driftTable) loose() bool {
	return strings.HasPrefix(strings.TrimPrefix(t.name, "_"), "loose")
}

func (t driftTable) writable() []driftColumn {
	return where(t.columns, func(c driftColumn) bool { return !c.derived })
}

func (d *drift) newName(prefix string) string {
	d.names++
	return fmt.Sprint(prefix, d.names)
}

func (d *drift) captured() []string {
	var names []string
	for _, t := range d.tables {
		if !strings.HasPrefix(t.name, "_") {
			names = append(names, t.name)
		}
	}
	return names
}

// readSchema asks MySQL what the DDL did.
func (d *drift) readSchema() {
	d.tables = nil
	for _, row := range d.job.sourceRows(`SELECT table_name, column_name, column_type, column_key, generation_expression
		FROM information_schema.columns WHERE table_schema = '` + d.job.name + `' AND table_name <> 'fence'
		ORDER BY table_name, ordinal_position`) {
		if len(d.tables) == 0 || d.tables[len(d.tables)-1].name != row[0] {
			d.tables = append(d.tables, driftTable{name: row[0]})
		}
		t := &d.tables[len(d.tables)-1]
		t.columns = append(t.columns, driftColumn{name: row[1], sqlType: row[2], indexed: row[3] != "", derived: row[4] != ""})
	}
}

func (d *drift) actions() string {
	action := func() string { return pick(d.generator, "CASCADE", "CASCADE", "SET NULL") }
	return "ON DELETE " + action() + " ON UPDATE " + action()
}

// createSchema creates a family of tables that refer to one another, parents first, and two loose ones.
func (d *drift) createSchema() {
	d.do("CREATE TABLE fence (n INT PRIMARY KEY)")
	root := pick(d.generator, "org", "org", "org", "_org")
	code := "VARCHAR(12) COLLATE " + pick(d.generator, "utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_swedish_ci")
	family := [][2]string{
		{root, "id INT PRIMARY KEY, code " + code + " NOT NULL UNIQUE, v INT"},
		{"team", "id INT PRIMARY KEY, org INT, v INT, FOREIGN KEY (org) REFERENCES " + root + " (id) " + d.actions()},
		{"seat", "team INT, n TINYINT, v INT, PRIMARY KEY (team, n), " +
			"FOREIGN KEY (team) REFERENCES team (id) ON DELETE CASCADE ON UPDATE CASCADE"},
	}
	leaves := [][2]string{
		{"task", "id INT PRIMARY KEY, team INT, n TINYINT, v INT, FOREIGN KEY (team, n) REFERENCES seat (team, n) " + d.actions()},
		{"tag", pick(d.generator, "id INT PRIMARY KEY", "id INT") + ", code " + code + ", v INT, " +
			"FOREIGN KEY (code) REFERENCES " + root + " (code) " + d.actions()},
		{"node", "id INT PRIMARY KEY, up INT, org INT, v INT, FOREIGN KEY (up) REFERENCES node (id) " + d.actions() +
			", FOREIGN KEY (org) REFERENCES " + root + " (id) " + d.actions()},
		{"visit", "team INT, org INT, v INT, FOREIGN KEY (team) REFERENCES team (id) " + d.actions() +
			", FOREIGN KEY (org) REFERENCES " + root + " (id) " + d.actions()},
	}
	d.Shuffle(len(leaves), func(a, b int) { leaves[a], leaves[b] = leaves[b], leaves[a] })
	for _, t := range append(family, leaves[:2]...) {
		d.do("CREATE TABLE %s (%s)", t[0], t[1])
		d.fill(t[0])
	}
	for range 2 {
		d.createLoose(d.newName("loose"))
	}
}

func (d *drift) createLoose(name string) {
	columns := "a " + d.sqlType() + ", b " + d.sqlType()
	d.do("CREATE TABLE %s %s", name, pick(d.generator,
		"(id INT PRIMARY KEY, "+columns+")",
		"(id INT, "+columns+", k VARCHAR(12), PRIMARY KEY (k, id))",
		"(id INT NOT NULL UNIQUE, "+columns+")",
		"(id INT, "+columns+")",
		"(id INT PRIMARY KEY, "+columns+") "+rangePartitions))
	d.fill(name)
}

const rangePartitions = "PARTITION BY RANGE (id) " +
	"(PARTITION p0 VALUES LESS THAN (6), PARTITION p1 VALUES LESS THAN (12), PARTITION p2 VALUES LESS THAN MAXVALUE)"

func (d *drift) fill(name string) {
	d.readSchema()
	d.insert("INSERT IGNORE", d.tables[slices.IndexFunc(d.tables, func(t driftTable) bool { return t.name == name })], 30)
}

func (d *drift) sqlType() string {
	return pick(d.generator, "SMALLINT", "INT", "INT UNSIGNED", "BIGINT", "DECIMAL(6,2)", "DECIMAL(12,4)", "DECIMAL(8,0)",
		"FLOAT", "DOUBLE", "CHAR(12)", "VARCHAR(12)", "VARCHAR(300)", "VARCHAR(12) CHARACTER SET latin1", "TEXT",
		"VARBINARY(20)", "BINARY(12)", "DATE", "DATETIME", "DATETIME(3)", "TIMESTAMP(3)", "TIME", "JSON", "BIT(5)",
		"ENUM('a','b','c')", "ENUM('c','a','b','d')", "SET('a','b','c')")
}

// value draws from few values, so that keys collide, come back, and match a parent's.
func (d *drift) value(sqlType string) string {
	n := 1 + d.IntN(16)
	kind, _, _ := strings.Cut(strings.ToLower(strings.Fields(sqlType)[0]), "(")
	switch kind {
	case "tinyint":
		return fmt.Sprint(n % 2)
	case "smallint", "int", "bigint", "bit":
		return fmt.Sprint(n)
	case "decimal", "float", "double":
		return fmt.Sprintf("%d.%d", n, d.IntN(100))
	case "date":
		return fmt.Sprintf("'2024-03-%02d'", n)
	case "datetime", "timestamp":
		return fmt.Sprintf("'2024-05-%02d 10:20:30.%d'", n, d.IntN(1000))
	case "time":
		return fmt.Sprintf("'%d:15:00'", n)
	case "json":
		return fmt.Sprintf(`'{"n": %d}'`, n)
	case "enum", "set":
		return pick(d.generator, "'a'", "'b'", "'c'")
	}
	if d.IntN(40) == 0 {
		return fmt.Sprintf(pick(d.generator, "'é%d'", "'k%d '"), n)
	}
	return fmt.Sprintf("'%s%d'", pick(d.generator, "k", "k", "k", "K"), n)
}
